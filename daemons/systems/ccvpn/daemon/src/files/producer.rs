//! Answers the Interests under one prefix, and signs if it has a key.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::ensure;
use secbed_ccnx::return_code;
use secbed_ccvpn_protocol::{ContentFields, Format, Kind, View};
use secbed_faces::{Endpoint, FaceId, Faces, Inbox, Listener};
use secbed_runtime::inspect::Fate;
use secbed_runtime::{Daemon, DaemonArgs, Status, complain, lock};

use super::folder::Folder;
use super::packet_size;
use super::signing::Signer;
use crate::on_threads;
use crate::packets::{self, Shown};
use crate::reader::{Malformed, Reader, format_of};

/// The flags of `secbed-ccvpn serve`.
#[derive(clap::Args)]
pub struct Args {
    /// Where Interests arrive, as in ccnx+udp://127.0.0.1:9696
    #[arg(long, value_name = "URI")]
    listen: Endpoint,
    /// The name under which everything is published
    #[arg(long)]
    prefix: String,
    /// The folder to publish. Hidden files, and links that lead out of it, are left out
    #[arg(long)]
    dir: PathBuf,
    /// The size of a file's chunks
    #[arg(long, value_name = "SIZE", default_value_t = 8000, value_parser = packet_size)]
    chunk: u16,
    /// Sign with this RSA private key, in PEM
    #[arg(long, value_name = "FILE")]
    sign: Option<PathBuf>,
    #[command(flatten)]
    daemon: DaemonArgs,
}

/// Where a producer's content comes from.
pub trait Source: Send + Sync + 'static {
    /// The content called `name`, or why its Interest is returned. `path` is what follows
    /// the producer's prefix in that name.
    fn content<'a>(
        &self,
        format: Format,
        name: &'a [u8],
        path: &[u8],
    ) -> Result<Content<'a>, Refusal>;
}

/// One packet, before it is signed.
pub struct Content<'a> {
    /// Its name and the rest.
    pub fields: ContentFields<'a>,
    /// Its payload.
    pub payload: Vec<u8>,
}

/// Why a producer returns an Interest.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    /// Its name is not under the producer's prefix.
    OtherPrefix,
    /// No published file has that name.
    NoFile,
    /// It names no chunk, or one past the file's end.
    NoChunk,
    /// The file cannot be read.
    Unreadable,
    /// The file was written while it was read.
    Changed,
    /// The content fits no packet.
    TooLarge,
}

struct Producer<S> {
    format: Format,
    prefix: Vec<u8>,
    source: S,
    signer: Mutex<Option<Signer>>,
    served: AtomicU64,
}

impl Refusal {
    /// The return code, its cause in the log, the reason in words, and the remedy.
    fn explain(self) -> (u8, &'static str, &'static str, &'static str) {
        use return_code::{MTU_TOO_LARGE, NO_ROUTE, PATH_ERROR};
        match self {
            Self::OtherPrefix => (
                NO_ROUTE,
                "other_prefix",
                "it is not under this producer's prefix",
                "make --prefix and the route that leads here agree",
            ),
            Self::NoFile => (
                NO_ROUTE,
                "no_file",
                "no such file is published",
                "put it in --dir; hidden files, and links that lead out, are left out",
            ),
            Self::NoChunk => (
                NO_ROUTE,
                "no_chunk",
                "it names no chunk of a file",
                "fetch files with `secbed-ccvpn get`",
            ),
            Self::Unreadable => (
                NO_ROUTE,
                "unreadable",
                "the file cannot be read",
                "check its permissions",
            ),
            Self::Changed => (
                PATH_ERROR,
                "changed",
                "the file is being written",
                "write a file elsewhere, and then rename it",
            ),
            Self::TooLarge => (
                MTU_TOO_LARGE,
                "too_large",
                "its content fits no packet",
                "lower --chunk",
            ),
        }
    }
}

impl Args {
    /// The folder that `--dir` names.
    pub fn folder(&self) -> anyhow::Result<Folder> {
        Folder::new(&self.dir, self.chunk)
    }
}

/// Publishes `source` until a signal ends it.
pub async fn run(source: impl Source, args: Args) -> anyhow::Result<()> {
    let format = format_of(args.listen.protocol);
    let read_key = move || args.sign.as_deref().map(Signer::read).transpose();
    let producer = Arc::new(Producer {
        format,
        prefix: format.name(&args.prefix).map_err(anyhow::Error::msg)?,
        source,
        signer: Mutex::new(read_key()?),
        served: AtomicU64::new(0),
    });
    let most = format.max_payload(producer.prefix.len());
    ensure!(
        usize::from(args.chunk) <= most,
        "a packet holds at most {most} bytes of a file"
    );
    let (daemon, listener) = (Daemon::new(args.daemon)?, Listener::bind(&args.listen)?);
    tracing::info!("listening on {}", listener.endpoint());
    let (reporting, reloading) = (producer.clone(), producer.clone());
    // The folder is published under the path that it had at the start.
    let folder = args.dir.canonicalize()?;
    (daemon.operations()).on_status(move || std::future::ready(reporting.status(&folder)));
    (daemon.operations()).on_reload(move || {
        std::future::ready(read_key().map(|key| *lock(&reloading.signer) = key))
    });
    daemon.readiness().set();
    let shared = listener.clone();
    let outcome = daemon
        .run(on_threads(1, move || producer.serve(shared.clone())))
        .await;
    listener.unlink();
    outcome
}

impl<S: Source> Producer<S> {
    fn serve(&self, listener: Listener) -> anyhow::Result<()> {
        let (mut faces, mut inbox, mut reader) =
            (Faces::new()?, Inbox::default(), Reader::new(self.format));
        faces.listen(listener)?;
        loop {
            let now = faces.wait(None)?;
            while faces.receive(&mut inbox) {
                for (face, bytes) in inbox.packets() {
                    match reader.read(face, bytes, now) {
                        Ok(Some(it)) if it.kind == Kind::Interest => {
                            self.handle(&mut faces, face, &it)
                        }
                        Ok(None) => {}
                        Ok(Some(_)) | Err(Malformed) => {
                            let peer = packets::peer(&faces, face);
                            let remedy = "its sender must speak the protocol of --listen";
                            complain(
                                "malformed",
                                format_args!("from {peer}: it is no Interest; {remedy}"),
                            );
                            packets::show_unreadable(peer, bytes.len());
                        }
                    }
                }
            }
        }
    }

    fn handle(&self, faces: &mut Faces, face: FaceId, interest: &View<'_>) {
        let mut refusal = None;
        packets::send(faces, self.format, face, false, |out| {
            refusal = self.answer(interest.name, out).err().map(Refusal::explain);
            if let Some((code, ..)) = refusal {
                self.format.put_return(out, interest.wire, code);
            }
        });
        let (shown, peer) = (
            Shown::new(self.format, interest, false),
            packets::peer(faces, face),
        );
        let Some((_, cause, reason, remedy)) = refusal else {
            self.served.fetch_add(1, Ordering::Relaxed);
            return shown.show(Fate::Accepted, peer, "it is answered");
        };
        let name = self.format.display(interest.name);
        complain(
            cause,
            format_args!("from {peer}: {name} was returned: {reason}; {remedy}"),
        );
        shown.show(Fate::Dropped, peer, reason);
    }

    fn status(&self, folder: &Path) -> Status {
        let status = Status::default()
            .fact("prefix", self.format.display(&self.prefix).to_string())
            .fact("folder", folder.display().to_string())
            .fact("signs", lock(&self.signer).is_some())
            .fact("served_chunks", self.served.load(Ordering::Relaxed));
        // A folder that may be entered but not listed is still published.
        match folder.join(".").metadata() {
            Ok(_) => status,
            Err(error) => status.problem(format_args!(
                "{} cannot be read: {error}; put it back, or check its permissions",
                folder.display()
            )),
        }
    }

    fn answer(&self, name: &[u8], out: &mut Vec<u8>) -> Result<(), Refusal> {
        let start = out.len();
        let path = name.strip_prefix(&self.prefix[..]);
        let path = path.ok_or(Refusal::OtherPrefix)?;
        let Content { fields, payload } = self.source.content(self.format, name, path)?;
        let signer = lock(&self.signer);
        let key = signer.as_ref().map(|it| it as _);
        let fields = ContentFields { key, ..fields };
        (self.format).put_content(out, fields, |out| out.extend_from_slice(&payload));
        if !(1..=self.format.max_packet()).contains(&(out.len() - start)) {
            out.truncate(start);
            return Err(Refusal::TooLarge);
        }
        Ok(())
    }
}

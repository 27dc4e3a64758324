//! Serves files in chunks, and synthetic objects.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use secbed_ccnx::return_code;
use secbed_faces::{Endpoint, Faces, Inbox, Listener};
use secbed_gateway::{ContentFields, Format, Kind};
use secbed_runtime::{Daemon, DaemonArgs, unix_milliseconds};

use super::signing::Signer;
use super::{SYNTHETIC, put_synthetic};
use crate::on_threads;
use crate::reader::{Reader, format_of};

/// For how long CCNx caches may give out a chunk of a file that has since changed.
const FILE_LIFETIME: u64 = 60_000;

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
    dir: Option<PathBuf>,
    /// The size of a file's chunks
    #[arg(long, value_name = "BYTES", default_value_t = 8000, value_parser = clap::value_parser!(u16).range(1..))]
    chunk: u16,
    /// Sign with this RSA private key, in PEM
    #[arg(long, value_name = "FILE")]
    sign: Option<PathBuf>,
    #[command(flatten)]
    daemon: DaemonArgs,
}

struct Producer {
    format: Format,
    prefix: Vec<u8>,
    dir: Option<PathBuf>,
    chunk: u64,
    signer: Option<Signer>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let format = format_of(args.listen.protocol);
    let folder = |dir: &Path| {
        ensure!(dir.is_dir(), "{} is not a folder", dir.display());
        dir.canonicalize().context("cannot find the folder")
    };
    let producer = Producer {
        format,
        prefix: format.name(&args.prefix).map_err(anyhow::Error::msg)?,
        dir: args.dir.as_deref().map(folder).transpose()?,
        chunk: args.chunk.into(),
        signer: args.sign.as_deref().map(Signer::read).transpose()?,
    };
    let most = format.max_payload(producer.prefix.len());
    ensure!(
        usize::from(args.chunk) <= most,
        "a packet holds at most {most} bytes of a file"
    );
    let (daemon, listener) = (Daemon::new(args.daemon)?, Listener::bind(&args.listen)?);
    tracing::info!("listening on {}", listener.endpoint());
    daemon.readiness().set();
    let shared = listener.clone();
    let outcome = daemon
        .run(on_threads(1, move || producer.serve(shared.clone())))
        .await;
    listener.unlink();
    outcome
}

impl Producer {
    fn serve(&self, listener: Listener) -> anyhow::Result<()> {
        let (mut faces, mut inbox, mut reader) =
            (Faces::new()?, Inbox::default(), Reader::new(self.format));
        faces.listen(listener)?;
        loop {
            let now = faces.wait(None)?;
            while faces.receive(&mut inbox) {
                for (face, bytes) in inbox.packets() {
                    if let Ok(Some(interest)) = reader.read(face, bytes, now)
                        && interest.kind == Kind::Interest
                    {
                        faces.send_with(face, |out| {
                            if let Err(code) = self.answer(interest.name, out) {
                                self.format.put_return(out, interest.wire, code);
                            }
                        });
                    }
                }
            }
        }
    }

    fn answer(&self, name: &[u8], out: &mut Vec<u8>) -> Result<(), u8> {
        let start = out.len();
        let rest = name
            .strip_prefix(&self.prefix[..])
            .ok_or(return_code::NO_ROUTE)?;
        let mut fields = ContentFields {
            name,
            ..ContentFields::default()
        };
        if let Some(size) = self.synthetic_size(rest) {
            (self.format).put_content(out, fields, size, |out| put_synthetic(out, name, size));
        } else {
            let (chunk, last) = self.read_chunk(rest).ok_or(return_code::NO_ROUTE)?;
            (fields.end_chunk, fields.expiry) =
                (Some(last), Some(unix_milliseconds() + FILE_LIFETIME));
            (self.format).put_content(out, fields, chunk.len(), |out| out.extend(&chunk));
        }
        if let Some(signer) = self.signer.as_ref().filter(|_| out.len() > start) {
            signer.sign(self.format, out, start);
        }
        if !(1..=self.format.max_packet()).contains(&(out.len() - start)) {
            out.truncate(start);
            return Err(return_code::MTU_TOO_LARGE);
        }
        Ok(())
    }

    fn synthetic_size(&self, name: &[u8]) -> Option<usize> {
        let (SYNTHETIC, false, rest) = self.format.split_segment(name)? else {
            return None;
        };
        let (size, false, rest) = self.format.split_segment(rest)? else {
            return None;
        };
        let (_, false, []) = self.format.split_segment(rest)? else {
            return None;
        };
        Some(str::from_utf8(size).ok()?.parse::<u32>().ok()?.min(1 << 16) as usize)
    }

    /// The chunk, and the number of the file's last.
    fn read_chunk(&self, mut name: &[u8]) -> Option<(Vec<u8>, u64)> {
        let dir = self.dir.as_ref()?;
        let mut path = dir.clone();
        let number = loop {
            match self.format.split_segment(name)? {
                (number, true, []) => break secbed_ccnx::tlv::number(number)?,
                (part, false, rest) if !part.starts_with(b".") && !part.contains(&b'/') => {
                    path.push(OsStr::from_bytes(part));
                    name = rest;
                }
                _ => return None,
            }
        };
        let path = path
            .canonicalize()
            .ok()
            .filter(|path| path.starts_with(dir) && path.is_file())?;
        let file = File::open(path).ok()?;
        let size = file.metadata().ok()?.len();
        let last = size.saturating_sub(1) / self.chunk;
        let offset = Some(number).filter(|&number| number <= last)? * self.chunk;
        let mut chunk = vec![0; (size - offset).min(self.chunk) as usize];
        file.read_exact_at(&mut chunk, offset).ok()?;
        Some((chunk, last))
    }
}

//! Fetches a file's chunks through a window, and writes them in order.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use secbed_ccnx::return_code;
use secbed_faces::Endpoint;
use secbed_runtime::load::seconds;

use super::requester::{Failure, Requester};
use super::signing::Verifier;

/// How far ahead of a missing chunk others are fetched.
const MAX_AHEAD: u64 = 1024;

#[derive(clap::Args)]
pub struct Args {
    /// The file's name, such as /office/report.pdf
    name: String,
    /// The forwarder or gateway to ask, as in ccnx+udp://127.0.0.1:9695
    #[arg(long, value_name = "URI")]
    via: Endpoint,
    /// Where to save it. The file appears only when it is whole
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Accept only chunks signed with this RSA public key, in PEM
    #[arg(long, value_name = "FILE")]
    verify: Option<PathBuf>,
    /// How many chunks are asked for at once
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    window: u16,
    /// The wait before an Interest is sent again
    #[arg(long, value_name = "SECONDS", default_value_t = 0.5)]
    timeout: f64,
    /// How often each Interest is sent before giving up
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    tries: u32,
}

pub fn get(args: &Args) -> anyhow::Result<()> {
    let mut requester = Requester::new(&args.via, 1, seconds(args.timeout)?, args.tries)?;
    requester.verifier = args.verify.as_deref().map(Verifier::read).transpose()?;
    let out = std::path::absolute(&args.out)?;
    let cannot_write = || format!("cannot write {}", out.display());
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(out.parent().unwrap_or(&out))
        .with_context(cannot_write)?;
    fetch(&mut requester, &args.name, args.window.into(), &mut draft)?;
    draft.as_file().sync_all().with_context(cannot_write)?;
    draft.persist(&out).with_context(cannot_write)?;
    Ok(())
}

/// Gives the file's size.
pub fn fetch(
    requester: &mut Requester,
    uri: &str,
    window: usize,
    out: &mut impl Write,
) -> anyhow::Result<u64> {
    let file = requester.format.name(uri).map_err(anyhow::Error::msg)?;
    let (mut asked, mut written, mut size) = (0, 0, 0);
    let (mut last, mut early) = (None, BTreeMap::new());
    while last.is_none_or(|last| written <= last) {
        // Some producers name the last chunk only in that chunk, so without it go one at a time.
        while requester.in_flight() < window
            && asked <= last.unwrap_or(written)
            && asked < written + MAX_AHEAD
        {
            let mut name = file.clone();
            requester.format.put_chunk(&mut name, asked);
            requester.ask(asked, name)?;
            asked += 1;
        }
        let mut failure = None;
        requester.poll(None, |number, outcome| match outcome {
            Ok((content, _)) => {
                last = last.or(content.end_chunk);
                early.insert(number, content.payload.to_vec());
            }
            Err(cause) => failure = Some((number, cause)),
        })?;
        if let Some((number, cause)) = failure {
            return Err(describe(cause).context(format!("cannot fetch chunk {number} of {uri}")));
        }
        while let Some(chunk) = early.remove(&written) {
            out.write_all(&chunk)?;
            (written, size) = (written + 1, size + chunk.len() as u64);
        }
    }
    Ok(size)
}

fn describe(failure: Failure) -> anyhow::Error {
    match failure {
        Failure::Timeout => anyhow!("no answer came"),
        Failure::Returned(code) => {
            anyhow!("the Interest was returned: {}", return_code::describe(code))
        }
        Failure::BadSignature => anyhow!("its signature is not valid"),
    }
}

//! Fetches a file's chunks through a window, and writes them in order.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use secbed_ccnx::return_code;
use secbed_faces::Endpoint;
use secbed_runtime::quantities;

use super::destination::Destination;
use super::requester::{Failure, Requester};
use super::signing::Verifier;

/// How far ahead of a missing chunk others are fetched.
const MAX_AHEAD: u64 = 1024;

/// The flags of `secbed-ccvpn get`.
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
    /// Replace that file if it exists and differs
    #[arg(long)]
    force: bool,
    /// Accept only chunks signed with this RSA public key, in PEM
    #[arg(long, value_name = "FILE")]
    verify: Option<PathBuf>,
    /// How many chunks are asked for at once
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    window: u16,
    /// The wait before an Interest is sent again, in seconds or as in 200ms
    #[arg(long, value_name = "TIME", default_value = "500ms", value_parser = quantities::seconds)]
    timeout: Duration,
    /// How often each Interest is sent before giving up
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    tries: u32,
}

/// Fetches a file and saves it.
pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut requester = Requester::new(&args.via, 1, args.timeout, args.tries)?;
    requester.verifier = args.verify.as_deref().map(Verifier::read).transpose()?;
    let mut save = || {
        let mut out = Destination::open(&args.out, args.force)?;
        fetch(&mut requester, &args.name, args.window.into(), &mut out)?;
        out.finish()
    };
    save().with_context(|| format!("{} was not written", args.out.display()))
}

/// Writes the file `uri` to `out`, with up to `window` chunks in flight, and gives its size.
pub fn fetch(
    requester: &mut Requester,
    uri: &str,
    window: usize,
    out: &mut impl Write,
) -> anyhow::Result<u64> {
    let file = requester.format.name(uri).map_err(anyhow::Error::msg)?;
    let (mut asked, mut written, mut size) = (0, 0, 0);
    let (mut last, mut early) = (None, BTreeMap::new());
    let (mut version, mut is_mixed) = (None, false);
    let mut has_warned = false;
    requester.must_be_fresh = true;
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
                is_mixed |= *version.get_or_insert(content.version) != content.version;
                last = last.or(content.end_chunk);
                early.insert(number, content.payload.to_vec());
            }
            Err(cause) => failure = Some((number, cause)),
        })?;
        ensure!(
            !is_mixed,
            "{uri} has changed, and chunks of two versions came; caches drop the old one within a minute"
        );
        if let Some((number, cause)) = failure {
            return Err(describe(cause).context(format!("cannot fetch chunk {number} of {uri}")));
        }
        // A lost packet is no news, but a tunnel that is down should be named before all tries are spent.
        if let Some(cause @ Failure::Returned(_)) = requester.setback.take().filter(|_| !has_warned)
        {
            tracing::warn!("trying again: {}", describe(cause));
            has_warned = true;
        }
        while let Some(chunk) = early.remove(&written) {
            out.write_all(&chunk)?;
            (written, size) = (written + 1, size + chunk.len() as u64);
        }
    }
    Ok(size)
}

fn describe(failure: Failure) -> anyhow::Error {
    let code = match failure {
        Failure::Timeout => {
            return anyhow!(
                "no answer came; check that a gateway or forwarder of this protocol runs at --via, and read `last errors` in each gateway's `status`: the tunnel or the producer may be down"
            );
        }
        Failure::BadSignature => {
            return anyhow!(
                "its signature is not valid; --verify must name the public half of the producer's --sign"
            );
        }
        Failure::Returned(code) => code,
    };
    let remedy = match code {
        return_code::NO_ROUTE => "there is no such file, or no tunnel or route takes its name",
        return_code::PATH_ERROR => {
            "its tunnel may be down, as when the far gateway is off or does not allow this one's key. `secbed-ccvpn health` at the gateway says why, and so do the gateways' logs"
        }
        return_code::MTU_TOO_LARGE => {
            "give the producer a smaller --chunk, or the gateways a larger `padding`"
        }
        return_code::LIMIT_EXCEEDED => "look for a routing loop",
        _ => "a gateway or forwarder on the way may be overloaded, so try a smaller --window",
    };
    anyhow!(
        "the Interest was returned: {}; {remedy}",
        return_code::describe(code)
    )
}

//! An honest gateway that keeps starting afresh, to measure whether handshakes get through a flood.

use std::sync::Arc;
use std::time::Instant;

use anyhow::ensure;
use secbed_ccvpn::keys;
use secbed_ccvpn_crypto::Credentials;
use secbed_runtime::load::{Load, seconds};
use secbed_runtime::{Action, Daemon, unix_time};
use serde::Deserialize;

use crate::gateway::{PRIVATE_KEY, public_key};
use crate::node::{OwnGateway, threaded};
use crate::visitor::{self, Target};

/// Each call has a thread and a socket.
const MAX_CALLS: f64 = 1000.0;

#[derive(Deserialize)]
struct Call {
    #[serde(flatten)]
    target: Target,
    #[serde(flatten)]
    load: Load,
}

pub async fn run(args: OwnGateway) -> anyhow::Result<()> {
    let daemon = Daemon::new(args.daemon.clone())?.action("call", threaded(&Arc::new(args), call));
    daemon.readiness().set();
    daemon.run(std::future::pending()).await
}

fn call(args: &OwnGateway, Action { with, samples, .. }: &Action<Call>) -> anyhow::Result<()> {
    let calls = (with.load.rate * with.load.duration).round();
    ensure!(calls <= MAX_CALLS, "there are at most {MAX_CALLS} calls");
    let credentials = Credentials::Handshake(
        keys::read_secret(&args.host.state.join(PRIVATE_KEY))?,
        public_key(&args.host.peers, &with.target.to)?.parse()?,
    );
    let one = || {
        let (began, start) = (unix_time(), Instant::now());
        let no_credential = |_: &_| anyhow::bail!("it has no credential");
        let outcome = visitor::fetch(
            &args.network,
            &with.target,
            credentials.clone(),
            no_credential,
        )?;
        samples.record_at(began, "connected", outcome.has_content.into());
        samples.record_at(began, "time", start.elapsed().as_secs_f64());
        anyhow::Ok(())
    };
    std::thread::scope(|scope| {
        let (start, mut threads) = (Instant::now(), Vec::new());
        for number in 0..calls as u32 {
            let due = seconds(f64::from(number) / with.load.rate)?;
            std::thread::sleep(due.saturating_sub(start.elapsed()));
            threads.push(scope.spawn(one));
        }
        (threads.into_iter()).try_for_each(|it| it.join().expect("a call does not panic"))
    })
}

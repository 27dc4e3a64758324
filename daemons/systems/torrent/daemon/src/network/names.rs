//! Keeps the addresses of the peers that the user named up to date.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::ensure;
use secbed_runtime::complain;
use tokio::sync::mpsc;

use super::Found;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_secs(60);

/// Checks only the form, as the name may not exist yet.
pub fn check_host_and_port(text: &str) -> anyhow::Result<String> {
    let parts = text.rsplit_once(':');
    ensure!(
        parts.is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok()),
        "write a host and a port, such as 192.0.2.1:6881"
    );
    Ok(text.into())
}

/// Resolves `peer`, a `HOST:PORT`, for as long as the session lasts, and reports each change.
/// A name may start to resolve only when its host comes up, and may later move to another address.
pub async fn follow(peer: String, found: mpsc::Sender<Found>) {
    let (mut known, mut retry) = (BTreeSet::new(), FIRST_RETRY);
    loop {
        let pause = match tokio::net::lookup_host(&peer).await {
            Ok(addresses) => {
                let addresses: BTreeSet<SocketAddr> = addresses.collect();
                let new: Vec<SocketAddr> = addresses.difference(&known).copied().collect();
                if found.send(Found::Given(new)).await.is_err() {
                    return;
                }
                (known, retry) = (addresses, FIRST_RETRY);
                REFRESH
            }
            Err(error) => {
                complain(
                    "peer_not_found",
                    format_args!(
                        "cannot find the peer {peer}, and will keep trying: {error}; check its name"
                    ),
                );
                retry = (retry * 2).min(REFRESH);
                retry
            }
        };
        tokio::time::sleep(pause).await;
    }
}

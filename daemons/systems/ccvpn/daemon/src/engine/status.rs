//! What `status` shows and `health` judges. Nothing that a stranger sends is a problem here.

use std::sync::Arc;
use std::time::{Duration, Instant};

use secbed_ccnx::return_code;
use secbed_ccvpn_crypto::{Credentials, Millis, Peer as Owner, Responder};
use secbed_ccvpn_protocol::{Liveness, Obstacle, TunnelReport, TunnelState};
use secbed_faces::Peer;
use secbed_runtime::{Row, Status, lock, unix_milliseconds};

use super::metrics::METRICS;
use super::registrar::Registered;
use super::{Shared, reload};
use crate::config::{ServiceSettings, Settings};
use crate::reader::format_of;

/// A worker reports at least four times a second, however many packets come.
const STUCK: Duration = Duration::from_secs(10);

/// What a worker says of itself.
#[derive(Clone)]
pub struct Report {
    pub at: Instant,
    pub settings: Arc<Settings>,
    /// One for each tunnel of those settings.
    pub tunnels: Vec<TunnelReport>,
    pub registered: Vec<Registered>,
    pub unreachable: Vec<Peer>,
}

pub fn of(shared: &Shared) -> Status {
    let (settings, now) = (shared.settings(), unix_milliseconds());
    let mut status = Status::default()
        .fact("protocol", settings.protocol.to_string())
        .fact("public_key", settings.public_key.map(|it| it.to_string()))
        .fact("workers", settings.workers)
        .fact("pending_interests", METRICS.pending.get());
    let reports = shared.reports.iter().map(|it| lock(it).clone());
    let Some(report) = reports.collect::<Option<Vec<_>>>().and_then(merge) else {
        return status.problem("its workers have not finished starting");
    };
    if report.at.elapsed() > STUCK {
        status = status.problem("a worker is stuck; restart the gateway");
    }
    status = status.problems(reload::overdue(shared));
    status = with_registrations(with_tunnels(status, &report, now), &report);
    match report
        .settings
        .service
        .as_ref()
        .zip(shared.responder.as_ref())
    {
        Some((service, responder)) => with_peers(
            with_routes(status, &report, service),
            service,
            responder,
            now,
        ),
        None => status
            .table("routes", [])
            .table("peers", [])
            .table("sessions", []),
    }
}

/// Why the tunnel at `index` is not up, and what would put that right.
pub fn trouble(report: &Report, index: usize, liveness: &Liveness, now: Millis) -> String {
    let (via, tunnel) = &report.settings.tunnels[index];
    let gateway = format_of(report.settings.protocol).display(&tunnel.gateway);
    let reason = match (liveness.obstacle, &tunnel.credentials) {
        _ if report.unreachable.contains(via) => {
            format!("{via} takes no connection, or its name does not resolve; start it, or correct `via`")
        }
        (Some(Obstacle::Returned(code)), _) => format!(
            "{via} returns its requests: {}; start the far gateway, or add a route to its name",
            return_code::describe(code)
        ),
        (Some(Obstacle::Refused), _) => {
            "the far gateway refused the credential; `show` must agree with its `admit`, and its log has the reason".into()
        }
        (Some(Obstacle::NothingShown), _) => {
            "no credential can be shown; the last errors say what the wallet lacks".into()
        }
        (Some(Obstacle::Puzzle), _) => {
            "a puzzle was demanded, and no answer followed; read the far gateway's log".into()
        }
        (Some(Obstacle::Forged), _) => {
            "its replies fail authentication; something on the path alters or forges them".into()
        }
        (None, credentials) => format!(
            "nothing answers at {via}. Check that the far gateway runs and can be reached, that {}, \
             and both clocks. It refuses in silence, and its log says why",
            match credentials {
                Credentials::Shared(_) => "its `shared_keys` has this key".into(),
                Credentials::Anonymous(_) => "it has `admit`, that `public_key` is its key".into(),
                Credentials::Handshake(own, _) | Credentials::PublicKey(own, _) => {
                    format!("its `allow` has {}, that `public_key` is its key", own.public())
                }
            }
        ),
    };
    match liveness.state(now) {
        TunnelState::Down => format!("the tunnel to {gateway} is down: {reason}"),
        _ => format!("the tunnel to {gateway} is not up yet: {reason}"),
    }
}

/// The first worker's report, with what the others add to it.
fn merge(reports: Vec<Report>) -> Option<Report> {
    reports.into_iter().reduce(|mut all, other| {
        all.at = all.at.min(other.at);
        if Arc::ptr_eq(&all.settings, &other.settings) {
            let pairs = all.tunnels.iter_mut().zip(other.tunnels);
            for ((ours, theirs), (_, tunnel)) in pairs.zip(&other.settings.tunnels) {
                // Only the first worker sends keepalives, which tell a silent producer from a silent gateway.
                if tunnel.keepalive.is_none() {
                    ours.liveness = ours.liveness.merge(theirs.liveness);
                }
                ours.session_age = ours.session_age.or(theirs.session_age);
                ours.in_flight += theirs.in_flight;
            }
        }
        all
    })
}

fn with_tunnels(mut status: Status, report: &Report, now: Millis) -> Status {
    let (format, mut rows) = (format_of(report.settings.protocol), Vec::new());
    for (index, ((via, tunnel), seen)) in report
        .settings
        .tunnels
        .iter()
        .zip(&report.tunnels)
        .enumerate()
    {
        let state = match seen.liveness.state(now) {
            TunnelState::Up => "up",
            TunnelState::Idle => "idle",
            TunnelState::Connecting => "connecting",
            TunnelState::Down => "down",
        };
        if matches!(
            seen.liveness.state(now),
            TunnelState::Connecting | TunnelState::Down
        ) {
            status = status.problem(trouble(report, index, &seen.liveness, now));
        }
        let mode = match tunnel.credentials {
            Credentials::Handshake(..) => "handshake",
            Credentials::PublicKey(..) => "public-key",
            Credentials::Shared(_) => "shared-key",
            Credentials::Anonymous(_) => "credential",
        };
        let prefixes = tunnel
            .prefixes
            .iter()
            .map(|it| format.display(it).to_string());
        rows.push(
            Row::default()
                .with("gateway", format.display(&tunnel.gateway).to_string())
                .with("state", state)
                .with("mode", mode)
                .with(
                    "is_post_quantum",
                    !matches!(tunnel.credentials, Credentials::PublicKey(..)),
                )
                .with("via", via.to_string())
                .with("prefixes", Vec::from_iter(prefixes))
                .with(
                    "heard_seconds_ago",
                    seen.liveness.heard.map(|it| age(it, now)),
                )
                .with("session_seconds", seen.session_age.map(|it| it / 1000))
                .with("in_flight", seen.in_flight),
        );
    }
    status.table("tunnels", rows)
}

fn with_registrations(mut status: Status, report: &Report) -> Status {
    let mut rows = Vec::new();
    for Registered {
        forwarder,
        side,
        prefixes,
        fault,
    } in &report.registered
    {
        if let Some((prefix, _)) = prefixes.iter().find(|(_, is_registered)| !is_registered) {
            let reason = match report.unreachable.contains(forwarder) {
                true => {
                    "it takes no connection, or its name does not resolve; start it, or correct `register`"
                }
                false => fault.as_deref().unwrap_or("it has not answered yet"),
            };
            status = status.problem(format_args!(
                "{prefix} is not registered with {forwarder}: {reason}"
            ));
        }
        rows.extend(prefixes.iter().map(|(prefix, is_registered)| {
            Row::default()
                .with("prefix", prefix.to_string())
                .with("forwarder", forwarder.to_string())
                .with("side", format!("{side:?}").to_lowercase())
                .with("is_registered", is_registered)
        }));
    }
    status.table("registrations", rows)
}

fn with_routes(mut status: Status, report: &Report, service: &ServiceSettings) -> Status {
    let (format, mut rows) = (format_of(report.settings.protocol), Vec::new());
    for (prefix, via) in &service.routes {
        let (prefix, is_down) = (format.display(prefix), report.unreachable.contains(via));
        if is_down {
            status = status.problem(format_args!(
                "{prefix} cannot be served: {via} takes no connection, or its name does not resolve; \
                 start it, or correct `serve.routes`"
            ));
        }
        let row = Row::default().with("prefix", prefix.to_string());
        rows.push(row.with("via", via.to_string()).with("is_down", is_down));
    }
    if let Some(error) = service
        .terms
        .as_ref()
        .and_then(|it| it.current_list().err())
    {
        status = status.problem(format_args!(
            "nobody can be admitted: {error}; renew the file of revocations"
        ));
    }
    let name = format.display(&service.name).to_string();
    status.fact("name", name).table("routes", rows)
}

fn with_peers(
    status: Status,
    service: &ServiceSettings,
    responder: &Responder,
    now: Millis,
) -> Status {
    let sessions = responder.sessions();
    let shared = service.policy.shared_keys.iter().map(Owner::sharing);
    let shared = Vec::from_iter(shared.zip(&service.shared_key_files));
    let label = |owner: Owner| match owner {
        Owner::Public(key) => key.to_string(),
        Owner::Anonymous => "by credential".into(),
        Owner::Shared(_) => match shared.iter().find(|it| it.0 == owner) {
            Some((_, file)) => format!("shared key {}", file.display()),
            None => "shared key".into(),
        },
    };
    let allowed = service
        .policy
        .allowed
        .iter()
        .flatten()
        .copied()
        .map(Owner::Public);
    let owners = allowed.chain(shared.iter().map(|it| it.0));
    let owners = Vec::from_iter(owners.chain(service.policy.admits.then_some(Owner::Anonymous)));
    let peers = owners.into_iter().map(|owner| {
        let own = sessions.iter().filter(|it| it.peer == owner);
        let last_box = match owner {
            Owner::Public(key) => responder.last_box_from(&key),
            _ => None,
        };
        let heard = own.clone().map(|it| it.heard).chain(last_box).max();
        Row::default()
            .with("peer", label(owner))
            .with("sessions", own.count())
            .with("heard_seconds_ago", heard.map(|it| age(it, now)))
    });
    let rows = sessions.iter().map(|it| {
        Row::default()
            .with("peer", label(it.peer))
            .with("age_seconds", age(it.started, now))
            .with("heard_seconds_ago", age(it.heard, now))
            .with("requests", it.requests)
    });
    status.table("peers", peers).table("sessions", rows)
}

fn age(time: Millis, now: Millis) -> u64 {
    now.saturating_sub(time) / 1000
}

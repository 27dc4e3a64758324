//! Tells the log, the metrics and the console of each refusal.

use std::net::IpAddr;
use std::sync::LazyLock;

use prometheus::{IntCounterVec, register_int_counter_vec};
use secbed_credentials_protocol::{Closing, Opening, Reason, Refusal, Step};
use secbed_runtime::complain;
use secbed_runtime::inspect::{self, Fate};

static REFUSED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    register_int_counter_vec!("abc_refused_total", "Requests refused", &["reason"])
        .expect("registered once")
});

/// Prometheus misses a counter's first increase unless it has seen the counter at zero.
pub fn start() {
    for reason in [
        Reason::Nonce,
        Reason::Proof,
        Reason::Policy,
        Reason::Expired,
        Reason::StaleList,
    ] {
        REFUSED.with_label_values(&[reason.to_string()]);
    }
}

pub fn request(peer: IpAddr, path: &str, Refusal { reason, error }: &Refusal) {
    REFUSED.with_label_values(&[reason.to_string()]).inc();
    let kind = match path {
        "/presentations" => "Showing",
        Opening::PATH => "Request for an offer",
        Closing::PATH => "Request for a credential",
        _ => "Request",
    };
    inspect::packet(Fate::Dropped, kind, |it| {
        it.peer(peer).field("path", path).verdict(error)
    });
    let (cause, remedy) = explain(*reason);
    // The error comes last, since it may quote the peer at length.
    complain(
        cause,
        format_args!("refused {peer} ({reason}). {remedy}. It was told: {error}"),
    );
}

pub fn connection(peer: IpAddr) {
    REFUSED.with_label_values(&["connections"]).inc();
    complain(
        "too_many_connections",
        format_args!(
            "refused {peer}: too many connections are open. `status` shows whose they are"
        ),
    );
}

fn explain(reason: Reason) -> (&'static str, &'static str) {
    match reason {
        Reason::Malformed => ("malformed", "Check its software and its clock"),
        Reason::TooLarge => ("too_large", "Check its software"),
        Reason::Timeout => ("timeout", "Check its link"),
        Reason::Nonce => (
            "nonce",
            "It is a replay, or a slow holder needs a longer --lifetime",
        ),
        Reason::Holder => (
            "holder",
            "If it is wanted, give its key to `secbed-abc issuer enrol`",
        ),
        Reason::Revoked => ("revoked", "A revocation is final"),
        Reason::Expired => (
            "expired",
            "It must get this period's credential, or a clock is wrong",
        ),
        Reason::Proof => (
            "proof",
            "It is forged, revoked, or made for another issuer or verifier",
        ),
        Reason::Policy => ("policy", "If it is wanted, change --require or its record"),
        Reason::SelfAsserted => (
            "self_asserted",
            "Use another scheme, or --accept-self-asserted",
        ),
        Reason::Busy => ("busy", "It can try again after --lifetime"),
        Reason::StaleList => (
            "stale_list",
            "Check --issuer, or put a new list in --revocations",
        ),
        Reason::Internal => ("internal", "`health` has the cause"),
    }
}

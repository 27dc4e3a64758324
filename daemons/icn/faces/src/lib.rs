//! Unix, TCP and UDP faces for one thread, with system calls in batches and bounded queues.
//!
//! Read [`Faces`] first, which moves whole packets and looks into them only to find their length.
//! Then read [`Inbox`], in which it hands over what has come.

mod address;
mod backlog;
mod datagram;
mod inbox;
mod listener;
mod mmsg;
mod offload;
mod outbox;
mod peer;
mod stream;
mod table;

use std::sync::LazyLock;

use prometheus::{IntCounterVec, register_int_counter_vec};

pub use address::{Address, BadAddress, BadFraming, Endpoint, Protocol};
pub use inbox::{Event, Inbox};
pub use listener::Listener;
pub use offload::Offload;
pub use peer::Peer;
pub use table::{Face, Faces, Origin, Port};

/// Identifies a face. Numbers are never reused.
pub type FaceId = u64;

/// The most faces of one [`Faces`]. Further ones displace the quietest remote peers.
pub const MAX_FACES: usize = 4096;

static FAULTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Packets and peers that the sockets could not take";
    let faults = register_int_counter_vec!("face_faults_total", help, &["reason"]);
    let faults = faults.expect("the metric is registered once");
    for reason in ["queue_full", "send_failed", "too_many_faces", "bad_framing"] {
        faults.with_label_values(&[reason]);
    }
    faults
});

fn count_fault(reason: &'static str) {
    FAULTS.with_label_values(&[reason]).inc();
    let what = match reason {
        "queue_full" => {
            "dropped a packet, since its face's queue is full. The peer or its link is too slow"
        }
        "too_many_faces" => {
            "closed or refused a face, since the table is full. Keep strangers from the listeners"
        }
        "bad_framing" => {
            "closed a connection that does not carry whole packets. Check which protocol its peer speaks"
        }
        _ => {
            "could not send a packet, since its face is down. Check the peer's address, and that it runs"
        }
    };
    secbed_runtime::complain(reason, format_args!("{what}"));
}

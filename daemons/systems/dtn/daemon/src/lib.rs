//! A DTN node with forward-secure bundles: the agent of `secbed_dtn_agent` with sockets and files.
//!
//! Read [`Node`] first, and then [`Options`]. `link` joins the agent to neighbours and `api` to
//! applications, and [`Disk`] is its state folder. [`cli`] has the commands of `secbed-dtn`.

mod agent_thread;
mod api;
pub mod cli;
mod dialler;
mod host;
mod inspection;
mod link;
mod metrics;
mod node;
mod observer;
mod options;
mod stalls;
mod status;
mod storage;
mod trust;
mod workers;

pub use api::OnMessage;
pub use host::{host, system_time};
pub use node::{Bound, Node};
pub use observer::OnEvent;
pub use options::{Folder, MAX_BUNDLE, Options};
pub use storage::Disk;
pub use trust::read_keys;
/// Growing vectors and the curve library's scratch space would leave old keys on the heap, so a
/// program that runs a node makes this its global allocator.
pub use zeroizing_alloc::ZeroAlloc;

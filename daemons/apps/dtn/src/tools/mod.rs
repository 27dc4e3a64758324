//! The commands beside `run`.

pub mod bench;
pub mod messages;
pub mod ping;
pub mod sizing;
pub mod theft;

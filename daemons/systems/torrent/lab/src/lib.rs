//! What only experiments on the torrent run: the attackers, their controls, the
//! roles' actions, the benchmarks, and a simulated swarm for tests and fuzzing.
//!
//! Read [`Polluter`], the attacker, and [`Undefended`], the control, first. Both are values that
//! [`peer`] gives to the same session code that `secbed-torrent` runs. [`attack`] has the attackers
//! that signatures do not stop, and [`open_to`] gives their controls.

pub mod attack;
pub mod bench;
pub mod bound;
pub mod content;
mod control;
pub mod costs;
pub mod peer;
mod polluter;
pub mod simulation;
mod visit_samples;

pub use control::{Coding, Undefended, open_to};
pub use polluter::{Polluter, Style};

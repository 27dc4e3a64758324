//! JSON over HTTP/1.1, with a bound on every size, count and wait.

mod client;
mod server;

pub use client::{Connection, Url};
pub use server::{Body, ServeArgs, Server};

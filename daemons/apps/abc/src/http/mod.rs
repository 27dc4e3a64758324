//! JSON over HTTP/1.1, with a bound on every size, count and wait.

mod client;
mod routes;
mod server;

pub use client::{Connection, Url};
pub use hyper::Method;
pub use routes::{Call, Routes};
pub use server::{ServeArgs, Server};

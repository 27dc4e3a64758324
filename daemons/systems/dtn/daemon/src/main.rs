//! `secbed-dtn`: a DTN node with forward-secure bundles, and its tools.

use std::alloc::System;
use std::process::ExitCode;

use secbed_dtn::{ZeroAlloc, cli};

#[global_allocator]
static ALLOCATOR: ZeroAlloc<System> = ZeroAlloc(System);

fn main() -> ExitCode {
    secbed_runtime::program(cli::run)
}

//! `secbed-moderation`: parses the command line, and leaves the rest to the library.

use std::process::ExitCode;

use secbed_moderation::cli::Args;

fn main() -> ExitCode {
    secbed_runtime::program(Args::run)
}

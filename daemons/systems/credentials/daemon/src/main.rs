//! `secbed-abc`: an issuer, a wallet and a verifier of attribute-based credentials.

use std::process::ExitCode;

use secbed_credentials::Command;

fn main() -> ExitCode {
    secbed_runtime::program(Command::run)
}

//! `secbed-credentials-lab`: what only a scenario or a benchmark runs. The roles wrap the real
//! issuer, verifier and wallet with meters, attacks and controls.
//!
//! Read [`holder::Holder`] first, which honest devices and attackers share, and then
//! [`verifier::Undefended`], which is the control of each attack.

mod attacker;
mod bench;
mod crowd;
mod holder;
mod impersonation;
mod issuer;
mod linking;
mod meter;
mod pseudonyms;
mod sights;
mod transcripts;
mod usage;
mod verifier;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use secbed_credentials::server::TlsKey;
use secbed_credentials::store;
use secbed_credentials::wallet::Wallet;
use secbed_credentials_client::Url;

/// Where the role files make issuers and verifiers listen.
const PORT: u16 = 7100;
/// The public files that nodes leave for each other.
const ISSUER_KEY: &str = "issuer.json";
const HOLDER_KEY: &str = "holder.json";
const VERIFIER_KEY: &str = "verifier.json";
/// The list with which verifiers start, under a key that can revoke.
const FIRST_LIST: &str = "revocations.json";

/// Runs the roles and benchmarks of the credentials. Never deploy it.
#[derive(Parser)]
#[command(name = "secbed-credentials-lab", version)]
enum Command {
    /// Make an issuer's key
    Keygen(issuer::Keygen),
    /// Make a wallet and publish its key
    Identity {
        #[arg(long)]
        dir: PathBuf,
        #[arg(long)]
        public: PathBuf,
    },
    /// Make a crowd's wallets and publish their keys
    Identities(crowd::Identities),
    /// Make a verifier's TLS key and publish its fingerprint
    TlsKey {
        #[arg(long)]
        file: PathBuf,
        #[arg(long)]
        public: PathBuf,
    },
    /// The role abc-issuer
    Issuer(issuer::Args),
    /// The role abc-verifier
    Verifier(Box<verifier::Args>),
    /// The role abc-holder
    Holder(holder::Args),
    /// The role abc-crowd
    Crowd(crowd::Args),
    /// The role abc-attacker
    Attacker(holder::Args),
    /// Measure each party's cost against the bare cryptography
    Bench(bench::Args),
    /// Measure BBS beside the libraries of crates.io
    BenchBbs(bench::peers::Args),
}

fn main() -> ExitCode {
    secbed_runtime::main(|| Command::parse().run())
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Keygen(args) => args.run(),
            Self::Identity { dir, public } => store::create_public(
                &public.join(HOLDER_KEY),
                &Wallet::create(&dir)?.identity.key(),
            ),
            Self::Identities(args) => args.run(),
            Self::TlsKey { file, public } => store::create_public(
                &public.join(VERIFIER_KEY),
                &TlsKey::open_or_create(&file)?.fingerprint(),
            ),
            Self::Issuer(args) => args.run(),
            Self::Verifier(args) => args.run(),
            Self::Holder(args) => args.run(|daemon, _| daemon),
            Self::Crowd(args) => args.run(),
            Self::Attacker(args) => args.run(attacker::add_actions),
            Self::Bench(args) => args.run(),
            Self::BenchBbs(args) => args.run(),
        }
    }
}

fn address_of(node: &str) -> Url {
    Url {
        host: node.into(),
        port: PORT,
    }
}

//! The issuer: its folder, its records and its daemon.

mod folder;
pub mod records;
mod service;

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use secbed_credentials_crypto::{Attribute, PublicKey, Schema, Scheme};
use secbed_credentials_protocol::{Fingerprint, VerifierEndorsement, format_time};

pub use self::folder::{DEFAULT_PERIOD, Folder, Holder, Register, generate};
pub use self::service::{Issuer, Observer};
use crate::clock;
use crate::server::{ServeArgs, Server, TlsKey};

/// The commands of `secbed-abc issuer`.
#[derive(clap::Subcommand)]
#[allow(
    missing_docs,
    reason = "a flattened field has its help where it is defined"
)]
pub enum Command {
    /// Make a key for one scheme and one schema. DIR/public.json is for holders and verifiers
    Init {
        #[command(flatten)]
        at: DirArgs,
        /// One of those that `secbed-abc schemes` lists
        #[arg(long)]
        scheme: Scheme,
        /// An attribute whose type is text, integer or date. Repeat it for each
        #[arg(long = "attribute", value_name = "NAME:TYPE", required = true)]
        attributes: Vec<Attribute>,
        /// Credentials expire at the end of the period after the one in which they are issued
        #[arg(long, value_name = "DURATION", default_value = DEFAULT_PERIOD, value_parser = clock::seconds)]
        period: NonZeroU64,
        /// Be able to revoke, with room for this many holders
        #[arg(long, value_name = "HOLDERS")]
        revocable: Option<u32>,
    },
    /// Add holders or change their records. A running issuer follows at once
    Enrol {
        #[command(flatten)]
        at: DirArgs,
        /// A CSV file with the columns `holder` and `key`, and one for each attribute
        records: PathBuf,
    },
    /// Print each holder's record as a line of JSON
    List {
        #[command(flatten)]
        at: DirArgs,
    },
    /// Stop issuing to a holder for good, and withdraw its credentials if the key can revoke
    Revoke {
        #[command(flatten)]
        at: DirArgs,
        /// The name in the column `holder`
        holder: String,
    },
    /// Print the revocation list, dated now, for a verifier that cannot reach the issuer
    Revocations {
        #[command(flatten)]
        at: DirArgs,
        #[command(flatten)]
        lists: ListArgs,
    },
    /// Print an endorsement, by which wallets know a verifier's TLS key
    Endorse {
        #[command(flatten)]
        at: DirArgs,
        /// The verifier's --name
        name: String,
        /// What `secbed-abc tls-key` printed there
        fingerprint: Fingerprint,
        /// How long wallets accept it
        #[arg(long = "for", value_name = "DURATION", default_value = "365d", value_parser = clock::seconds)]
        lifetime: NonZeroU64,
    },
    /// Issue credentials to enrolled holders
    Serve {
        #[command(flatten)]
        at: DirArgs,
        #[command(flatten)]
        serve: ServeArgs,
        #[command(flatten)]
        lists: ListArgs,
    },
}

/// How an issuer dates its revocation lists.
#[derive(Clone, Copy, clap::Args)]
pub struct ListArgs {
    /// How long a verifier may go by a revocation list. Past that it accepts nobody
    #[arg(long, value_name = "DURATION", default_value = "1d", value_parser = clock::seconds)]
    pub list_lifetime: NonZeroU64,
}

/// Where the issuer's files are.
#[derive(clap::Args)]
pub struct DirArgs {
    /// The issuer's private folder
    #[arg(long)]
    dir: PathBuf,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Init {
                at,
                scheme,
                attributes,
                period,
                revocable,
            } => {
                let schema = Schema::new(attributes)?;
                let folder =
                    Folder::create(&at.dir, || generate(scheme, schema, period, revocable))?;
                println!("{}: {}", scheme.label(), folder.public_path().display());
            }
            Self::Enrol { at, records: path } => {
                let folder = Folder::open(&at.dir)?;
                let read = || records::read(&records::load(&path)?, folder.key.public().schema());
                let records = read().with_context(|| path.display().to_string())?;
                println!("holders enrolled: {}", folder.enrol(records)?);
            }
            Self::List { at } => {
                for holder in Folder::open(&at.dir)?.register()?.holders {
                    println!("{}", serde_json::to_string(&holder)?);
                }
            }
            Self::Revoke { at, holder } => {
                let folder = Folder::open(&at.dir)?;
                folder.revoke(&holder)?;
                println!(
                    "{holder} gets no more credentials. {}",
                    fate_of_credentials(folder.key.public())
                );
            }
            Self::Revocations { at, lists } => {
                let folder = Folder::open(&at.dir)?;
                let list = folder.dated_list(&folder.register()?, lists.list_lifetime)?;
                println!("{}", serde_json::to_string(&list)?);
            }
            Self::Endorse {
                at,
                name,
                fingerprint,
                lifetime,
            } => {
                let key = Folder::open(&at.dir)?.key;
                let expires = clock::now().saturating_add(lifetime.get());
                let endorsement = VerifierEndorsement::new(&key, &name, fingerprint, expires)?;
                println!("{}", serde_json::to_string(&endorsement)?);
            }
            Self::Serve { at, serve, lists } => {
                let (folder, tls) = (Folder::open(&at.dir)?, TlsKey::generate()?);
                if folder.key.public().calendar().is_none() {
                    tracing::warn!("this key's credentials never expire; those of a new key do");
                }
                let issuer = Arc::new(Issuer::new(folder, &tls, serve.lifetime, lists, None)?);
                Server::new(serve, tls, issuer.routes())?.run(issuer)?;
            }
        }
        Ok(())
    }
}

/// What becomes of the credentials that a revoked holder already has.
fn fate_of_credentials(key: &PublicKey) -> String {
    match (key.serials(), key.calendar()) {
        (Ok(_), _) => "Verifiers refuse those issued once they have the new list".into(),
        (_, Some(calendar)) => {
            let end = calendar.start_of(calendar.last_issued(clock::now()) + 1);
            format!("Those issued stay valid until {} at most", format_time(end))
        }
        (_, None) => {
            "Those issued stay valid, as this key can neither revoke nor expire them".into()
        }
    }
}

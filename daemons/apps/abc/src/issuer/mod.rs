//! The issuer: its folder, its records and its daemon.

mod folder;
pub mod records;
mod service;
mod sessions;

use std::path::PathBuf;

use anyhow::Context;
use secbed_credentials::{Attribute, Schema, Scheme};

pub use self::folder::{Folder, generate};
pub use self::service::{Issuer, Observer};
use crate::http::{ServeArgs, Server};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a key for one scheme and one schema. DIR/public.json is for holders and verifiers
    Init {
        #[command(flatten)]
        at: Dir,
        /// One of those that `secbed-abc schemes` lists
        #[arg(long)]
        scheme: Scheme,
        /// An attribute whose type is text, integer or date. Repeat it for each
        #[arg(long = "attribute", value_name = "NAME:TYPE", required = true)]
        attributes: Vec<Attribute>,
        /// Be able to revoke, with room for this many holders
        #[arg(long, value_name = "HOLDERS")]
        revocable: Option<u32>,
    },
    /// Add holders or change their records. A running issuer follows at once
    Enrol {
        #[command(flatten)]
        at: Dir,
        /// A CSV file with the columns `holder` and `key`, and one for each attribute
        records: PathBuf,
    },
    /// Print each holder's record as a line of JSON
    List {
        #[command(flatten)]
        at: Dir,
    },
    /// Withdraw a holder's credentials for good
    Revoke {
        #[command(flatten)]
        at: Dir,
        /// The name in the column `holder`
        holder: String,
    },
    /// Issue credentials to enrolled holders
    Serve {
        #[command(flatten)]
        at: Dir,
        #[command(flatten)]
        serve: ServeArgs,
    },
}

#[derive(clap::Args)]
pub struct Dir {
    /// The issuer's private folder
    #[arg(long)]
    dir: PathBuf,
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Init {
                at,
                scheme,
                attributes,
                revocable,
            } => {
                let schema = Schema::new(attributes)?;
                let folder = Folder::create(&at.dir, || generate(scheme, schema, revocable))?;
                println!("{}: {}", scheme.label(), folder.public_path().display());
            }
            Self::Enrol { at, records: path } => {
                let folder = Folder::open(&at.dir)?;
                let read = || records::read(&std::fs::read(&path)?, folder.key.public().schema());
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
                folder.key.public().serials()?;
                folder.revoke(&holder)?;
            }
            Self::Serve { at, serve } => {
                let issuer = Issuer::new(Folder::open(&at.dir)?, serve.lifetime, None)?;
                Server::new(serve, issuer.routes())?.run(async {})?;
            }
        }
        Ok(())
    }
}

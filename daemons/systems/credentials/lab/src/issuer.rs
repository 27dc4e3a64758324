//! The role `abc-issuer`.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use clap::ArgAction::Set;
use secbed_credentials::issuer::records::{self, Record};
use secbed_credentials::issuer::{DEFAULT_PERIOD, Folder, Issuer, ListArgs, Observer, generate};
use secbed_credentials::server::{ServeArgs, Server, TlsKey};
use secbed_credentials::{clock, store};
use secbed_credentials_crypto::{Attribute, Attributes, Feature, IssuerKey, Kind, Schema, Scheme};
use secbed_runtime::Action;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::transcripts::Transcripts;
use crate::{FIRST_LIST, HOLDER_KEY, ISSUER_KEY, crowd, usage};

/// The values that Sene, Ciss and Niang measure with, from their section 4.3.
const PAPER_VALUES: [u128; 10] = [
    3022871045856445402,
    2303921356947,
    63990592803,
    63188281798077,
    2334544185927680150715,
    72478959060716899515,
    132108418240270107954363,
    53359477949683103,
    393090009322226684739352798186683,
    2930303348526267,
];

#[derive(clap::Args)]
pub struct Keygen {
    #[arg(long)]
    dir: PathBuf,
    #[arg(long)]
    public: PathBuf,
    /// Where an Idemix key is kept for later trials
    #[arg(long)]
    cache: PathBuf,
    #[arg(long)]
    scheme: Scheme,
    #[arg(
        long = "attribute",
        required_unless_present = "numbered",
        conflicts_with = "numbered"
    )]
    attributes: Vec<Attribute>,
    /// This many integer attributes, a1 and so on
    #[arg(long)]
    numbered: Option<usize>,
    /// Room for this many holders to revoke, if the scheme can
    #[arg(long)]
    revocable: Option<u32>,
    #[arg(long, default_value = DEFAULT_PERIOD, value_parser = clock::seconds)]
    period: NonZeroU64,
    #[command(flatten)]
    lists: ListArgs,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    dir: PathBuf,
    #[arg(long)]
    peers: PathBuf,
    /// The text of a record file whose holders are nodes
    #[arg(
        long,
        required_unless_present = "numbered",
        conflicts_with = "numbered"
    )]
    records: Option<String>,
    /// Give every holder this many of the paper's values
    #[arg(long)]
    numbered: Option<usize>,
    /// Serve what was said in each issuance
    #[arg(long, action = Set)]
    colludes: bool,
    #[command(flatten)]
    serve: ServeArgs,
    #[command(flatten)]
    lists: ListArgs,
}

#[derive(Deserialize)]
struct Revoke {
    holder: String,
}

/// The schema a1 to a`count`, and a record of the paper's values, which repeat after the tenth.
pub fn numbered(count: usize) -> anyhow::Result<(Schema, Attributes)> {
    let names = (1..=count).map(|number| format!("a{number}"));
    let schema = Schema::new(
        names
            .clone()
            .map(|name| Attribute {
                name,
                kind: Kind::Integer,
            })
            .collect(),
    )?;
    Ok((
        schema,
        names
            .zip(PAPER_VALUES.iter().cycle().map(u128::to_string))
            .collect(),
    ))
}

impl Keygen {
    pub fn run(self) -> anyhow::Result<()> {
        let folder = Folder::create(&self.dir, || self.key())?;
        if folder.key.public().serials().is_ok() {
            let list = folder.dated_list(&folder.register()?, self.lists.list_lifetime)?;
            store::create_public(&self.public.join(FIRST_LIST), &list)?;
        }
        store::create_public(&self.public.join(ISSUER_KEY), folder.key.public())
    }

    fn key(&self) -> anyhow::Result<IssuerKey> {
        let schema = match self.numbered {
            Some(count) => numbered(count)?.0,
            None => Schema::new(self.attributes.clone())?,
        };
        let serials = self
            .revocable
            .filter(|_| self.scheme.has(Feature::Revocation));
        if self.scheme != Scheme::Idemix {
            return generate(self.scheme, schema, self.period, serials);
        }
        let name = hex::encode(Sha256::digest(serde_json::to_vec(&(
            &schema,
            self.period,
            serials,
        ))?));
        let path = self.cache.join(format!("{name}.json"));
        if !path.try_exists()? {
            store::create_folder(&self.cache)?;
            store::write_private(&path, &generate(self.scheme, schema, self.period, serials)?)?;
        }
        // Its first period begins now, as that of a new key does.
        let mut key: serde_json::Value = store::read(&path)?;
        key["public"]["calendar"]["start"] = clock::now().into();
        Ok(serde_json::from_value(key)?)
    }
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        let folder = Folder::open(&self.dir)?;
        folder.enrol(
            self.records(folder.key.public().schema())
                .context("records")?,
        )?;
        let transcripts = Transcripts::default();
        let recorder = transcripts.clone();
        let observer = self.colludes.then(|| {
            Box::new(move |peer, message: &[u8]| recorder.issuance(peer, message)) as Observer
        });
        let (tls, lifetime) = (TlsKey::generate()?, self.serve.lifetime);
        let issuer = Arc::new(Issuer::new(
            folder.clone(),
            &tls,
            lifetime,
            self.lists,
            observer,
        )?);
        let mut server = Server::new(self.serve, tls, transcripts.serve(issuer.routes()))?;
        server.routes = usage::report(server.routes);
        server.daemon = server.daemon.action_of(&folder, "revoke", revoke);
        server.run(issuer)
    }

    fn records(&self, schema: &Schema) -> anyhow::Result<Vec<Record>> {
        // A crowd's wallets are NODE.1, NODE.2 and so on.
        let key_file = |holder: &str| match holder.split_once('.') {
            Some((node, number)) => self.peers.join(node).join(crowd::key_file(number)),
            None => self.peers.join(holder).join(HOLDER_KEY),
        };
        if let Some(text) = &self.records {
            return records::read_with_keys(text, schema, |node| {
                ensure!(
                    key_file(node).exists(),
                    "no node named {node:?} has a wallet"
                );
                store::read(&key_file(node))
            });
        }
        let (_, attributes) = numbered(schema.attributes().len())?;
        let mut records = Vec::new();
        for node in self.peers.read_dir()? {
            let name = node?.file_name().to_string_lossy().into_owned();
            if let Some(key) = store::read_if_present(&key_file(&name))? {
                records.push(Record {
                    name,
                    key,
                    attributes: attributes.clone(),
                });
            }
        }
        Ok(records)
    }
}

async fn revoke(folder: Folder, action: Action<Revoke>) -> anyhow::Result<()> {
    folder.revoke(&action.with.holder)?;
    let listed = folder.key.public().serials();
    if let Err(why) = &listed {
        tracing::warn!("only new issuances stop: {why}");
    }
    action.samples.record_flag("listed", listed.is_ok());
    Ok(())
}

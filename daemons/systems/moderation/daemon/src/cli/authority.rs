//! An authority's commands.

use std::future::ready;
use std::path::{Path, PathBuf};

use secbed_moderation_protocol::{Algorithm, Defences, Defended, Id};
use secbed_ndn::Name;
use secbed_runtime::{Daemon, DaemonArgs};

use super::Common;
use super::show::say;
use crate::authority::{KeyGenerator, Means};
use crate::metrics::METRICS;
use crate::net::Net;
use crate::{files, status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the master secret, and the anchor that peers trust
    Init {
        /// The name under which it answers, such as /authorities/Main
        name: Id,
        /// Where to write the anchor
        #[arg(long, value_name = "FILE")]
        anchor: PathBuf,
        /// The identities that it is trusted for
        #[arg(long, default_value = "/")]
        prefix: Name,
        /// ibas, or a baseline as for `init`
        #[arg(long, default_value = "ibas")]
        scheme: Algorithm,
    },
    /// Let the holders of these cards have their identities' keys
    Admit {
        /// The file with an identity's card
        #[arg(required = true, value_name = "CARD")]
        cards: Vec<PathBuf>,
    },
    /// Make an identity's keys useless
    Revoke {
        /// The identity to revoke
        identity: Id,
        /// How verifiers learn of it
        #[arg(long, default_value = "list")]
        by: Means,
    },
    /// Begin a new epoch, in which the keys of the earlier ones sign no more
    Rotate,
    /// Hand out keys, certificates and the revocation list
    Serve(AuthorityServe),
}

/// The options of `authority serve`.
#[derive(clap::Args)]
pub struct AuthorityServe {
    /// Admit this card first, and again at each reload
    #[arg(long, value_name = "CARD")]
    admit: Vec<PathBuf>,
    #[command(flatten)]
    daemon: DaemonArgs,
}

impl Command {
    pub(super) async fn run(self, common: &Common) -> anyhow::Result<()> {
        let dir = &common.dir;
        match self {
            Self::Init {
                name,
                anchor,
                prefix,
                scheme,
            } => files::create(&anchor, &KeyGenerator::init(dir, name, prefix, scheme)?),
            Self::Admit { cards } => KeyGenerator::open(dir)?.admit_files(&cards),
            Self::Revoke { identity, by } => KeyGenerator::open(dir)?.revoke(&identity, by),
            Self::Rotate => say(format!(
                "epoch {} begins",
                KeyGenerator::open(dir)?.rotate()?
            )),
            Self::Serve(serve) => serve.run(common, &Defended, |daemon, _| daemon).await,
        }
    }
}

impl AuthorityServe {
    /// Serves until a signal comes. `extend` gets the folder, and may add actions to the control socket.
    pub async fn run(
        self,
        common: &Common,
        defences: &dyn Defences,
        extend: impl FnOnce(Daemon, &Path) -> Daemon,
    ) -> anyhow::Result<()> {
        std::sync::LazyLock::force(&METRICS);
        let mut generator = KeyGenerator::open(&common.dir)?;
        generator.admit_files(&self.admit)?;
        let mut daemon = extend(Daemon::new(self.daemon)?, &common.dir);
        let net = daemon
            .prepare(Net::connect(&common.net, common.timeout))
            .await?;
        let (operations, dir, own) = (daemon.operations(), common.dir.clone(), net.clone());
        operations.on_status(move || {
            ready(status::checked(
                &dir,
                Some(&own),
                KeyGenerator::status(&dir),
            ))
        });
        let handles = (daemon.readiness(), operations.reload_requests());
        daemon
            .run(generator.serve(net, handles, &self.admit, defences))
            .await
    }
}

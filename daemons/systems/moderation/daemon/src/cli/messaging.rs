//! The commands of a publisher and subscriber.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use secbed_moderation_protocol::{Draft, Group, Id, MAX_MESSAGE_SIZE, Message, Refusal};
use secbed_runtime::shutdown_signal;

use super::Common;
use super::show::{self, say};
use crate::peer::Peer;
use crate::publisher::Outcome;
use crate::subscriber::{Follower, Start};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Get this identity's keys for the current epoch from its key generator
    Enrol,
    /// Send a message to a group's moderator
    Post {
        /// Such as /moderators/Government/safetyConfirmation
        group: Group,
        /// The message
        #[arg(required_unless_present = "file", conflicts_with = "file")]
        text: Option<OsString>,
        /// Send this file's bytes, or with `-` those of standard input
        #[arg(long)]
        file: Option<PathBuf>,
        /// Encrypt the message for this identity
        #[arg(long, value_name = "IDENTITY")]
        to: Option<Id>,
    },
    /// Print a group's messages as they are accepted, from where the last `follow` stopped
    Follow {
        /// The group's name, such as /moderators/Government/safetyConfirmation
        group: Group,
        #[command(flatten)]
        reading: Reading,
        /// Print JSON lines, with each message's exact bytes
        #[arg(long)]
        json: bool,
    },
    /// Become a member of a group
    Join {
        /// The group's name, such as /moderators/Government/safetyConfirmation
        group: Group,
        /// What `serve` answers when the moderator polls this member
        #[arg(long)]
        status: Option<OsString>,
    },
    /// End a membership
    Leave {
        /// The group's name, such as /moderators/Government/safetyConfirmation
        group: Group,
    },
    /// Have the moderator poll a member, and print the member's status
    Ask {
        /// The group's name, such as /moderators/Government/safetyConfirmation
        group: Group,
        /// The member's identity
        member: Id,
    },
    /// Send the messages of one group on to the moderator of another
    Pass {
        /// The group whose messages are read
        source: Group,
        /// The group to which they are posted
        destination: Group,
        #[command(flatten)]
        reading: Reading,
    },
}

#[derive(clap::Args)]
pub struct Reading {
    /// Forget the stored place and begin here. A first run begins with `new`
    #[arg(long)]
    from: Option<Start>,
    /// Stop after this many messages
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
}

impl Command {
    pub(super) async fn run(self, common: &Common) -> anyhow::Result<()> {
        let peer = common.peer().await?;
        let authority = peer.store().anchor()?.authority;
        let work = async {
            match self {
                Self::Enrol => common.within(&authority, peer.enrol()).await,
                Self::Post {
                    group,
                    text,
                    file,
                    to,
                } => {
                    let body = match file {
                        Some(path) => read(&path)?,
                        None => text.unwrap_or_default().into_vec(),
                    };
                    Draft::new(body.clone())?;
                    if to.is_some() {
                        common.catch_up(&peer).await?;
                    }
                    send(common, &peer, &group, async || {
                        peer.post(&group, body.clone().into(), to.as_ref()).await
                    })
                    .await
                }
                Self::Join { group, status } => {
                    let status = status.map(OsString::into_vec);
                    send(common, &peer, &group, async || {
                        peer.join(&group, status.as_deref()).await
                    })
                    .await
                }
                Self::Leave { group } => {
                    send(common, &peer, &group, async || peer.leave(&group).await).await
                }
                Self::Ask { group, member } => {
                    common.catch_up(&peer).await?;
                    let answer = common.within(&group, peer.ask(&group, &member)).await?;
                    let (message, _) =
                        answer.with_context(|| format!("no status of {member} in {group}"))?;
                    say(show::message(&message, peer.store().keyring.read(&message)))
                }
                Self::Follow {
                    group,
                    reading,
                    json,
                } => {
                    let format = if json { show::json } else { show::message };
                    let print = async |message: &Message| {
                        common
                            .within(&authority, peer.fetch_keys_for(message))
                            .await?;
                        say(format(message, peer.store().keyring.read(message)))
                    };
                    reading.each(common, &peer, &group, "follow", print).await
                }
                Self::Pass {
                    source,
                    destination,
                    reading,
                } => {
                    let pass = async |message: &Message| {
                        if !message.head().post().kind.is_message() {
                            return Ok(());
                        }
                        let outcome = peer.submit(&destination, message.packets());
                        let outcome = common.within(&destination, outcome).await?;
                        // These refusals may pass. Stopping here keeps the stored place before the
                        // message, so that the next run sends it again.
                        if let Outcome::Refused(
                            Refusal::Storage | Refusal::Full | Refusal::NoGroup,
                        ) = outcome
                        {
                            bail!("{destination}: {outcome}");
                        }
                        say(format!("{}: {outcome}", message.head().data().name()))
                    };
                    reading
                        .each(
                            common,
                            &peer,
                            &source,
                            &format!("pass to {destination}"),
                            pass,
                        )
                        .await
                }
            }
        };
        tokio::select! {
            outcome = work => outcome,
            outcome = peer.keep_current() => outcome,
        }
    }
}

impl Reading {
    async fn each(
        &self,
        common: &Common,
        peer: &Peer,
        group: &Group,
        purpose: &str,
        handle: impl AsyncFn(&Message) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let check = common.catch_up(peer).await?;
        let start = self.from.unwrap_or(Start::New);
        let follower = Follower::new(peer, group, purpose, start, self.from.is_some());
        let mut follower = common.within(group, follower).await?;
        follower.last_check = Some(check);
        tracing::info!(%group, "following");
        let reading = async {
            let mut left = self.count.unwrap_or(u64::MAX);
            loop {
                for message in follower.messages().await? {
                    handle(&message).await?;
                    follower.done_with(&message)?;
                    left -= u64::from(message.head().post().kind.is_message());
                    if left == 0 {
                        return Ok(());
                    }
                }
            }
        };
        tokio::select! {
            outcome = reading => outcome,
            outcome = shutdown_signal() => Ok(outcome?),
        }
    }
}

/// A command that was not running when an epoch began learns of it from the moderator's refusal.
async fn send(
    common: &Common,
    peer: &Peer,
    group: &Group,
    sending: impl AsyncFn() -> anyhow::Result<Outcome>,
) -> anyhow::Result<()> {
    common.enrolled(peer).await?;
    let epoch = peer.store().keyring.epoch();
    let mut outcome = common.within(group, sending()).await?;
    if outcome == Outcome::Refused(Refusal::Revoked) {
        let authority = peer.store().anchor()?.authority;
        common
            .within(&authority, peer.enrol())
            .await
            .context(Refusal::Revoked)?;
        if peer.store().keyring.epoch() != epoch {
            outcome = common.within(group, sending()).await?;
        }
    }
    match outcome {
        Outcome::Refused(_) => bail!("{group}: {outcome}"),
        _ => say(outcome.to_string()),
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (mut body, limit) = (Vec::new(), MAX_MESSAGE_SIZE as u64 + 1);
    match path == Path::new("-") {
        true => std::io::stdin().take(limit).read_to_end(&mut body),
        false => std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut body)),
    }
    .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(body)
}

//! A moderator's commands. They change the state that `serve` works from, and it notices at once.

use std::time::Duration;

use secbed_moderation_protocol::{Group, Id, Policy, Rating, Rules};

use super::Common;
use super::show::{self, say};
use crate::moderator::GroupState;
use crate::net::period;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Become the moderator of a group under this identity's name, or replace its rules
    Open {
        /// The group's name, such as /moderators/Government/safetyConfirmation
        group: Group,
        /// accept-all, members, allow-list or hold
        #[arg(long, default_value = "accept-all")]
        policy: Policy,
        /// Accept this identity's messages under every policy
        #[arg(long, value_name = "IDENTITY")]
        allow: Vec<Id>,
    },
    /// List the groups that this peer moderates, with their rules, members and ratings
    Groups,
    /// List the messages that wait for approval
    Held,
    /// Sign a held message and give it to the subscribers
    Approve {
        /// Its number in `held`
        number: u64,
    },
    /// Discard a held message
    Reject {
        /// Its number in `held`
        number: u64,
    },
    /// Stamp a rating on every message of a publisher that a group accepts from now on
    Rate {
        /// The group's name, such as /moderators/Government/safetyConfirmation
        group: Group,
        /// The publisher's identity
        publisher: Id,
        /// A whole number from 0 to 100
        #[arg(required_unless_present = "clear")]
        rating: Option<Rating>,
        /// Stamp no rating any more
        #[arg(long, conflicts_with = "rating")]
        clear: bool,
    },
    /// Hand a group to another peer, or renew that peer's warrant
    Delegate {
        /// The group's name, such as /moderators/Government/safetyConfirmation
        group: Group,
        /// A peer whose `serve` has --stand-in-for this identity
        to: Id,
        /// For how long the warrant holds
        #[arg(long, value_name = "TIME", default_value = "1d", value_parser = period)]
        lasts: Duration,
        /// Once the warrant ends, subscribers refuse its messages until you renew or recall it, so
        /// that the delegate cannot backdate any. Recall an earlier warrant first if it was not strict
        #[arg(long)]
        strict: bool,
    },
    /// Take a group back from its delegate. It needs the authority, and not the delegate's consent
    Recall {
        /// The group's name, such as /moderators/Government/safetyConfirmation
        group: Group,
        /// Give up the messages that the delegate accepted, since it is gone or not to be trusted
        #[arg(long)]
        discard: bool,
    },
}

impl Command {
    pub(super) async fn run(self, common: &Common) -> anyhow::Result<()> {
        match self {
            Self::Open {
                group,
                policy,
                allow: allowed,
            } => common
                .store()?
                .open_group(&group, &Rules { policy, allowed }),
            Self::Groups => {
                let store = common.store()?;
                let describe = |state: &GroupState| {
                    let packets = store.count_stored(&state.group, 0..state.next)?;
                    let (members, ratings) =
                        (store.members(&state.group)?, store.ratings(&state.group)?);
                    say(show::group(state, packets, &members, &ratings))
                };
                store.groups()?.iter().try_for_each(describe)
            }
            Self::Held => {
                let store = common.store()?;
                (store.held_ids()?.into_iter()).try_for_each(|id| say(show::held(&store.held(id)?)))
            }
            Self::Approve { number } => {
                say(format!("accepted as {}", common.store()?.approve(number)?))
            }
            Self::Reject { number } => common.store()?.reject(number),
            Self::Rate {
                group,
                publisher,
                rating,
                ..
            } => common.store()?.rate(&group, &publisher, rating),
            Self::Recall { group, discard } => {
                let peer = common.peer().await?;
                common.catch_up(&peer).await?;
                let kept = peer.recall(&group, discard, common.timeout).await?;
                say(format!("recalled, with {kept} of the delegate's packets"))
            }
            Self::Delegate {
                group,
                to,
                lasts,
                strict,
            } => {
                let peer = common.peer().await?;
                common.catch_up(&peer).await?;
                common.enrolled(&peer).await?;
                peer.delegate(&group, &to, lasts, strict, common.timeout)
                    .await
            }
        }
    }
}

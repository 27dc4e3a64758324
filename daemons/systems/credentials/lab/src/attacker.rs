//! The role `abc-attacker`: an enrolled holder that cheats.

use std::sync::Arc;

use anyhow::Context;
use secbed_credentials::clock;
use secbed_credentials_client::Client;
use secbed_credentials_crypto::{Credential, Error, PublicKey, Token};
use secbed_credentials_protocol::{Asked, Reason, Refusal, Showing};
use secbed_runtime::{Action, Daemon};
use serde::Deserialize;

use crate::holder::{Holder, verdict};
use crate::impersonation::impersonate;
use crate::linking;
use crate::transcripts::{self, Message, Seen};

#[derive(Deserialize)]
struct Target {
    to: String,
    count: usize,
}

/// A value that the attacker wants a verifier to believe.
#[derive(Deserialize)]
struct FalseClaim {
    #[serde(flatten)]
    target: Target,
    from: String,
    attribute: String,
    value: String,
}

#[derive(Deserialize)]
struct Intrusion {
    #[serde(flatten)]
    target: Target,
    from: String,
}

pub fn add_actions(daemon: Daemon, holder: &Arc<Holder>) -> Daemon {
    let daemon = holder.serve(daemon, "replay", replay);
    let daemon = holder.serve(daemon, "alter", alter);
    let daemon = holder.serve(daemon, "assert", assert);
    let daemon = holder.serve(daemon, "intrude", intrude);
    let daemon = holder.serve(daemon, "impersonate", impersonate);
    holder.serve(daemon, "link", |_, action| linking::link(action))
}

/// Sends a verifier's latest showings again: as they were, and under a fresh nonce.
async fn replay(holder: Arc<Holder>, action: Action<Target>) -> anyhow::Result<()> {
    let Target { to, count } = action.with;
    for entry in transcripts::fetch(&to).await?.into_iter().rev().take(count) {
        let Message::Showing(Seen { showing, .. }) = entry.message else {
            continue;
        };
        let (mut connection, asked) = holder.ask(&to).await?;
        action.samples.record_flag(
            "accepted",
            verdict(&mut connection, &showing).await?.is_some(),
        );
        let renewed = Showing {
            nonce: asked.challenge.nonce,
            ..showing
        };
        action.samples.record_flag(
            "renewed",
            verdict(&mut connection, &renewed).await?.is_some(),
        );
    }
    Ok(())
}

/// Changes a value of a genuine credential, in turn before and after making the proof.
async fn alter(holder: Arc<Holder>, action: Action<FalseClaim>) -> anyhow::Result<()> {
    let claim = action.with;
    let (key, genuine) = held(&holder, &claim.from).await?;
    let name = claim.name(&key)?;
    for attempt in 0..claim.target.count {
        let (mut credential, early) = (genuine.clone(), attempt % 2 == 0);
        if early {
            credential
                .attributes
                .insert(name.clone(), claim.value.clone());
        }
        let (mut connection, asked) = holder.ask(&claim.target.to).await?;
        let mut showing = present(&key, &mut credential, &asked, &connection)?;
        let claimed = showing.presentation.disclosed.get_mut(&name);
        claimed
            .with_context(|| format!("{} does not ask for {name}", claim.target.to))?
            .clone_from(&claim.value);
        action.samples.record_flag(
            "accepted",
            verdict(&mut connection, &showing).await?.is_some(),
        );
    }
    Ok(())
}

/// Changes a value in the issuer's offer before taking it up, and shows whatever comes of it.
async fn assert(holder: Arc<Holder>, action: Action<FalseClaim>) -> anyhow::Result<()> {
    let (claim, identity) = (action.with, holder.wallet.lock().await.identity.clone());
    let key = holder.key_of(&claim.from)?;
    for _ in 0..claim.target.count {
        let mut issuer = holder.connect(&claim.from).await?;
        let (invitation, mut offer) = issuer
            .open(&identity, key.period_at(clock::now()), 1)
            .await?;
        offer
            .attributes
            .insert(claim.name(&key)?, claim.value.clone());
        let credential = match issuer.close(&identity, &invitation, &offer).await {
            Err(error)
                if matches!(
                    error.downcast_ref(),
                    Some(Error::Rejected(_) | Error::Library(_))
                ) =>
            {
                None
            }
            outcome => Some(outcome?),
        };
        action.samples.record_flag("signed", credential.is_some());
        let mut accepted = false;
        if let Some(mut credential) = credential {
            let (mut connection, asked) = holder.ask(&claim.target.to).await?;
            let showing = present(&key, &mut credential, &asked, &connection)?;
            accepted = verdict(&mut connection, &showing).await?.is_some();
        }
        action.samples.record_flag("accepted", accepted);
    }
    Ok(())
}

/// Shows a credential that a wallet would hold back: it ignores the period and which issuer the
/// verifier trusts, and proves against the accumulator as it was before anyone was revoked.
async fn intrude(holder: Arc<Holder>, action: Action<Intrusion>) -> anyhow::Result<()> {
    let Intrusion { target, from } = action.with;
    let (key, mut credential) = held(&holder, &from).await?;
    for _ in 0..target.count {
        let (mut connection, mut asked) = match holder.ask(&target.to).await {
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|it: &Refusal| it.reason == Reason::StaleList) =>
            {
                action.samples.record_flag("accepted", false);
                continue;
            }
            outcome => outcome?,
        };
        asked.challenge.revocations = None;
        let showing = present(&key, &mut credential, &asked, &connection)?;
        action.samples.record_flag(
            "accepted",
            verdict(&mut connection, &showing).await?.is_some(),
        );
    }
    Ok(())
}

async fn held(holder: &Holder, issuer: &str) -> anyhow::Result<(PublicKey, Credential)> {
    let key = holder.key_of(issuer)?;
    let credential = holder
        .wallet
        .lock()
        .await
        .entry((&key).into())?
        .stored
        .last()
        .clone();
    Ok((key, credential))
}

pub fn present(
    key: &PublicKey,
    credential: &mut Credential,
    asked: &Asked,
    verifier: &Client,
) -> anyhow::Result<Showing> {
    let (challenge, context) = (&asked.challenge, verifier.peer_key()?.0);
    // A wallet holds back a proof that it knows is invalid. An attacker sends it anyway.
    let presentation =
        key.present_with(credential, challenge, &context, Token::Reuse, |_| Ok(()))?;
    Ok(Showing {
        nonce: asked.challenge.nonce.clone(),
        presentation,
    })
}

impl FalseClaim {
    fn name(&self, key: &PublicKey) -> anyhow::Result<String> {
        let schema = key.schema();
        Ok(schema.attributes()[schema.index(&self.attribute)?]
            .name
            .clone())
    }
}

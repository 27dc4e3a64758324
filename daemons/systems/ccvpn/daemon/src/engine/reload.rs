//! Putting new settings in the place of the old, while packets flow.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use secbed_faces::Endpoint;
use secbed_runtime::lock;

use super::Shared;
use crate::Settings;

/// For how long the operator's command waits until every worker has the new settings.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);

/// All that can fail comes before the first change.
pub async fn run(
    shared: Arc<Shared>,
    load: Arc<impl Fn() -> anyhow::Result<Settings> + Send + Sync + 'static>,
) -> anyhow::Result<()> {
    let new = Arc::new(tokio::task::spawn_blocking(move || load()).await??);
    let old = shared.settings();
    check_fixed(&old, &new)?;
    if let Some(((old, new), responder)) =
        (old.service.as_ref().zip(new.service.as_ref())).zip(shared.responder.as_ref())
    {
        let terms = old.terms.as_ref().zip(new.terms.as_ref());
        let terms_hold = terms.is_some_and(|(old, new)| new.take_over(old));
        // First, so that no claim which the responder keeps is judged by the old terms.
        (shared.verifier.iter()).for_each(|it| it.replace(new.verifier.clone()));
        responder.reconfigure(new.keys.clone(), &new.policy, terms_hold);
    }
    *lock(&shared.settings) = new.clone();
    let deadline = Instant::now() + PATIENCE;
    for report in &shared.reports {
        let is_done = || {
            lock(report)
                .as_ref()
                .is_some_and(|it| Arc::ptr_eq(&it.settings, &new))
        };
        while !is_done() && Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
        }
    }
    Ok(())
}

fn check_fixed(old: &Settings, new: &Settings) -> anyhow::Result<()> {
    let same =
        |a: &[Endpoint], b: &[Endpoint]| a.len() == b.len() && a.iter().all(|it| b.contains(it));
    let fixed = [
        ("`protocol`", old.protocol == new.protocol),
        ("`workers`", old.workers == new.workers),
        ("`inside.listen`", same(&old.inside, &new.inside)),
        (
            "whether there is a [serve]",
            old.service.is_some() == new.service.is_some(),
        ),
        ("`serve.listen`", same(&old.outside, &new.outside)),
    ];
    for (name, is_same) in fixed {
        ensure!(
            is_same,
            "{name} cannot change while the gateway runs; undo that, or restart it"
        );
    }
    Ok(())
}

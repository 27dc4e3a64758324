//! Putting new settings in the place of the old, while packets flow.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use secbed_faces::Endpoint;
use secbed_runtime::{PartlyApplied, lock};

use super::Shared;
use super::status::Report;
use crate::Settings;

/// For how long the operator's command waits until every worker has the new settings.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);

/// All that can be refused comes before the first change.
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
        let (old_terms, new_terms) = (old.terms.as_deref(), new.terms.as_deref());
        lock(&shared.lists).hand_over(old_terms, new_terms);
        let terms_hold = (old_terms.zip(new_terms)).is_some_and(|(old, new)| new.follow_from(old));
        // First, so that no claim which the responder keeps is judged by the old terms.
        (shared.verifier.iter()).for_each(|it| it.replace(new.verifier.clone()));
        responder.reconfigure(new.keys.clone(), &new.policy, terms_hold);
    }
    let deadline = Instant::now() + PATIENCE;
    if lagging(&shared).is_none() {
        *lock(&shared.due) = deadline;
    }
    *lock(&shared.settings) = new;
    while let Some(lag) = lagging(&shared) {
        ensure!(Instant::now() < deadline, lag);
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

/// The problem, while a worker is late in taking the settings.
pub fn overdue(shared: &Shared) -> Option<PartlyApplied> {
    lagging(shared).filter(|_| Instant::now() >= *lock(&shared.due))
}

fn lagging(shared: &Shared) -> Option<PartlyApplied> {
    let (settings, all) = (shared.settings(), shared.reports.len());
    let is_current = |it: &Report| Arc::ptr_eq(&it.settings, &settings);
    let reports = shared.reports.iter();
    let late = reports
        .filter(|it| !lock(it).as_ref().is_some_and(is_current))
        .count();
    (late > 0).then(|| {
        PartlyApplied(format!(
            "{late} of {all} workers still use the old tunnels and routes, and go on trying; \
             the last errors say why, or else restart the gateway"
        ))
    })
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Instant;

    use secbed_runtime::{PartlyApplied, lock};

    use super::{Report, Shared, run};
    use crate::engine::status;
    use crate::{Settings, keys};

    const CONFIG: &str = r#"
        version = 1
        private_key = "key"
        [serve]
        name = "/far"
        listen = ["udp://127.0.0.1:0"]
        routes = { "/office" = "udp://127.0.0.1:1" }
        allow_anyone = true
    "#;

    /// No worker runs, so the test writes its reports.
    #[tokio::test]
    async fn a_worker_that_keeps_the_old_settings_fails_the_reload_and_health() -> anyhow::Result<()>
    {
        let folder = tempfile::tempdir()?;
        keys::create_private(&folder.path().join("key"))?;
        let load = move || Settings::new(toml::from_str(CONFIG)?, folder.path());
        let shared = Arc::new(Shared::new(load()?));
        let catch_up = || {
            *lock(&shared.reports[0]) = Some(Report {
                at: Instant::now(),
                settings: shared.settings(),
                tunnels: Vec::new(),
                registered: Vec::new(),
                unreachable: Vec::new(),
            });
        };
        let problems = || status::of(&shared).to_json()["problems"].to_string();
        catch_up();
        let error = run(shared.clone(), Arc::new(load)).await.unwrap_err();
        assert!(error.is::<PartlyApplied>());
        assert!(problems().contains("only partly applied: 1 of 1 workers"));
        catch_up();
        assert_eq!(problems(), "[]");
        Ok(())
    }
}

//! Carries packets between the router and the forwarder.

use std::path::PathBuf;
use std::time::Instant;

use prometheus::{IntCounterVec, IntGauge, register_int_counter_vec, register_int_gauge};
use secbed_ndn::mgmt::ControlParameters;
use secbed_ndn::{Data, Interest, LinkFields, Name, component_type};
use secbed_ndn_client::Client;
use secbed_ndn_routing::{Refused, Router};
use secbed_runtime::inspect::Fate;
use secbed_runtime::{Operations, Readiness};
use tokio::task::JoinSet;
use tracing::info;

use crate::tables::Tables;
use crate::{identity, status, verdicts};

pub struct Exchange<'a> {
    router: Router,
    client: Client,
    tables: &'a Tables<'a>,
    readiness: Readiness,
    pending: JoinSet<Option<Data>>,
    up: Vec<bool>,
    neighbours: IntGauge,
    routers: IntGauge,
    sent: IntCounterVec,
    refused: IntCounterVec,
}

impl<'a> Exchange<'a> {
    pub fn new(
        router: Router,
        client: Client,
        tables: &'a Tables<'a>,
        readiness: Readiness,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            router,
            client,
            tables,
            readiness,
            pending: JoinSet::new(),
            up: vec![false; tables.links.len()],
            neighbours: register_int_gauge!("dv_neighbours", "Neighbours that are up")?,
            routers: register_int_gauge!("dv_routers", "Other routers within reach")?,
            sent: register_int_counter_vec!("dv_interests_total", "Interests sent", &["kind"])?,
            refused: register_int_counter_vec!("dv_refused_total", "Packets refused", &["reason"])?,
        })
    }

    pub async fn run(mut self, operations: &Operations, cards: &[PathBuf]) -> anyhow::Result<()> {
        let mut registration = self.client.register(self.router.scope()).await?;
        self.tables.prepared().await;
        let (mut questions, mut reloads) =
            (operations.status_requests(), operations.reload_requests());
        loop {
            let now = Instant::now();
            if self.router.poll_timeout() <= now {
                self.router.handle_timeout(now);
            }
            self.drain().await;
            if self.tables.is_current() && self.router.is_settled(now) {
                self.readiness.set();
            }
            tokio::select! {
                (interest, fields) = registration.next_with_fields() => self.interest(&interest, &fields).await,
                Some(answer) = self.pending.join_next() => answer?.into_iter().for_each(|it| self.data(&it)),
                Some(answer) = questions.recv() => drop(answer.send(status::report(&self.router, self.tables, &self.client))),
                Some(answer) = reloads.recv() => drop(answer.send(self.trust(cards))),
                () = tokio::time::sleep_until(self.router.poll_timeout().into()) => {}
            }
        }
    }

    fn trust(&mut self, cards: &[PathBuf]) -> anyhow::Result<()> {
        Ok((self.router).trust(identity::read_cards(cards)?, Instant::now())?)
    }

    async fn interest(&mut self, interest: &Interest, fields: &LinkFields) {
        let from = fields
            .incoming_face_id
            .and_then(|face| self.tables.neighbour_on(face));
        let outcome = self.router.handle_interest(from, interest, Instant::now());
        if !is_fetch(&interest.name) || outcome.is_err() {
            let (link, verdict) = (
                from.map(|id| &self.tables.links[id]),
                outcome.as_ref().map(drop),
            );
            verdicts::report(
                verdicts::SYNC,
                &interest.name,
                link,
                verdict.map_err(|it| *it),
            );
        }
        match outcome {
            // The neighbour asks again if this is lost.
            Ok(Some(data)) => drop(self.client.put_uncached(&data).await),
            Ok(None) => {}
            Err(refusal) => self.count(refusal),
        }
    }

    fn data(&mut self, data: &Data) {
        let verdict = self.router.handle_data(data, Instant::now());
        verdicts::report(verdicts::DATA, data.name(), None, verdict);
        let Err(refusal) = verdict else {
            return;
        };
        self.count(refusal);
        // Otherwise the forwarder's cache would answer every retry with the same false packet.
        let (client, cached) = (
            self.client.clone(),
            ControlParameters::named(data.name().clone()),
        );
        self.pending.spawn(async move {
            drop(client.command("cs", "erase", &cached).await);
            None
        });
    }

    fn count(&self, refusal: Refused) {
        self.refused.with_label_values(&[refusal.to_string()]).inc();
    }

    async fn drain(&mut self) {
        while let Some(transmit) = self.router.poll_transmit() {
            let Some(face) = self.tables.face_of(transmit.to) else {
                continue;
            };
            let fields = LinkFields {
                next_hop_face_id: Some(face),
                ..LinkFields::default()
            };
            let (client, interest) = (self.client.clone(), transmit.interest);
            if transmit.is_answered {
                self.sent.with_label_values(&["fetch"]).inc();
                let fetch =
                    async move { Some(client.express_with(&interest, fields).await.ok()?.0) };
                self.pending.spawn(fetch);
            } else if client.send_interest(&interest, fields).await.is_ok() {
                self.sent.with_label_values(&["sync"]).inc();
                let link = self.tables.links.get(transmit.to);
                verdicts::show(Fate::Sent, verdicts::SYNC, &interest.name, link, "signed");
            }
        }
        if let Some(routes) = self.router.poll_routes() {
            self.tables.want(routes.clone());
        }
        for (id, was_up) in self.up.iter_mut().enumerate() {
            if std::mem::replace(was_up, self.router.is_up(id)) != *was_up {
                let name = &self.tables.links[id].neighbour.name;
                info!(
                    "the neighbour {name} is {}",
                    if *was_up { "up" } else { "down" }
                );
            }
        }
        self.neighbours
            .set(self.up.iter().filter(|&&it| it).count() as i64);
        self.routers.set(self.router.reachable() as i64);
    }
}

fn is_fetch(name: &Name) -> bool {
    (name.last()).is_some_and(|it| it.number(component_type::SEGMENT).is_some())
}

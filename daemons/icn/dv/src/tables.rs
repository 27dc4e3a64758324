//! Keeps a face to each neighbour, and the router's routes, in the forwarder.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::Context;
use prometheus::{IntCounter, register_int_counter};
use secbed_faces::Endpoint;
use secbed_ndn::Name;
use secbed_ndn::mgmt::{self, ControlParameters};
use secbed_ndn::tlv::{self, types::NAME};
use secbed_ndn_client::{Client, Error};
use secbed_ndn_routing::{NeighbourId, Routes};
use secbed_runtime::complain;
use tokio::sync::Notify;

use crate::options::Link;

/// ndn-dv's routes have this origin too.
const ORIGIN: u64 = mgmt::ORIGIN_NLSR;
/// A Route in a RibEntry.
const ROUTE: u32 = 129;
const NO_SUCH_FACE: u64 = 410;
const CHECK_INTERVAL: Duration = Duration::from_millis(500);
const FIRST_LOOKUPS: Duration = Duration::from_secs(2);

static CHANGES: LazyLock<IntCounter> = LazyLock::new(|| {
    register_int_counter!("dv_route_changes_total", "Routes added, changed or removed")
        .expect("it is registered once")
});

/// The cost of each prefix on each face.
type Installed = BTreeMap<(Name, u64), u64>;

pub struct Tables<'a> {
    pub links: &'a [Link],
    client: Client,
    faces: RefCell<Vec<Option<(Endpoint, u64)>>>,
    wanted: RefCell<Routes>,
    is_current: Cell<bool>,
    /// Why the forwarder has not taken the routes, until it does.
    failure: RefCell<Option<String>>,
    changed: Notify,
    prepared: Notify,
}

impl<'a> Tables<'a> {
    pub fn new(client: Client, links: &'a [Link]) -> Self {
        Self {
            links,
            client,
            faces: RefCell::new(vec![None; links.len()]),
            wanted: RefCell::default(),
            is_current: Cell::new(false),
            failure: RefCell::default(),
            changed: Notify::new(),
            prepared: Notify::new(),
        }
    }

    pub fn face_of(&self, neighbour: NeighbourId) -> Option<u64> {
        self.faces.borrow()[neighbour].as_ref().map(|it| it.1)
    }

    pub fn neighbour_on(&self, face: u64) -> Option<NeighbourId> {
        (0..self.links.len()).find(|&it| self.face_of(it) == Some(face))
    }

    pub fn want(&self, routes: Routes) {
        self.wanted.replace(routes);
        self.is_current.set(false);
        self.changed.notify_one();
    }

    /// Whether the forwarder has been given every route that is wanted.
    pub fn is_current(&self) -> bool {
        self.is_current.get()
    }

    pub fn failure(&self) -> Option<String> {
        self.failure.borrow().clone()
    }

    /// Waits until packets can be sent for the first time.
    pub async fn prepared(&self) {
        self.prepared.notified().await;
    }

    /// Starts afresh when the forwarder has restarted, or a command has failed.
    pub async fn maintain(&self) -> Infallible {
        loop {
            tokio::select! {
                biased;
                () = self.client.disconnected() => {}
                Err(error) = self.follow() => {
                    let failure = format!("the forwarder does not take the routes: {error:#}");
                    complain("forwarder_command", format_args!("{failure}"));
                    self.failure.replace(Some(failure));
                }
            }
            self.faces.borrow_mut().fill(None);
            self.is_current.set(false);
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
    }

    async fn follow(&self) -> anyhow::Result<Infallible> {
        let local_fields = ControlParameters {
            flags: Some(mgmt::FACE_LOCAL_FIELDS),
            mask: Some(mgmt::FACE_LOCAL_FIELDS),
            ..ControlParameters::default()
        };
        let enabled = self.client.command("faces", "update", &local_fields).await;
        enabled.context("cannot turn on the forwarder's local fields")?;
        // An earlier run may have left routes that no longer hold.
        let mut installed = own_routes(&self.client.dataset("rib", "list").await?)?;
        self.open_faces(Instant::now() + FIRST_LOOKUPS).await;
        self.prepared.notify_one();
        let mut is_stale = true;
        loop {
            if self.open_faces(Instant::now()).await || is_stale {
                let wanted = self.wanted.borrow().clone();
                self.install(&wanted, &mut installed).await?;
                self.failure.take();
                self.is_current.set(wanted == *self.wanted.borrow());
            }
            is_stale = tokio::time::timeout(CHECK_INTERVAL, self.changed.notified())
                .await
                .is_ok();
        }
    }

    /// Follows each neighbour's address, and says whether any face is new.
    async fn open_faces(&self, deadline: Instant) -> bool {
        let mut is_new = false;
        for (id, link) in self.links.iter().enumerate() {
            let has_moved = |at: &Endpoint| {
                self.faces.borrow()[id]
                    .as_ref()
                    .is_none_or(|it| it.0 != *at)
            };
            let Some(at) = link.peer.locate(deadline).filter(has_moved) else {
                continue;
            };
            match self.client.open_face(&at.address.to_string()).await {
                Ok(face) => (self.faces.borrow_mut()[id], is_new) = (Some((at, face)), true),
                Err(error) => complain(
                    "no_face",
                    format_args!(
                        "cannot make a face to {}: {error}. Check its --neighbour",
                        link.neighbour.name
                    ),
                ),
            }
        }
        is_new
    }

    /// New routes go in before old ones go out, so that a prefix is never left without any.
    async fn install(&self, routes: &Routes, installed: &mut Installed) -> Result<(), Error> {
        let on_face = |((prefix, via), cost): (&(Name, NeighbourId), &u64)| {
            Some(((prefix.clone(), self.face_of(*via)?), *cost))
        };
        let wanted: Installed = routes.iter().filter_map(on_face).collect();
        for (route, cost) in wanted.iter().filter(|it| installed.get(it.0) != Some(it.1)) {
            self.change("register", route, Some(*cost)).await?;
        }
        for route in installed.keys().filter(|it| !wanted.contains_key(it)) {
            self.change("unregister", route, None).await?;
        }
        *installed = wanted;
        Ok(())
    }

    async fn change(
        &self,
        verb: &str,
        (prefix, face): &(Name, u64),
        cost: Option<u64>,
    ) -> Result<(), Error> {
        let route = ControlParameters {
            face_id: Some(*face),
            origin: Some(ORIGIN),
            cost,
            ..ControlParameters::named(prefix.clone())
        };
        match self.client.command("rib", verb, &route).await {
            Ok(_) => CHANGES.inc(),
            // One route that the forwarder has no room for must not hold up the others.
            Err(Error::Refused(response)) if response.code != NO_SUCH_FACE => {
                let (code, text) = (response.code, &response.text);
                complain(
                    "route_refused",
                    format_args!("cannot {verb} {prefix}: {code} {text}"),
                );
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// The routes of our origin in the dataset `rib/list`.
fn own_routes(dataset: &[u8]) -> anyhow::Result<Installed> {
    let mut found = Installed::new();
    for entry in tlv::elements(dataset) {
        let fields = Vec::from_iter(entry?.children().flatten());
        let prefix = fields
            .iter()
            .find(|it| it.typ == NAME)
            .context("a RIB entry has no name")?;
        for route in fields.iter().filter(|it| it.typ == ROUTE) {
            let number = |typ| {
                route
                    .children()
                    .flatten()
                    .find(|it| it.typ == typ)?
                    .number()
                    .ok()
            };
            if let [Some(ORIGIN), Some(face), Some(cost)] =
                [mgmt::types::ORIGIN, mgmt::types::FACE_ID, mgmt::types::COST].map(number)
            {
                found.insert((Name::decode(prefix.wire)?, face), cost);
            }
        }
    }
    Ok(found)
}

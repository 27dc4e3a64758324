//! One router's state, and what packets and time do to it.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use ed25519_dalek::VerifyingKey;
use secbed_ndn::{Data, Interest, Name, UnsignedData};

use crate::config::is_routable;
use crate::fetch::{self, Fetched, Fetches, Subject, Target};
use crate::rib::{self, Rib};
use crate::wire::{self, Advertisement, Version};
use crate::{BadConfig, Config, Keys, MAX_PREFIXES, NeighbourId, Refused, Routes, Transmit, names};

/// Changes that come within this time make one advertisement. While they keep coming it doubles,
/// up to half an interval, or a large network that starts would spend its time on stale ones.
const HOLD: Duration = Duration::from_millis(50);
/// A neighbour asks for an advertisement a round trip after it was made, when there may be newer ones.
const KEPT_ADVERTISEMENTS: usize = 32;
const SYNC_LIFETIME: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(1);

/// A router.
///
/// Give it the Interests under [`Router::scope`] and the Data that its own bring, and call
/// [`Router::handle_timeout`] when the time from [`Router::poll_timeout`] has come. After each of
/// these, empty [`Router::poll_transmit`] and [`Router::poll_routes`].
pub struct Router {
    config: Config,
    keys: Keys,
    neighbours: Vec<Adjacency>,
    prefix_lists: BTreeMap<Name, PrefixList>,
    advertisement: Advertisement,
    version: Version,
    /// The segments of every object that neighbours may ask for, by its name.
    served: BTreeMap<Name, Vec<Data>>,
    fetches: Fetches,
    transmits: VecDeque<Transmit>,
    routes: Routes,
    has_new_routes: bool,
    /// Since when each router's newer prefix list has been asked for.
    wanted_since: BTreeMap<Name, Instant>,
    started: Instant,
    /// The last Sync Interest's number: its microseconds since the start, so that an echo shows its age.
    sync_number: u64,
    sync_at: Instant,
    update_at: Option<Instant>,
    hold: Duration,
    changed_at: Instant,
}

#[derive(Default)]
struct Adjacency {
    /// When its last fresh Sync Interest came, while it is alive.
    heard: Option<Instant>,
    /// Its newest Sync Interest. This outlasts the neighbour's death, to refuse replays.
    stamp: Version,
    offered: Version,
    held: Option<(Version, Advertisement)>,
    /// Since when the offered advertisement has been asked for in vain.
    behind_since: Option<Instant>,
}

struct PrefixList {
    boot: u64,
    prefixes: Vec<(Name, u64)>,
}

impl Router {
    /// A router that knows only itself. Its first timeout is due at once.
    pub fn new(config: Config, mut keys: Keys, now: Instant) -> Result<Self, BadConfig> {
        keys.trusted.remove(&config.name);
        config.check(keys.trusted.keys())?;
        let list = names::prefix_list(&config.network(), &config.name, config.boot);
        let content = wire::encode_prefixes(&config.name, &config.prefixes);
        Ok(Self {
            neighbours: Vec::from_iter(config.neighbours.iter().map(|_| Adjacency::default())),
            prefix_lists: BTreeMap::new(),
            advertisement: Advertisement::new(),
            version: Version {
                boot: config.boot,
                sequence: 0,
            },
            served: BTreeMap::from([(list.clone(), fetch::segments(&list, &content, &keys))]),
            fetches: Fetches::new(
                (config.interval / 2).min(LONGEST_RETRY),
                config.dead_interval,
            ),
            transmits: VecDeque::new(),
            routes: Routes::new(),
            has_new_routes: false,
            wanted_since: BTreeMap::new(),
            started: now,
            sync_number: 0,
            sync_at: now,
            update_at: Some(now),
            hold: HOLD,
            changed_at: now,
            config,
            keys,
        })
    }

    /// The prefix to register.
    pub fn scope(&self) -> Name {
        names::scope(&self.config.network())
    }

    /// The routers that it trusts.
    pub fn trusted(&self) -> &BTreeMap<Name, VerifyingKey> {
        &self.keys.trusted
    }

    /// Trusts these routers from now on, and forgets what any other key has signed.
    pub fn trust(
        &mut self,
        mut trusted: BTreeMap<Name, VerifyingKey>,
        now: Instant,
    ) -> Result<(), BadConfig> {
        trusted.remove(&self.config.name);
        self.config.check(trusted.keys())?;
        let old = std::mem::replace(&mut self.keys.trusted, trusted);
        let is_kept = |name: &Name| old.get(name) == self.keys.trusted.get(name);
        for (router, list) in self.prefix_lists.extract_if(.., |name, _| !is_kept(name)) {
            (self.served).remove(&names::prefix_list(
                &self.config.network(),
                &router,
                list.boot,
            ));
        }
        for (neighbour, config) in self.neighbours.iter_mut().zip(&self.config.neighbours) {
            if !is_kept(&config.name) {
                *neighbour = Adjacency::default();
            } else if let Some((version, advertisement)) = &mut neighbour.held {
                // It lacks the routers that were not trusted when it came, so it is fetched again.
                *version = Version::default();
                advertisement.retain(|router, _| self.keys.trusted.contains_key(router));
            }
        }
        self.fetches.retain(|_| false);
        for id in 0..self.neighbours.len() {
            if self.neighbours[id].heard.is_some() {
                self.catch_up(id, now);
            }
        }
        (self.update_at, self.sync_at) = (Some(now), now);
        Ok(())
    }

    /// The routes as [`Router::poll_routes`] last gave them.
    pub fn routes(&self) -> &Routes {
        &self.routes
    }

    /// Whether a neighbour is heard, and answers.
    pub fn is_up(&self, neighbour: NeighbourId) -> bool {
        self.neighbours[neighbour].held.is_some()
    }

    /// How many other routers it has a path to.
    pub fn reachable(&self) -> usize {
        self.advertisement.len().saturating_sub(1)
    }

    /// Whether it has the prefixes of every trusted router and all has been quiet for a moment.
    /// If some router stays out of reach, it takes a quiet dead interval.
    pub fn is_settled(&self, now: Instant) -> bool {
        let quiet = match self.advertisement.len() > self.keys.trusted.len() {
            true => self.config.interval.min(LONGEST_RETRY),
            false => self.config.dead_interval,
        };
        now >= self.changed_at + quiet
    }

    /// Takes an Interest that came on the face of `from`, or on another, and may give its answer.
    pub fn handle_interest(
        &mut self,
        from: Option<NeighbourId>,
        interest: &Interest,
        now: Instant,
    ) -> Result<Option<Data>, Refused> {
        if let Some((object, index)) = fetch::split_segment(&interest.name) {
            return Ok(self
                .served
                .get(&object)
                .and_then(|it| it.get(index))
                .cloned());
        }
        let data = Data::decode(interest.parameters().ok_or(Refused::Malformed)?)?;
        self.handle_sync(from.ok_or(Refused::Face)?, &data, now)?;
        Ok(None)
    }

    /// Takes the answer to a [`Transmit`].
    pub fn handle_data(&mut self, data: &Data, now: Instant) -> Result<(), Refused> {
        let Some(fetched) =
            (self.fetches).handle_data(data, &self.keys, now, &mut self.transmits)?
        else {
            return Ok(());
        };
        match fetched.subject {
            Subject::Advertisement(neighbour) => {
                self.take_advertisement(neighbour, &fetched, now)?
            }
            Subject::PrefixList(_) => self.take_prefix_list(fetched)?,
        }
        if now >= self.changed_at + self.config.interval {
            self.hold = HOLD;
        }
        self.update_at.get_or_insert(now + self.hold);
        Ok(())
    }

    /// When [`Router::handle_timeout`] next has something to do.
    pub fn poll_timeout(&self) -> Instant {
        let silences = self
            .neighbours
            .iter()
            .flat_map(|it| [it.heard, it.behind_since]);
        let deaths = silences
            .flatten()
            .map(|since| since + self.config.dead_interval);
        let others = self
            .update_at
            .into_iter()
            .chain(self.fetches.poll_timeout());
        deaths.chain(others).fold(self.sync_at, Instant::min)
    }

    /// Gives up silent neighbours, works out the routes, and sends what is due.
    pub fn handle_timeout(&mut self, now: Instant) {
        // While this router was kept from running it could hear nothing, which is no neighbour's fault.
        let late = now.saturating_duration_since(self.poll_timeout());
        for neighbour in self
            .neighbours
            .iter_mut()
            .filter(|_| late > self.config.interval)
        {
            for since in [&mut neighbour.heard, &mut neighbour.behind_since]
                .into_iter()
                .flatten()
            {
                *since = now.min(*since + late);
            }
        }
        let is_over =
            |since: Option<Instant>| since.is_some_and(|it| now >= it + self.config.dead_interval);
        for (id, neighbour) in self.neighbours.iter_mut().enumerate() {
            // One that is heard and does not answer is behind a link that works only one way.
            if is_over(neighbour.heard) || is_over(neighbour.behind_since) {
                *neighbour = Adjacency {
                    stamp: neighbour.stamp,
                    ..Adjacency::default()
                };
                self.fetches.retain(|it| *it != Subject::Advertisement(id));
                self.update_at = Some(now);
            }
        }
        let is_stuck =
            self.sync_at <= now && self.wanted_since.values().any(|it| is_over(Some(*it)));
        if self.update_at.take_if(|at| *at <= now).is_some() || is_stuck {
            self.update(now);
        }
        if self.sync_at <= now {
            self.sync_at = now + self.config.interval;
            self.sync(0..self.neighbours.len(), now);
        }
        self.fetches.handle_timeout(now, &mut self.transmits);
    }

    /// The next Interest to send.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        self.transmits.pop_front()
    }

    /// All the routes, if any has changed since the last call.
    pub fn poll_routes(&mut self) -> Option<&Routes> {
        std::mem::take(&mut self.has_new_routes).then_some(&self.routes)
    }

    fn handle_sync(&mut self, from: NeighbourId, data: &Data, now: Instant) -> Result<(), Refused> {
        let name = &self.config.neighbours[from].name;
        if *data.name() != names::sync_data(name) {
            return Err(Refused::Face);
        }
        self.keys.verify(data, name)?;
        let [(_, offered), (recipient, echo)] = wire::decode_state(data.content())?;
        if recipient != self.config.name {
            return Err(Refused::Face);
        }
        let stamp = Version {
            boot: offered.boot,
            sequence: data.signature_info().sequence.ok_or(Refused::Malformed)?,
        };
        // One that was held back on the link echoes an old Sync Interest of this router's.
        let age = Duration::from_micros(self.uptime(now).saturating_sub(echo.sequence));
        let is_fresh = echo.boot == self.config.boot && age < 2 * self.config.dead_interval;
        let neighbour = &mut self.neighbours[from];
        if stamp <= neighbour.stamp {
            return Err(Refused::Replay);
        }
        let is_new = is_fresh && neighbour.heard.is_none() || neighbour.stamp.boot != stamp.boot;
        neighbour.stamp = stamp;
        if is_fresh {
            (neighbour.offered, neighbour.heard) = (offered, Some(now));
            self.catch_up(from, now);
        }
        if is_new {
            // It need not wait an interval to learn of this router.
            self.sync(from..from + 1, now);
        }
        Ok(())
    }

    fn uptime(&self, now: Instant) -> u64 {
        now.saturating_duration_since(self.started).as_micros() as u64
    }

    fn catch_up(&mut self, id: NeighbourId, now: Instant) {
        let neighbour = &mut self.neighbours[id];
        if (neighbour.held.as_ref()).is_some_and(|(version, _)| *version >= neighbour.offered) {
            return;
        }
        neighbour.behind_since.get_or_insert(now);
        let signer = self.config.neighbours[id].name.clone();
        let target = Target {
            name: names::advertisement(&signer, neighbour.offered),
            version: neighbour.offered,
            signer,
            from: id,
        };
        (self.fetches).want(Subject::Advertisement(id), target, now, &mut self.transmits);
    }

    fn take_advertisement(
        &mut self,
        from: NeighbourId,
        fetched: &Fetched,
        now: Instant,
    ) -> Result<(), Refused> {
        let mut advertisement = wire::decode_advertisement(&fetched.content())?;
        advertisement.retain(|destination, _| self.keys.trusted.contains_key(destination));
        self.neighbours[from].held = Some((fetched.target.version, advertisement));
        self.neighbours[from].behind_since = None;
        self.catch_up(from, now);
        Ok(())
    }

    fn take_prefix_list(&mut self, fetched: Fetched) -> Result<(), Refused> {
        let prefixes = wire::decode_prefixes(&fetched.content())?;
        if prefixes.len() > MAX_PREFIXES || !prefixes.iter().all(|(it, _)| is_routable(it)) {
            return Err(Refused::Malformed);
        }
        let Target {
            name,
            version,
            signer,
            ..
        } = fetched.target;
        let list = PrefixList {
            boot: version.boot,
            prefixes,
        };
        if let Some(old) = self.prefix_lists.insert(signer.clone(), list) {
            (self.served).remove(&names::prefix_list(
                &self.config.network(),
                &signer,
                old.boot,
            ));
        }
        self.served.insert(name, fetched.segments);
        Ok(())
    }

    fn update(&mut self, now: Instant) {
        let heard = self.neighbours.iter().enumerate();
        let heard = heard.filter_map(|(id, it)| Some((id, &it.held.as_ref()?.1)));
        let rib = rib::compute(&self.config, heard);
        self.fetch_prefix_lists(&rib, now);
        let routes = self.routes_from(&rib);
        if routes != self.routes {
            (self.routes, self.has_new_routes, self.changed_at) = (routes, true, now);
        }
        let advertisement = rib::advertise(&self.config, &rib, |it| self.held_list(it));
        if advertisement != self.advertisement {
            self.publish(advertisement);
            self.hold = (2 * self.hold).min(self.config.interval / 2);
            (self.sync_at, self.changed_at) = (now, now);
        }
    }

    fn held_list(&self, router: &Name) -> Option<u64> {
        self.prefix_lists.get(router).map(|list| list.boot)
    }

    /// A newer list comes from the nearest neighbour that has one, under its owner's signature.
    /// That neighbour may lie, so after each dead interval the next has a turn.
    fn fetch_prefix_lists(&mut self, rib: &Rib, now: Instant) {
        let mut wanted = BTreeMap::new();
        let before = std::mem::take(&mut self.wanted_since);
        for (router, paths) in rib {
            let held = self.held_list(router);
            let offers = Vec::from_iter(paths.iter().filter(|it| it.prefix_list > held));
            let since = before.get(router).copied().unwrap_or(now);
            let turn = (now - since).div_duration_f64(self.config.dead_interval) as usize;
            if let Some(path) = offers.get(turn % offers.len().max(1))
                && let Some(boot) = path.prefix_list
            {
                self.wanted_since.insert(router.clone(), since);
                let target = Target {
                    name: names::prefix_list(&self.config.network(), router, boot),
                    version: Version { boot, sequence: 1 },
                    signer: router.clone(),
                    from: path.via,
                };
                wanted.insert(Subject::PrefixList(router.clone()), target);
            }
        }
        (self.fetches)
            .retain(|it| matches!(it, Subject::Advertisement(_)) || wanted.contains_key(it));
        for (subject, target) in wanted {
            self.fetches.want(subject, target, now, &mut self.transmits);
        }
    }

    /// Through each neighbour, a prefix costs what its nearest router does.
    fn routes_from(&self, rib: &Rib) -> Routes {
        let mut routes = Routes::new();
        for (router, list) in &self.prefix_lists {
            // The router may have started again with no prefixes. A neighbour says so only of its own path.
            let paths = rib.get(router).into_iter().flatten();
            for path in paths.filter(|it| it.prefix_list.is_some()) {
                for (prefix, added) in &list.prefixes {
                    let cost = path.distance.cost.saturating_add(*added);
                    let least = routes.entry((prefix.clone(), path.via)).or_insert(cost);
                    *least = cost.min(*least);
                }
            }
        }
        routes
    }

    fn publish(&mut self, advertisement: Advertisement) {
        self.version.sequence += 1;
        let name = names::advertisement(&self.config.name, self.version);
        let segments = fetch::segments(
            &name,
            &wire::encode_advertisement(&advertisement),
            &self.keys,
        );
        self.served.insert(name, segments);
        let sequence = self
            .version
            .sequence
            .saturating_sub(KEPT_ADVERTISEMENTS as u64);
        let oldest = Version {
            sequence,
            ..self.version
        };
        self.served
            .remove(&names::advertisement(&self.config.name, oldest));
        self.advertisement = advertisement;
    }

    fn sync(&mut self, neighbours: std::ops::Range<NeighbourId>, now: Instant) {
        for to in neighbours {
            let state = wire::encode_state([
                (&self.config.name, self.version),
                (&self.config.neighbours[to].name, self.neighbours[to].stamp),
            ]);
            let mut data = UnsignedData::new(names::sync_data(&self.config.name), state);
            self.sync_number = self.uptime(now).max(self.sync_number + 1);
            data.signature_info.sequence = Some(self.sync_number);
            let mut interest = Interest::new(names::sync_interest(&self.config.network()))
                .with_lifetime(SYNC_LIFETIME)
                .with_parameters(self.keys.sign(data).wire());
            interest.hop_limit = Some(2);
            self.transmits.push_back(Transmit {
                to,
                interest,
                is_answered: false,
            });
        }
    }
}

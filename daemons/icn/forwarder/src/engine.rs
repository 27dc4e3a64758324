//! The event loop, which hands each packet to its face's protocol.

use std::time::Instant;

use anyhow::Context;
use secbed_faces::{Event, Faces, Inbox, Listener, Port, Protocol};
use secbed_runtime::{Operations, unix_milliseconds};
use tokio::sync::oneshot;

use crate::config::{Chosen, Route};
use crate::python::Host;
use crate::strategy_name::StrategyName;
use crate::{Ccnx, Config, Ndn, Time, status};

pub struct Engine {
    faces: Faces,
    ndn: Ndn,
    ccnx: Ccnx,
    hosts: Vec<Host>,
    routes: Vec<Route>,
    /// During a reload, a successor for each host, and who waits for the outcome.
    reload: Option<(Vec<Host>, oneshot::Sender<anyhow::Result<()>>)>,
}

impl Engine {
    pub fn new(config: &Config, listeners: Vec<Listener>) -> anyhow::Result<Self> {
        let settings = config.settings();
        let mut faces = Faces::new()?;
        let mut ndn = Ndn::new(
            settings,
            config.ndn_options(),
            at(Instant::now()),
            rand::random(),
        );
        let mut hosts = Vec::new();
        for (prefix, chosen) in config.strategies()? {
            match chosen {
                Chosen::BuiltIn(name) => ndn.choose_strategy(&prefix, name.to_nfd(), name.build()?),
                Chosen::Python(file) => {
                    let seed = settings.seed.wrapping_add(hosts.len() as u64);
                    let host = Host::start(&file, seed, &mut faces)?;
                    let file = file.file_name().unwrap_or_default().to_string_lossy();
                    let name = StrategyName::namespace().child("python").child(&*file);
                    ndn.choose_strategy(&prefix, name, host.strategy());
                    hosts.push(host);
                }
            }
        }
        let mut ccnx = Ccnx::new(settings);
        for listener in listeners {
            tracing::info!("listening on {}", listener.endpoint());
            faces.listen(listener)?;
        }
        for route in &config.route {
            let known = faces.reaching(&route.via).next().map(Ok);
            let face = known
                .unwrap_or_else(|| faces.reach(&route.via, Port::Listener))
                .with_context(|| format!("cannot open a face to {}", route.via))?;
            match route.via.protocol() {
                Protocol::Ndn => {
                    ndn.add_static_route(&route.prefix, face, route.cost, config.route_flags())?
                }
                Protocol::Ccnx => ccnx.add_route(&route.prefix, face, route.cost),
            }
        }
        Ok(Self {
            faces,
            ndn,
            ccnx,
            hosts,
            routes: config.route.clone(),
            reload: None,
        })
    }

    /// Calls `on_ready` as it begins. An operator's question waits for the next turn.
    pub fn run(mut self, operations: &Operations, on_ready: impl FnOnce()) -> anyhow::Result<()> {
        let (mut inbox, mut questions) = (Inbox::default(), operations.status_requests());
        let mut reloads = (!self.hosts.is_empty()).then(|| operations.reload_requests());
        on_ready();
        loop {
            let timers = [self.ndn.poll_timeout(), self.ccnx.poll_timeout()];
            let now = at(self.faces.wait(timers.into_iter().flatten().min())?);
            while self.faces.receive(&mut inbox) {
                self.dispatch(&inbox, now);
            }
            self.ndn.handle_timeout(&mut self.faces, now);
            self.ccnx.handle_timeout(&mut self.faces, now);
            for host in &mut self.hosts {
                host.exchange(&mut self.ndn, &mut self.faces, now);
            }
            if let Ok(answer) = questions.try_recv() {
                let status = status::report(&self.faces, &self.ndn, &self.ccnx, &self.routes);
                let _ = answer.send(status.problems(self.hosts.iter().filter_map(Host::problem)));
            }
            if let Some(answer) = reloads.as_mut().and_then(|it| it.try_recv().ok()) {
                self.begin_reload(answer);
            }
            self.finish_reload(now);
        }
    }

    fn begin_reload(&mut self, answer: oneshot::Sender<anyhow::Result<()>>) {
        let successors = self.hosts.iter().map(|it| it.successor(&mut self.faces));
        match successors.collect() {
            Ok(successors) => self.reload = Some((successors, answer)),
            Err(error) => drop(answer.send(Err(error))),
        }
    }

    /// The strategies change together, once all of the new ones have loaded.
    fn finish_reload(&mut self, now: Time) {
        let Some((mut successors, answer)) = self.reload.take() else {
            return;
        };
        match (successors.iter_mut()).try_fold(true, |all, it| Ok(it.poll_loaded()? && all)) {
            Ok(false) => self.reload = Some((successors, answer)),
            Ok(true) => {
                for (host, successor) in self.hosts.iter_mut().zip(successors) {
                    host.hand_over(successor, &mut self.ndn, &mut self.faces, now);
                }
                let _ = answer.send(Ok(()));
            }
            Err(error) => drop(answer.send(Err(error))),
        }
    }

    fn dispatch(&mut self, inbox: &Inbox, now: Time) {
        let faces = &mut self.faces;
        for (face, event) in inbox.events() {
            match event {
                Event::Packet(packet) => match faces.get(face).map(|it| it.remote.protocol) {
                    Some(Protocol::Ndn) => self.ndn.handle_packet(faces, face, packet, now),
                    Some(Protocol::Ccnx) => self.ccnx.handle_packet(faces, face, packet, now),
                    None => {}
                },
                Event::Opened => self.ndn.handle_opened(faces, face, now),
                Event::Connected => self.ndn.handle_connected(faces, face, now),
                Event::Down => self.ndn.handle_down(faces, face, now),
                Event::Closed => {
                    self.ndn.handle_closed(faces, face, now);
                    self.ccnx.handle_closed(faces, face, now);
                }
            }
        }
    }
}

fn at(instant: Instant) -> Time {
    let unix = unix_milliseconds();
    Time { instant, unix }
}

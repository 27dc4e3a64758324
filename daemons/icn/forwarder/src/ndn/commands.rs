//! NFD's control commands. Whoever reaches a local face may give them, as under NFD's stock
//! `trust-anchor { type any }`.

use std::time::Duration;

use secbed_faces::{FaceId, Protocol};
use secbed_forwarding::Faces as _;
use secbed_ndn::mgmt::{self, ControlParameters, ControlResponse};
use secbed_ndn::{Data, UnsignedData};
use secbed_runtime::complain;

use super::Ndn;
use super::face_commands::destroy_face;
use super::packets::{Reply, Request};
use super::rib::{MAX_ROUTES, Route};
use crate::strategy_name::StrategyName;
use crate::{FaceInfo, FaceTable, Time};

/// NFD's limit on the components of a prefix in the RIB, the FIB or the strategy table.
const MAX_DEPTH: usize = 32;
const MAX_STRATEGY_CHOICES: usize = 4096;
const MAX_CACHE_PACKETS: u64 = 1 << 24;
/// How many packets one `cs/erase` removes, as in NFD.
const ERASE_LIMIT: u64 = 256;
const CS_ADMIT: u64 = 1;
const CS_SERVE: u64 = 2;

/// A status code and its text.
pub type Refusal = (u64, &'static str);
pub type Outcome = Result<ControlParameters, Refusal>;
pub const MALFORMED: Refusal = (400, "failed in validating parameters");
const UNAUTHORIZED: Refusal = (403, "authorization rejected");

impl Ndn {
    /// Answers a local Interest under `/localhost/nfd`, or any under `/localhop/nfd/rib`.
    pub(super) fn manage(&mut self, faces: &mut impl FaceTable, request: Request, now: Time) {
        let (from, name) = (request.face, request.interest.name.clone());
        let word = |index| name.get(index).map(|it| it.to_string()).unwrap_or_default();
        let (module, verb) = (word(2), word(3));
        if module == "faces" && verb == "events" {
            return self.subscribe(faces, request, now);
        }
        // A neighbour is not shown the routes, which would also be a large answer to a small packet.
        if faces.is_local(from)
            && let Some(data) = self.dataset(faces, (&module, &verb), &name, now)
        {
            return self.answer(faces, &request, data, now);
        }
        let parameters = name.get(4).map(|it| ControlParameters::decode(it.value()));
        let is_signed = mgmt::command_signature(&request.interest).is_some();
        let outcome = match (module.as_str(), verb.as_str(), parameters) {
            (_, _, None | Some(Err(_))) => Err(MALFORMED),
            ("rib", ..) if !is_signed => Err(UNAUTHORIZED),
            // No signature is checked, so a neighbour may change only its own routes.
            (_, _, Some(Ok(it)))
                if !faces.is_local(from) && own_unless_given(&it, from) != from =>
            {
                Err(UNAUTHORIZED)
            }
            ("rib", "register", Some(Ok(it))) => self.register(faces, from, it, now),
            ("rib", "unregister", Some(Ok(it))) => self.unregister(from, it),
            ("fib", "add-nexthop", Some(Ok(it))) => self.add_next_hop(faces, from, it),
            ("fib", "remove-nexthop", Some(Ok(it))) => self.remove_next_hop(from, it),
            ("faces", "create", Some(Ok(it))) => return self.create_face(faces, request, it, now),
            ("faces", "update", Some(Ok(it))) => self.update_face(faces, from, &it),
            ("faces", "destroy", Some(Ok(it))) => destroy_face(faces, it),
            ("strategy-choice", "set", Some(Ok(it))) => self.set_strategy(it),
            ("strategy-choice", "unset", Some(Ok(it))) => self.unset_strategy(it),
            ("cs", "config", Some(Ok(it))) => self.configure_cache(&it),
            ("cs", "erase", Some(Ok(it))) => self.erase_cache(it),
            _ => Err((501, "Unsupported command")),
        };
        match outcome {
            Ok(body) => self.respond(faces, &request, (200, "OK"), Some(body), now),
            // A dataset or notification stream that is not here gets silence, as from NFD.
            Err(_) if request.interest.can_be_prefix && !is_signed => {}
            Err(refusal) => self.respond(faces, &request, refusal, None, now),
        }
    }

    pub(super) fn cache_flags(&self) -> u64 {
        let cs = &self.forwarder.cs;
        u64::from(cs.admits) * CS_ADMIT + u64::from(cs.serves) * CS_SERVE
    }

    fn register(
        &mut self,
        faces: &impl FaceTable,
        from: FaceId,
        it: ControlParameters,
        now: Time,
    ) -> Outcome {
        let prefix = it.name.as_ref().ok_or(MALFORMED)?;
        if prefix.len() > MAX_DEPTH {
            return Err((414, "Route prefix cannot exceed 32 components"));
        }
        let lifetime = it.expiration_period.map(Duration::from_millis);
        let route = Route {
            face: own_unless_given(&it, from),
            origin: it.origin.unwrap_or(mgmt::ORIGIN_APP),
            cost: it.cost.unwrap_or(0),
            flags: it.flags.unwrap_or(mgmt::ROUTE_CHILD_INHERIT),
            expires: lifetime.and_then(|lifetime| now.instant.checked_add(lifetime)),
        };
        ndn_face(faces, route.face)?;
        // Neighbours must leave room for this host's applications.
        let is_crowded = !faces.is_local(from) && self.rib.len() >= MAX_ROUTES / 2;
        if is_crowded || !self.rib.insert(prefix, route, &mut self.forwarder.fib) {
            return Err((503, "The RIB is full"));
        }
        Ok(ControlParameters {
            face_id: Some(route.face),
            origin: Some(route.origin),
            cost: Some(route.cost),
            flags: Some(route.flags),
            ..it
        })
    }

    fn unregister(&mut self, from: FaceId, it: ControlParameters) -> Outcome {
        let face = own_unless_given(&it, from);
        let prefix = it.name.ok_or(MALFORMED)?;
        let origin = it.origin.unwrap_or(mgmt::ORIGIN_APP);
        (self.rib).remove(&prefix, face, origin, &mut self.forwarder.fib);
        Ok(ControlParameters {
            face_id: Some(face),
            origin: Some(origin),
            ..ControlParameters::named(prefix)
        })
    }

    fn add_next_hop(
        &mut self,
        faces: &impl FaceTable,
        from: FaceId,
        it: ControlParameters,
    ) -> Outcome {
        let (face, cost) = (own_unless_given(&it, from), it.cost.unwrap_or(0));
        let prefix = it.name.ok_or(MALFORMED)?;
        if prefix.len() > MAX_DEPTH {
            return Err((414, "FIB entry prefix cannot exceed 32 components"));
        }
        ndn_face(faces, face)?;
        if self.forwarder.fib.next_hops() >= MAX_ROUTES {
            return Err((503, "The FIB is full"));
        }
        self.forwarder.fib.insert(prefix.value(), face, cost);
        Ok(ControlParameters {
            face_id: Some(face),
            cost: Some(cost),
            ..ControlParameters::named(prefix)
        })
    }

    fn remove_next_hop(&mut self, from: FaceId, it: ControlParameters) -> Outcome {
        let face = own_unless_given(&it, from);
        let prefix = it.name.ok_or(MALFORMED)?;
        self.forwarder.fib.remove(prefix.value(), face);
        Ok(ControlParameters {
            face_id: Some(face),
            ..ControlParameters::named(prefix)
        })
    }

    fn set_strategy(&mut self, it: ControlParameters) -> Outcome {
        let (prefix, wanted) = it.name.zip(it.strategy).ok_or(MALFORMED)?;
        let name = StrategyName::from_nfd(&wanted).ok_or((404, "Strategy not registered"))?;
        let strategy = name
            .build()
            .or(Err((409, "The strategy's parameters are invalid")))?;
        if prefix.len() > MAX_DEPTH {
            return Err((414, "Prefix cannot exceed 32 components"));
        }
        let is_new = !self.strategy_names.contains_key(&prefix);
        if is_new && self.strategy_names.len() >= MAX_STRATEGY_CHOICES {
            return Err((503, "The strategy table is full"));
        }
        self.choose_strategy(&prefix, name.to_nfd(), strategy);
        Ok(ControlParameters {
            strategy: Some(name.to_nfd()),
            ..ControlParameters::named(prefix)
        })
    }

    fn unset_strategy(&mut self, it: ControlParameters) -> Outcome {
        let prefix = it.name.filter(|name| !name.is_empty()).ok_or(MALFORMED)?;
        self.forwarder.strategies.remove(prefix.value());
        self.strategy_names.remove(&prefix);
        Ok(ControlParameters::named(prefix))
    }

    fn configure_cache(&mut self, it: &ControlParameters) -> Outcome {
        let mask = it.mask.unwrap_or(0);
        let flags = self.cache_flags() & !mask | it.flags.unwrap_or(0) & mask;
        let cs = &mut self.forwarder.cs;
        (cs.admits, cs.serves) = (flags & CS_ADMIT != 0, flags & CS_SERVE != 0);
        if let Some(capacity) = it.capacity {
            cs.set_capacity(capacity.min(MAX_CACHE_PACKETS) as usize);
        }
        Ok(ControlParameters {
            capacity: Some(cs.capacity() as u64),
            flags: Some(self.cache_flags()),
            ..ControlParameters::default()
        })
    }

    fn erase_cache(&mut self, it: ControlParameters) -> Outcome {
        let prefix = it.name.ok_or(MALFORMED)?;
        let wanted = it.count.unwrap_or(u64::MAX);
        let limit = wanted.min(ERASE_LIMIT) as usize;
        let erased = self.forwarder.cs.erase(prefix.value(), limit) as u64;
        Ok(ControlParameters {
            count: Some(erased),
            // This tells the client to ask again.
            capacity: (erased == ERASE_LIMIT && wanted > erased).then_some(ERASE_LIMIT),
            ..ControlParameters::named(prefix)
        })
    }

    pub(super) fn respond(
        &mut self,
        faces: &mut impl FaceTable,
        request: &Request,
        (code, text): Refusal,
        body: Option<ControlParameters>,
        now: Time,
    ) {
        // A client makes sure of a face by creating it, and so expects 409.
        if code >= 400 && code != 409 {
            let name = &request.interest.name;
            let (face, command) = (request.face, name.prefix(name.len().min(4)));
            complain(
                "command_refused",
                format_args!("refused {command} from face {face}: {code} {text}"),
            );
        }
        let text = text.to_owned();
        let content = ControlResponse { code, text, body }.encode();
        let data = UnsignedData::new(request.interest.name.clone(), content);
        match data.fresh_for(Duration::from_secs(1)).with_digest() {
            Ok(data) => self.answer(faces, request, data, now),
            Err(_) => self.links.metrics.drop_one("malformed"),
        }
    }

    pub(super) fn answer(
        &mut self,
        faces: &mut impl FaceTable,
        request: &Request,
        data: Data,
        now: Time,
    ) {
        if request.interest.matches(&data) {
            let reply = Reply::own(None, &data);
            (self.links.on(faces, now.instant)).send_data(request.face, request, &reply);
        }
    }
}

/// A command with no FaceId, or with 0, is about the face that it came from.
pub fn own_unless_given(it: &ControlParameters, from: FaceId) -> FaceId {
    it.face_id.filter(|&id| id != 0).unwrap_or(from)
}

pub fn ndn_face(faces: &impl FaceTable, id: FaceId) -> Result<FaceInfo<'_>, Refusal> {
    let face = faces
        .get(id)
        .filter(|face| face.remote.protocol == Protocol::Ndn);
    face.ok_or((410, "Face not found"))
}

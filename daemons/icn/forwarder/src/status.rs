//! What `status` shows of the forwarder, and what `health` holds against it.

use std::collections::BTreeMap;

use bytes::Bytes;
use secbed_faces::{Face, FaceId, Faces, Origin, Protocol};
use secbed_forwarding::NextHop;
use secbed_ndn::Name;
use secbed_runtime::{Row, Status};

use crate::config::Route;
use crate::{Ccnx, Ndn};

/// `routes` are those of the command line.
pub fn report(faces: &Faces, ndn: &Ndn, ccnx: &Ccnx, routes: &[Route]) -> Status {
    let is_up = |id| faces.get(id).is_some_and(Face::is_up);
    let unreached = unreached(routes, |_, route| faces.reaching(&route.via).any(is_up));
    let tables = [
        (Protocol::Ndn, ndn.tables()),
        (Protocol::Ccnx, ccnx.tables()),
    ];
    let hops = tables.iter().flat_map(|(protocol, (_, fib))| {
        let entries = fib.iter();
        entries.flat_map(move |(prefix, hops)| hops.iter().map(move |hop| (*protocol, prefix, hop)))
    });
    // With a known length, only the rows that are shown are built.
    let hops = Vec::from_iter(hops).into_iter();
    let hops = hops.map(|(protocol, prefix, hop)| route(protocol, prefix, hop));
    let listeners = faces.listeners().map(|(_, it)| it.to_string());
    Status::default()
        .problems(unreached)
        .fact("listeners", Vec::from_iter(listeners))
        .table(
            "tables",
            tables.iter().map(|(_, (metrics, _))| metrics.row()),
        )
        .table("faces", faces.iter().map(face))
        .table("routes", hops)
}

/// A problem for each prefix none of whose routes `is_up`, which is given each with its index.
pub fn unreached(routes: &[Route], is_up: impl Fn(usize, &Route) -> bool) -> Vec<String> {
    let mut prefixes = BTreeMap::<_, Vec<_>>::new();
    for (index, route) in routes.iter().enumerate() {
        let prefix = uri(route.via.protocol(), &route.prefix);
        prefixes.entry(prefix).or_default().push((index, route));
    }
    prefixes.retain(|_, routes| !routes.iter().any(|(index, route)| is_up(*index, route)));
    let problem = |(prefix, routes): (String, Vec<(usize, &Route)>)| {
        let vias = Vec::from_iter(routes.iter().map(|(_, route)| route.via.to_string()));
        format!(
            "no --route of {prefix} is up. Check that {} resolves and answers",
            vias.join(" or ")
        )
    };
    prefixes.into_iter().map(problem).collect()
}

fn face((id, face): (FaceId, &Face)) -> Row {
    let persistency = match face.origin {
        Origin::Peer => "on-demand",
        Origin::Once => "persistent",
        Origin::Permanent => "permanent",
    };
    Row::default()
        .with("id", id)
        .with(
            "remote",
            face.peer()
                .map_or(face.remote.to_string(), ToString::to_string),
        )
        .with("persistency", persistency)
        .with("up", face.is_up())
        .with("received_bytes", face.received_bytes)
        .with("sent_bytes", face.sent_bytes)
}

fn route(protocol: Protocol, prefix: &[u8], hop: &NextHop) -> Row {
    Row::default()
        .with("prefix", uri(protocol, prefix))
        .with("face", hop.face)
        .with("cost", hop.cost)
}

fn uri(protocol: Protocol, prefix: &[u8]) -> String {
    match protocol {
        Protocol::Ccnx => secbed_ccnx::name::uri(prefix),
        Protocol::Ndn => {
            let name = Name::from_value(Bytes::copy_from_slice(prefix));
            format!("ndn:{}", name.unwrap_or_default())
        }
    }
}

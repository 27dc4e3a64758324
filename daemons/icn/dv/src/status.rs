//! What `status` shows of a router, and what `health` holds against it.

use secbed_ndn_client::Client;
use secbed_ndn_routing::Router;
use secbed_runtime::{Row, Status};

use crate::options::Link;
use crate::tables::Tables;

pub fn report(router: &Router, tables: &Tables, client: &Client) -> Status {
    let links = tables.links;
    let has_card = |link: &Link| router.trusted().contains_key(&link.neighbour.name);
    let cardless = links.iter().filter(|link| !has_card(link)).map(|link| {
        let name = &link.neighbour.name;
        format!("--trust has no card of the neighbour {name}. Put it there, and reload")
    });
    // One neighbour that is down is what routing is for.
    let is_alone = !links.is_empty() && !(0..links.len()).any(|id| router.is_up(id));
    let alone = "no neighbour is up. Check --neighbour and --trust at both ends";
    let peer = |(id, link): (usize, &Link)| {
        Row::default()
            .with("name", link.neighbour.name.to_string())
            .with("address", link.peer.to_string())
            .with("cost", link.neighbour.cost)
            .with("face", tables.face_of(id))
            .with("trusted", has_card(link))
            .with("up", router.is_up(id))
    };
    let routes = router.routes().iter().map(|((prefix, via), cost)| {
        Row::default()
            .with("prefix", prefix.to_string())
            .with("via", links[*via].neighbour.name.to_string())
            .with("cost", cost)
    });
    Status::default()
        .problems(client.problem().or(tables.failure()))
        .problems(cardless)
        .problems(is_alone.then_some(alone))
        .fact("trusted_routers", router.trusted().len())
        .fact("reachable_routers", router.reachable())
        .table("peers", links.iter().enumerate().map(peer))
        .table("routes", routes)
}

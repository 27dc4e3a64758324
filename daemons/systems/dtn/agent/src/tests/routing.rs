//! Where each routing protocol sends bundles.

use secbed_dtn_protocol::Bundle;
use secbed_dtn_protocol::control::{Control, Receipt};

use super::network::{Network, control, is_mail};
use super::{HOUR, Node, START, default_route, keyless};
use crate::delivery_receipts::sign;
use crate::{Event, Routing};

fn network(count: usize, routing: Routing) -> Network {
    Network::new(count, |config| config.routing = routing)
}

#[test]
fn direct_delivery_uses_no_relay_whatever_the_routes_say() {
    let mut net = Network::new(3, |config| {
        (config.routing, config.routes) = (Routing::Direct, default_route("n1"));
    });
    net.nodes[0].send("n2", b"hello");
    net.meet(0, 1);
    net.meet(0, 2);
    assert_eq!((net.holders(), &net.transfers[..]), (vec![], &[2][..]));
}

/// 50 messages among 20 nodes, each in contact with four others throughout.
fn flood(change: impl Fn(&mut Network), receipts: bool) -> Network {
    let mut net = Network::new(20, |config| {
        (config.routing, config.receipts) = (Routing::Epidemic, receipts);
    });
    change(&mut net);
    for (node, step) in (0..20).flat_map(|node| [(node, 1), (node, 4)]) {
        net.connect(node, (node + step) % 20);
    }
    net.settle();
    for number in 0..50 {
        net.nodes[number % 20].send(&format!("n{}", (number + 9) % 20), &[number as u8]);
    }
    for _ in 0..2 {
        net.settle();
        net.wait(2000);
    }
    let delivered = net.nodes.iter_mut().map(|node| node.collect().len());
    assert_eq!(delivered.sum::<usize>(), 50);
    net
}

#[test]
fn an_epidemic_gives_each_node_one_copy() {
    let mut net = flood(|_| {}, false);
    let events = net.nodes.iter_mut().flat_map(Node::events);
    let new = events.filter(|it| matches!(it, Event::Received)).count();
    assert_eq!(net.transfers.len(), new);
    // A few nodes go without, where their neighbours have delivered their copies first.
    assert!((900..=50 * 19).contains(&new), "{new}");
}

#[test]
fn copies_that_are_sent_unasked_cross_nearly_every_link() {
    let transfers = flood(|net| net.has_offers = false, false).transfers.len();
    assert!(transfers > 50 * 35, "{transfers}");
}

#[test]
fn receipts_clear_every_copy() {
    let net = flood(|_| {}, true);
    assert!(net.transfers.len() <= 50 * 19 && net.holders().is_empty());
}

#[test]
fn a_receipt_travels_ahead_and_keeps_copies_out() {
    let mut net = network(4, Routing::Epidemic);
    net.nodes[0].send("n3", b"hello");
    for (one, other) in [(0, 1), (1, 3), (3, 2), (0, 2)] {
        assert!(net.holders().contains(&0));
        net.meet(one, other);
    }
    assert_eq!((net.holders(), &net.transfers[..]), (vec![], &[1, 3][..]));
}

#[test]
fn only_the_destinations_signature_clears_a_copy() {
    for destination in [Node::plain("bob"), Node::sealed("bob")] {
        let is_sealed = destination.agent.keys().decrypts();
        let nodes = vec![Node::plain("alice"), Node::plain("relay"), destination];
        let mut net = Network::of(nodes, |config| config.routing = Routing::Epidemic);
        let id = net.nodes[0].send("bob", b"hello");
        net.meet(0, 1);
        if is_sealed {
            // The bundle names the key, so the relay needs to know none.
            net.nodes[1].trusted.clear();
            net.nodes[1].restart();
        }
        let by = |node: usize, id| sign(id, START + HOUR, &net.nodes[node].agent.keys().signer);
        let [true_one, others, for_another] =
            [by(2, id), by(0, id), by(2, [1; 16])].map(Result::unwrap);
        let with_its_key = Receipt {
            key: true_one.key,
            ..others.clone()
        };
        let moved = Receipt { id, ..for_another };
        let caller = net.nodes[0].calling();
        let mut tell = |receipts| {
            let message = control(Control::Receipts(receipts));
            net.nodes[1].give(caller.clone(), &message).unwrap();
            net.nodes[1].held()
        };
        assert_eq!(tell(vec![others, with_its_key, moved]), 1);
        assert_eq!(tell(vec![true_one]), 0);
    }
}

#[test]
fn a_receipt_that_clears_nothing_is_kept_only_if_its_signer_is_known() {
    let (mut net, stranger) = (network(2, Routing::Epidemic), Node::plain("mallory"));
    let receipts = [&net.nodes[0], &stranger]
        .map(|it| sign([1; 16], START + HOUR, &it.agent.keys().signer).unwrap());
    let names = receipts.each_ref().map(crate::delivery_receipts::name_of);
    let (caller, message) = (
        net.nodes[0].calling(),
        control(Control::Receipts(receipts.into())),
    );
    net.nodes[1].give(caller.clone(), &message).unwrap();
    let contact = net.nodes[1].open(caller);
    let summary = net.nodes[1].agent.next_for(contact).unwrap().unwrap().bytes;
    assert_eq!(
        names.map(|name| summary.windows(16).any(|it| it == name)),
        [true, false]
    );
}

#[test]
fn a_neighbour_that_offers_and_never_sends_only_delays_a_copy() {
    let mut net = network(4, Routing::Epidemic);
    net.nodes[0].send("n3", b"hello");
    net.meet(0, 1);
    net.connect(1, 2);
    while net.round(|_, bundle| !is_mail(bundle)) {}
    net.connect(0, 2);
    net.settle();
    assert_eq!(net.holders(), [0, 1]);
    net.wait(11_000);
    net.settle();
    assert_eq!(net.holders(), [0, 1, 2]);
}

#[test]
fn a_copy_is_cut_up_only_after_a_contact_that_carried_some_of_it() {
    for (part, is_whole) in [(0, true), (8192, false)] {
        let mut net = network(3, Routing::Epidemic);
        net.nodes[0].send("n2", &[0; 20_000]);
        net.connect(0, 1);
        let mut carried = part;
        while net.round(|from, bundle| {
            let is_message = !is_mail(bundle);
            carried += u64::from(from == 0 && is_message) * bundle.bytes().len() as u64;
            is_message
        }) {}
        net.cut_after(0, 1, carried);
        net.meet(0, 1);
        assert_eq!(net.transfers.len() == 1, is_whole);
    }
}

#[test]
fn a_neighbour_that_takes_no_copies_gets_bundles_by_static_routes() {
    for routing in [Routing::Epidemic, Routing::SprayAndWait, Routing::Prophet] {
        let mut net = Network::new(4, |config| config.routes = default_route("n1"));
        net.nodes[0].config.routing = routing;
        net.nodes[0].restart();
        net.nodes[0].send("n3", b"hello");
        net.meet(0, 2);
        net.meet(0, 1);
        assert_eq!(net.holders(), [1]);
    }
}

/// Lets every pair but those with the last node meet, twice.
fn mingle(net: &mut Network) {
    let relays = net.nodes.len() - 1;
    for one in (0..relays).chain(0..relays) {
        (0..one).for_each(|other| net.meet(other, one));
    }
}

#[test]
fn spray_and_wait_halves_its_copies_across_restarts() {
    let mut net = network(11, Routing::SprayAndWait);
    net.nodes[0].send("n10", b"hello");
    // The source gives 4, 2 and 1, and the first relay 2 and 1.
    for (one, other) in [
        (0, 1),
        (0, 2),
        (0, 3),
        (0, 4),
        (1, 5),
        (1, 6),
        (1, 7),
        (3, 8),
    ] {
        net.meet(one, other);
        [one, other].iter().for_each(|it| net.nodes[*it].restart());
    }
    assert_eq!(net.holders(), [0, 1, 2, 3, 5, 6]);
    mingle(&mut net);
    assert_eq!(net.holders().len(), 8);
    net.meet(3, 10);
    assert_eq!(net.nodes[10].collect(), [b"hello"]);
}

#[test]
fn spray_and_wait_makes_no_more_copies_among_many_neighbours_at_once() {
    let mut net = Network::new(9, |config| {
        (config.routing, config.copies) = (Routing::SprayAndWait, 5);
    });
    (1..8).for_each(|relay| net.connect(0, relay));
    net.nodes[0].send("n8", b"hello");
    net.settle();
    assert_eq!(net.holders().len(), 4);
    mingle(&mut net);
    assert_eq!(net.holders().len(), 5);
}

#[test]
fn a_cut_at_any_point_costs_spray_and_wait_no_copy() {
    for rounds in 0..7 {
        let mut net = Network::new(7, |config| {
            (config.routing, config.copies) = (Routing::SprayAndWait, 4);
        });
        net.nodes[0].send("n6", b"hello");
        net.connect(0, 1);
        (0..rounds).for_each(|_| _ = net.round(|_, _| true));
        net.round(|_, _| false);
        net.cut(0, 1);
        net.nodes[0].restart();
        mingle(&mut net);
        assert_eq!(net.holders().len(), 4, "cut after {rounds} rounds");
    }
}

#[test]
fn a_stranger_gets_none_of_the_copies() {
    let mut net = network(2, Routing::SprayAndWait);
    net.nodes[0].send("n1", b"hello");
    let node = &mut net.nodes[0];
    let contact = node.open(keyless("mallory"));
    let summary = control(Control::Summary(Vec::new()));
    node.agent.receive(contact, summary.bytes().into()).unwrap();
    let sent = std::iter::from_fn(|| node.agent.next_for(contact).unwrap());
    let sent: Vec<_> = sent.map(|it| Bundle::parse(it.bytes).unwrap()).collect();
    assert!(sent.len() == 1 && !is_mail(&sent[0]));
}

#[test]
fn prophet_copies_only_towards_the_likelier_and_remembers_across_restarts() {
    let mut net = network(5, Routing::Prophet);
    // n2 has met the destination, n1 has met n2, and n3 nobody.
    net.meet(2, 4);
    net.meet(1, 2);
    net.nodes[1].restart();
    net.nodes[0].send("n4", b"hello");
    for (one, other) in [(0, 3), (0, 1), (1, 3), (1, 2), (2, 3), (2, 4)] {
        net.meet(one, other);
    }
    assert_eq!(
        (net.holders(), &net.transfers[..]),
        (vec![0, 1], &[1, 2, 4][..])
    );
}

#[test]
fn prophet_learns_of_a_meeting_during_a_long_contact_and_forgets_in_time() {
    for (pause, holders) in [(11_000, vec![0, 1]), (20 * HOUR, vec![0])] {
        let mut net = network(3, Routing::Prophet);
        net.nodes[0].send("n2", b"hello");
        net.connect(0, 1);
        net.settle();
        net.meet(1, 2);
        net.wait(pause);
        net.settle();
        assert_eq!(net.holders(), holders);
    }
}

/// n0 reaches n3 through n1 or n2. Each entry is a first hop's window, rate and light time.
fn diamond(ways: [(&str, u32, u32); 2]) -> Network {
    let way = |(relay, (window, rate, light)): (usize, &(&str, u32, u32))| {
        let relay = relay + 1;
        format!(
            "a contact {window} n0 n{relay} {rate}\na range +0 +9999 n0 n{relay} {light}\n\
             a contact +0 +9999 n{relay} n3 1000000\n"
        )
    };
    let plan: String = ways.iter().enumerate().map(way).collect();
    let mut net = network(4, Routing::Cgr);
    (net.nodes.iter_mut()).for_each(|node| node.agent.follow(&plan).unwrap());
    net
}

#[test]
fn cgr_counts_rates_and_light_times() {
    for (first, size, relay) in [
        (("+0 +900", 1000, 0), 100, 1),
        (("+0 +900", 1000, 0), 50_000, 2),
        (("+0 +900", 1_000_000, 20), 100, 2),
        (("+0 +4", 10_000, 0), 50_000, 2),
    ] {
        let mut net = diamond([first, ("+0 +900", 1_000_000, 10)]);
        net.nodes[0].send("n3", &vec![0; size]);
        net.meet(0, 1);
        net.meet(0, 2);
        assert_eq!(net.transfers, [relay], "{first:?} {size}");
    }
}

#[test]
fn cgr_books_volume_and_sends_the_rest_another_way() {
    let mut net = diamond([("+0 +35", 1000, 0), ("+100 +900", 1000, 0)]);
    (0..5).for_each(|number| _ = net.nodes[0].send("n3", &[number; 10_000]));
    net.meet(0, 2);
    net.meet(0, 1);
    net.wait(100_000);
    net.meet(0, 2);
    assert_eq!(net.transfers, [1, 1, 1, 2, 2]);
}

#[test]
fn cgr_routes_afresh_after_a_contact_that_ended_unused_or_never_began() {
    for first in ["+0 +5", "+0 +9000"] {
        let mut net = diamond([(first, 1000, 0), ("+0 +900", 1000, 1)]);
        net.nodes[0].send("n3", b"hello");
        net.connect(0, 2);
        net.settle();
        assert_eq!(net.holders(), [0]);
        net.wait(30_000);
        net.settle();
        net.meet(2, 3);
        assert_eq!(net.transfers, [2, 3]);
    }
}

#[test]
fn cgr_lets_no_source_book_another_out_of_a_contact() {
    let mut net = diamond([("+10 +45", 1000, 0), ("+100 +900", 1000, 0)]);
    (0..9).for_each(|number| _ = net.nodes[0].send("n3", &[number; 10_000]));
    let caller = net.nodes[2].calling();
    let bundle = super::foreign("n2", "n3", 0, 10_000);
    net.nodes[0].give(caller, &bundle).unwrap();
    net.wait(10_000);
    net.meet(0, 1);
    let everything = crate::Selection::default();
    assert!((net.nodes[1].agent.held(&everything)).any(|held| held.id == bundle.message_id()));
}

#[test]
fn cgr_does_not_spend_a_bundles_hops_on_a_circle_around_a_missed_contact() {
    let pairs = ["n0 n1", "n1 n2", "n2 n0", "n0 n3"];
    let plan = pairs.map(|pair| format!("a contact +0 +9999 {pair} 1000000\n"));
    // n3 is away, and n0 and n1 each count on the other's contact with it.
    let plan = plan.concat() + "a contact +0 +9999 n1 n3 1000000";
    let mut net = network(4, Routing::Cgr);
    (net.nodes.iter_mut()).for_each(|node| node.agent.follow(&plan).unwrap());
    [(0, 1), (1, 2), (2, 0)]
        .iter()
        .for_each(|(one, other)| net.connect(*one, *other));
    net.wait(30_000);
    net.nodes[0].send("n3", b"hello");
    net.settle();
    assert!(
        (1..=33).contains(&net.transfers.len()),
        "{}",
        net.transfers.len()
    );
    net.meet(0, 3);
    net.meet(1, 3);
    assert_eq!(net.nodes[3].collect(), [b"hello"]);
}

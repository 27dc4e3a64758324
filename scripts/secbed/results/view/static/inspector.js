// What the chosen node or link saw, and the buttons that act on it.
import { $, button, counted, element, linkName, quantity, refill, setText } from "./page.js";
import { isRoutine, reason } from "./reports.js";

const ROWS = 60;
// Of each kind, fate and verdict, so that routine traffic hides nothing. Like drops share one row.
const ALIKE = { all: 2, verdicts: 3 };
const LINKS = 16;
const OTHER_STRIPS = 6;
const FATES = { sent: "→ sent", accepted: "✓ taken", dropped: "✕ dropped" };
// From the emptiest state to the fullest. They are told apart under each common kind of colour blindness.
const COLOURS = ["#e3e7eb", "#e69f00", "#0072b2", "#cc79a7", "#009e73", "#56b4e9", "#d55e00", "#f0e442", "#999999"];
const FULLEST = "#0b2a4a";

const duration = (seconds) => (seconds < 1 ? `${Number((seconds * 1000).toPrecision(3))} ms` : `${Number(seconds.toPrecision(3))} s`);

function describe({ from, to, open, rate, delay, loss, traffic, is_sampled: isSampled }) {
  const settings = [rate ? quantity(rate, "bit/s", 3) : "unlimited", delay && duration(delay), loss && `${Number((100 * loss).toPrecision(2))}% loss`];
  const use = !open ? "down" : traffic ? `carrying ${isSampled ? "at least " : ""}${quantity(traffic, "bit/s")}` : "no traffic seen";
  return `${from} → ${to}: ${[use, ...settings].filter(Boolean).join(", ")}`;
}

function cell(state, legend) {
  const made = element("i", "");
  made.style.background = state && state >= legend.length - 1 ? FULLEST : COLOURS[state];
  return made;
}

function cells({ node, cells: states, legend, caption }) {
  const row = element("div", states.length > 128 ? "cells many" : "cells", ...[...states].map((state) => cell(Number(state), legend)));
  const counts = legend.map((name, state) => `${[...states].filter((each) => Number(each) === state).length} ${name}`);
  return Object.assign(row, { role: "img", title: caption, ariaLabel: `${node}: ${counts.join(", ")}` });
}

// The node's own strip, and under it the same one of other nodes, so that a swarm fills in together.
function stripFigure([own, ...others]) {
  const key = own.legend.map((name, state) => element("span", "", cell(state, own.legend), " ", name));
  const rows = [own, ...others].flatMap((strip) => [element("small", strip === own ? "own" : "", strip.node), cells(strip)]);
  return element(
    "figure",
    "",
    element("figcaption", "", element("b", "", own.title), " ", element("bdi", "", own.caption)),
    element("div", "rows", ...rows),
    element("small", "legend", ...key),
  );
}

// A signature's first bytes tell it from another. The rest shows under the pointer.
function field([name, value]) {
  return Object.assign(element("code", "", value.replace(/([0-9a-f]{16})[0-9a-f]{12,}…?/g, "$1…")), { title: `${name}: ${value}` });
}

function packetRow({ at, node, fate, kind, peer, size, fields, verdict, count }, began, namesNode) {
  const way = peer ? `${fate === "sent" ? "to" : "from"} ${peer}` : "";
  const where = [namesNode && `at ${node}`, way, size !== null && quantity(size, "B", 3)].filter(Boolean).join(", ");
  const time = began && at >= began ? `${(at - began).toFixed(1)} s` : "earlier";
  return element(
    "li",
    isRoutine({ fate, verdict }) ? "routine" : fate,
    element("span", "", element("b", "", FATES[fate]), element("small", "", time), count > 1 ? element("small", "", `last of ${count}`) : ""),
    element(
      "span",
      "",
      element("div", "", element("b", "", kind), " ", ...fields.slice(0, 1).map(field)),
      element("div", "verdict", verdict ?? ""),
      element("small", "", where, ...fields.slice(1).flatMap((each, index) => [`${where || index ? " · " : ""}${each[0]} `, field(each)])),
    ),
  );
}

function whyNone(scene, reports, filter) {
  if (!scene.is_inspected) return "Programs report no packets here: the run is a measurement, has over 100 nodes, or is from an earlier secbed.";
  if (!reports) return "The presenter does not share packets.";
  if (filter === "all") return "No packet has been reported. Some roles, such as probe, report none.";
  return `No ${filter === "drops" ? "drop" : "verdict"} has been reported so far.`;
}

// A program behind a forwarder cannot tell which link a packet came by.
function unplaced(ends, reports) {
  const nodes = ends.filter((node) => reports?.packets(node, "dropped").some(({ peer }) => !peer));
  return nodes.length ? `Drops with no known sender are listed at the node: see ${nodes.join(" and ")}.` : "";
}

function showPackets(chosen, scene, reports) {
  const filter = $("filter").elements.filter.value;
  const seen = (fate) =>
    chosen.flatMap((node, index) => reports?.packets(node, fate).filter(({ peer }) => chosen.length === 1 || peer === chosen[1 - index]) ?? []);
  const drops = seen("dropped");
  const others = filter === "drops" ? [] : [...seen("accepted"), ...seen("sent")];
  const wanted = [...drops, ...others.filter(({ verdict }) => verdict || filter === "all")];
  const alike = Map.groupBy(wanted, ({ node, fate, kind, verdict }) => `${node} ${fate} ${kind} ${reason(verdict)}`);
  const last = [...alike.values()].flatMap((each) => (each[0].fate === "dropped" ? { ...each.at(-1), count: each.length } : each.slice(-ALIKE[filter])));
  const rarity = (a, b) => (filter === "drops" ? a.count - b.count : 0);
  const latest = last.toSorted((a, b) => isRoutine(a) - isRoutine(b) || rarity(a, b) || b.at - a.at).slice(0, ROWS);
  const list = $("packets");
  const subject = `${chosen} ${filter}`;
  if (list.dataset.subject !== subject) list.scrollTop = 0;
  list.dataset.subject = subject;
  $("drops").classList.toggle("failed", !drops.every(isRoutine));
  // Rows would slide away under a reader who has scrolled down.
  setText($("held"), list.scrollTop > 0 ? "held" : "");
  if (list.scrollTop > 0) return;
  const rows = () => latest.map((packet) => packetRow(packet, reports.began, chosen.length > 1));
  const note = (chosen.length > 1 && unplaced(chosen, reports)) || (latest.length ? "" : whyNone(scene, reports, filter));
  refill(list, [subject, latest, note], () => [...(note ? [element("li", "none", note)] : []), ...rows()]);
}

export function showInspector({ chosen, scene, network, state, reports, choose }) {
  const [name, other] = chosen;
  $("inspector").hidden = !name;
  $("story").hidden = Boolean(name);
  if (!name) return;
  $("node-actions").hidden = Boolean(other);
  $("link-actions").hidden = !other;
  setText($("inspected"), linkName(chosen));
  if (other) {
    const directions = state.links.filter(({ from, to }) => chosen.includes(from) && chosen.includes(to));
    setText($("facts"), directions.map(describe).join("\n") || "out of range");
    refill($("related"), chosen, () => ["Ends:", ...chosen.map((end) => button(end, () => choose([end])))]);
  } else {
    const node = state.nodes.find((each) => each.name === name);
    const facts = [network.roles.get(name), network.attackers.has(name) && "attacker", node.address, node.state];
    setText($("facts"), facts.filter(Boolean).join(", "));
    const peers = network.neighbours.get(name);
    refill($("related"), [name, peers.length], () => [
      peers.length ? "Links to:" : "No links",
      ...peers.slice(0, LINKS).map((peer) => Object.assign(button(peer, () => choose([name, peer])), { ariaLabel: `Link to ${peer}` })),
      peers.length > LINKS ? `and ${counted(peers.length - LINKS, "other node")}` : "",
    ]);
  }
  const strips = (other ? [] : (reports?.strips() ?? [])).filter((strip) => strip.cells).toSorted((a, b) => a.node.localeCompare(b.node));
  const alike = (own) => strips.filter((each) => each !== own && each.title === own.title && `${each.legend}` === `${own.legend}`);
  const figures = strips.filter(({ node }) => node === name).map((own) => [own, ...alike(own).slice(0, OTHER_STRIPS)]);
  refill($("strips"), figures, () => figures.map(stripFigure));
  showPackets(chosen, scene, reports);
}

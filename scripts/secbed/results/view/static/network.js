// The nodes and links of a scene. Of a network that is too large to draw, it picks one node's neighbourhood.
import { $, button, counted, element, quantity, refill } from "./page.js";

const NEAR = 16; // nodes on the first ring
const SHOWN = 28;
const ROLES = 5;

export class Network {
  constructor({ nodes, roles, links, attackers, places, is_whole: isWhole }) {
    this.isWhole = isWhole;
    this.linkCount = links.length;
    this.attackers = new Set(attackers);
    this.roles = new Map(nodes.map((name, index) => [name, roles[index]]));
    this.roleCounts = [...Map.groupBy(roles, (role) => role)].map(([role, each]) => [role, each.length]);
    this.neighbours = new Map(nodes.map((name) => [name, []]));
    for (const [a, b] of links) {
      this.neighbours.get(nodes[a]).push(nodes[b]);
      this.neighbours.get(nodes[b]).push(nodes[a]);
    }
    this.places = new Map(Object.entries(places));
    const degree = (name) => this.neighbours.get(name).length;
    this.centre([nodes.reduce((best, name) => (degree(name) > degree(best) ? name : best))]);
  }

  has(name) {
    return this.roles.has(name);
  }

  // The nodes whose state the page needs. A whole network's comes unasked.
  get asked() {
    return this.isWhole ? [] : [...this.places.keys()];
  }

  matching(typed, most) {
    const wanted = typed.toLowerCase();
    const names = [...this.roles.keys()].filter((name) => name.toLowerCase().includes(wanted));
    return names.toSorted((a, b) => a.length - b.length).slice(0, most);
  }

  // Lays a node's neighbours out on a ring, and theirs on a second. A link that is already in view stays put.
  centre(names) {
    const [middle, ...others] = names;
    const isInView = others.length ? names.every((name) => this.places.has(name)) : middle === this.middle;
    if (this.isWhole || !middle || isInView) return;
    const near = [...new Set([...others, ...this.neighbours.get(middle)])].slice(0, NEAR);
    const seen = new Set([middle, ...this.neighbours.get(middle)]);
    const share = Math.floor((SHOWN - 1 - near.length) / near.length);
    const beyond = near.map((name) => {
      const own = this.neighbours.get(name).filter((other) => !seen.has(other)).slice(0, share);
      for (const other of own) seen.add(other);
      return own;
    });
    const radius = beyond.flat().length ? 0.5 : 1;
    const place = (slot, r) => [Math.cos, Math.sin].map((axis) => r * axis((2 * Math.PI * slot) / near.length));
    this.middle = middle;
    this.places = new Map([[middle, [0, 0]]]);
    near.forEach((name, slot) => {
      this.places.set(name, place(slot, radius));
      beyond[slot].forEach((other, index, own) => this.places.set(other, place(slot + (0.8 * (index + 0.5)) / own.length - 0.4, 1)));
    });
  }
}

export function showSummary(network, { totals }, choose) {
  $("summary").hidden = network.isWhole;
  if (network.isWhole) return;
  if (!$("summary").children.length) $("summary").append(...[1, 2, 3].map(() => element("p", "")));
  const [size, health, busiest] = $("summary").children;
  const links = (names) => names.flatMap((name) => [" ", button(name, () => choose([name]))]);
  const roles = network.roleCounts.toSorted((a, b) => b[1] - a[1]).map(([role, count]) => `${count.toLocaleString("en")} ${role}`);
  const degree = network.neighbours.get(network.middle).length;
  refill(size, [network.middle, network.roles.size, network.linkCount], () => [
    element("b", "", `${counted(network.roles.size, "node")}, ${counted(network.linkCount, "link")}`),
    ` (${roles.slice(0, ROLES).join(", ")}${roles.length > ROLES ? ", …" : ""}). Drawn: the neighbourhood of ${network.middle}`,
    degree > NEAR ? `, with ${NEAR} of its ${counted(degree, "link")}` : "",
  ]);
  refill(health, [totals.closed, totals.stopped, totals.some_stopped], ([closed, stopped, names]) => [
    element("span", closed || stopped ? "failed" : "", `${counted(closed, "link")} down, ${counted(stopped, "node")} stopped`),
    ...links(names),
  ]);
  // A name must not change under the pointer.
  if (busiest.matches(":hover, :focus-within")) return;
  refill(busiest, [quantity(totals.traffic, "bit/s"), totals.busiest], ([traffic, names]) => [
    `${traffic} sent${names.length ? ", most by" : ""}`,
    ...links(names),
  ]);
}

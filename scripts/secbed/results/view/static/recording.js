// Gives the state that the live console would have had at any time of a recorded trial. See recording.py.
import { bisect, linkName } from "./page.js";
import { Reports } from "./reports.js";
import { listed } from "./story.js";

const NAMED_NODES = 5;

const latest = (changes, now) => changes?.[bisect(changes, ([at]) => at <= now) - 1];

function isInContact({ contacts }, now) {
  return contacts?.some(([at, length, every]) => now >= at && (every ? (now - at) % every : now - at) < length) ?? true;
}

const isOpen = (link, now) => latest(link.shapes, now)[1][0] && isInContact(link, now);

export class Recording {
  #reports = new Reports();

  constructor({ reports, links, states, acting, ...rest }, id) {
    Object.assign(this, rest);
    this.scene.id = id;
    this.#reports.add(reports);
    this.states = new Map(Object.entries(states));
    this.acting = new Map(Object.entries(acting));
    this.outgoing = Map.groupBy(links, (link) => link.from);
    this.closable = links.filter(({ contacts, shapes }) => contacts || shapes.some(([, [up]]) => !up));
    this.stops = listed(this.scene.events).filter((index) => index < this.fired.length).map((index) => this.fired[index]);
  }

  reports(now) {
    return this.#reports.at(this.began, this.began + now, now < this.duration ? this.began + now : Infinity);
  }

  state(asked, now) {
    const names = new Set(this.scene.is_whole ? this.scene.nodes : asked);
    const isOver = now >= this.duration;
    const links = [...names].flatMap((name) => this.outgoing.get(name) ?? []).filter((link) => names.has(link.to));
    return {
      scene: this.scene.id,
      phase: isOver ? "over" : "playing",
      now,
      movement: this.movement && { ...this.movement, playing: false, until: now },
      nodes: [...names].map((name) => ({
        name,
        state: this.#stateOf(name, now),
        acting: !isOver && Boolean(this.acting.get(name)?.some(([start, end]) => start <= now && now <= end)),
      })),
      links: links.filter((link) => !(this.movement && link.radio) || isInContact(link, now)).map((link) => this.#link(link, now)),
      totals: this.scene.is_whole ? null : this.#totals(now),
      fired: bisect(this.fired, (at) => at <= now),
      times: this.fired,
      expectations: this.expectations.map((changes) => latest(changes, now)[1]),
      missed: isOver && this.missed,
      buttons: [],
    };
  }

  #stateOf(name, now) {
    return latest(this.states.get(name), now)?.[1] ?? "running";
  }

  #link(link, now) {
    const [, rate, delay, loss] = latest(link.shapes, now)[1];
    // A load is stamped in the middle of its interval.
    const [at, load] = latest(link.traffic, now + this.poll / 2) ?? [0, 0];
    const traffic = now < Math.min(at + 0.75 * this.poll, this.duration) ? load : 0;
    const inRange = this.movement && link.radio ? [[now, now]] : null;
    return { from: link.from, to: link.to, rate, delay, loss, traffic, is_sampled: link.is_sampled, open: isOpen(link, now), in_range: inRange };
  }

  #totals(now) {
    const stopped = [...this.states.keys()].filter((name) => this.#stateOf(name, now) !== "running");
    const closed = new Set(this.closable.filter((link) => !isOpen(link, now)).map((link) => linkName([link.from, link.to])));
    return { ...latest(this.loads, now)[1], closed: closed.size, stopped: stopped.length, some_stopped: stopped.slice(0, NAMED_NODES) };
  }
}

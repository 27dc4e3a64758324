// What the programs have reported: packets, strips and messages. Times are Unix times.
import { bisect } from "./page.js";

// A live page keeps this many of each list.
const KEPT = 1000;
// A node is marked for so many seconds after a drop, unless it had dropped another for that reason shortly before.
const DROPPING_FOR = 6;
const REPEATED_WITHIN = 30;

// Verdicts that differ only in their numbers are alike.
export const reason = (verdict) => verdict?.replace(/\d+/g, "");

// What a healthy network drops: an Interest that came by two paths, a second answer, and a mixture that adds nothing.
const ROUTINE = ["its nonce has been here before", "no Interest waits for it", "nothing new"];
export const isRoutine = ({ fate, verdict }) => fate === "dropped" && ROUTINE.some((words) => verdict?.startsWith(words));

function isDropping(drops, now) {
  const recent = drops.slice(bisect(drops, ({ at }) => at <= now - DROPPING_FOR - REPEATED_WITHIN)).filter((each) => !isRoutine(each));
  return [...Map.groupBy(recent, ({ verdict }) => reason(verdict)).values()].some(([first]) => first.at > now - DROPPING_FOR);
}

function file(lists, key, report) {
  if (!lists.has(key)) lists.set(key, []);
  const list = lists.get(key);
  list.splice(bisect(list, ({ at }) => at <= report.at), 0, report);
}

export class Reports {
  #packets = new Map();
  #strips = new Map();
  #messages = new Map();

  add({ packets, strips, sights }) {
    // Drops have a list of their own, so that no flood pushes them out.
    for (const each of packets) file(this.#packets, `${each.node} ${each.fate}`, each);
    for (const each of strips) file(this.#strips, `${each.node} ${each.title}`, each);
    for (const each of sights) file(this.#messages, each.id, each);
  }

  trim() {
    for (const list of this.#packets.values()) list.splice(0, list.length - KEPT);
    for (const list of this.#strips.values()) list.splice(0, list.length - 1);
    if (this.#messages.size <= KEPT) return;
    // As in the conductor: of the busiest node's older messages, those that the fewest parties saw.
    const [busiest] = [...Map.groupBy(this.#messages.values(), ([first]) => first.node).values()].toSorted((a, b) => b.length - a.length);
    const older = busiest.slice(0, Math.ceil(busiest.length / 2)).toSorted((a, b) => a.length - b.length);
    for (const [{ id }] of older.slice(0, Math.ceil(older.length / 2))) this.#messages.delete(id);
  }

  // What had been reported by `end`, in a round that began at `began` and has come to `now`.
  at(began, now, end) {
    const known = (list = []) => list.slice(0, bisect(list, ({ at }) => at <= end));
    const packets = (node, fate) => known(this.#packets.get(`${node} ${fate}`));
    return {
      began,
      now,
      packets,
      hasPackets: this.#packets.size > 0,
      hasMessages: this.#messages.size > 0,
      isDropping: (node) => isDropping(packets(node, "dropped"), now),
      strips: () => [...this.#strips.values()].flatMap((list) => known(list).slice(-1)),
      messages: () => [...this.#messages.values()].map((sights) => known(sights)).filter((sights) => sights.length),
    };
  }
}

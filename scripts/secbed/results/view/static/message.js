// One message side by side, as its sender, an eavesdropper and its receiver see it.
import { $, element, quantity, refill } from "./page.js";

const PARTIES = ["sender", "eavesdropper", "receiver"];
// Left alone, the panel turns to the latest message this often, so that there is time to read.
const SECONDS = 4;

let pinned = null; // the id of a message that the reader has turned to
let last = {}; // what the panel showed, and in which scene
let compared = null; // the counterpart of that in another variant, and when the reader turned there

// Ids differ between variants, so it is the sender's message with the same words, or else its latest.
function counterpart(messages, { flow, views }) {
  const own = messages.filter((each) => each.flow === flow);
  return own.findLast((each) => each.views[0]?.text === views[0]?.text) ?? own.at(-1);
}

// Each party's last word on a message. A party that has read it once, has read it.
function viewsOf(sights) {
  const of = (party) => sights.filter((each) => each.party === party);
  const views = PARTIES.map((party) => of(party).findLast(({ readable }) => readable) ?? of(party).at(-1) ?? null);
  return { id: sights[0].id, views, at: sights.at(-1).at, flow: views[0]?.node, parties: views.filter(Boolean).length };
}

function column(sight, index) {
  const party = PARTIES[index];
  if (!sight) return element("div", "sight", element("h3", "", party), element("small", "", "No report of it"));
  const isLeak = party === "eavesdropper" && sight.readable;
  const text = sight.readable ? sight.text : sight.text.replace(/..(?!$)/g, "$& ");
  const size = sight.size === null || sight.readable ? "" : `, ${quantity(sight.size, "B", 3)}`;
  return element(
    "div",
    `sight ${party} ${isLeak ? "leaked" : sight.readable ? "plain" : "sealed"}`,
    element("h3", "", sight.node === party ? party : `${party}: ${sight.node}`),
    Object.assign(element("code", "", text), { title: text }),
    Object.assign(element("small", "", element("b", "", `${sight.readable ? "Readable" : "Sealed"}${size}. `), sight.note), { title: sight.note }),
  );
}

export function showMessage(reports, scene, refresh) {
  $("message").hidden = !reports?.hasMessages;
  if ($("message").hidden) return;
  const all = reports.messages().map(viewsOf).toSorted((a, b) => a.at - b.at);
  const flows = Map.groupBy(all.filter(({ flow }) => flow), ({ flow }) => flow);
  const wanted = $("flow").value;
  refill($("flow"), [...flows.keys()].toSorted(), (names) => [
    new Option("the latest", ""),
    ...names.map((name) => new Option(`from ${name}`, name, false, name === wanted)),
  ]);
  // Of each sender's messages, those that the most parties have seen.
  const fullest = (messages) => {
    const most = Math.max(...messages.map(({ parties }) => parties));
    return messages.filter(({ parties }) => parties === most);
  };
  const overheard = [...flows.values()].filter((each) => each.some(({ views }) => views[1]));
  const senders = flows.has($("flow").value) ? [flows.get($("flow").value)] : overheard.length ? overheard : [...flows.values()];
  const messages = (flows.size ? senders.flatMap(fullest) : all).toSorted((a, b) => a.at - b.at);
  const settled = reports.now - (reports.now % SECONDS);
  const latest = messages.findLast(({ at }) => at <= settled) ?? messages[0];
  if (last.shown && last.scene !== scene) {
    compared = { id: counterpart(messages, last.shown)?.id, since: reports.now };
    pinned &&= compared.id;
  }
  if (compared && (reports.now < compared.since || reports.now > compared.since + SECONDS)) compared = null;
  const shown = messages.find(({ id }) => id === (pinned ?? compared?.id)) ?? latest;
  last = { scene, shown };
  refill($("sights"), shown?.views ?? [null, null, null], (views) => views.map(column));
  const turn = (id) => {
    pinned = id;
    compared = null;
    refresh();
  };
  // Past the last one, the panel follows the latest again.
  $("earlier").onclick = () => turn(messages[Math.max(messages.indexOf(shown) - 1, 0)]?.id);
  $("later").onclick = () => turn(messages[messages.indexOf(shown) + 1]?.id);
  $("flow").onchange = () => turn(null);
}

// The narration, the timeline and the expectations.
import { $, element, refill, setText } from "./page.js";

const MARKS = { held: "✓ held", failed: "✕ failed", waiting: "waiting", interrupted: "interrupted" };
const TOLD_EVENTS = 8;
const ROWS = 100; // on each side of the current event

let verdicts = { each: [], latest: 0 };

// The events that the timeline lists. Where a story is told, the lines between its sentences are stage directions.
export function listed(events) {
  const told = [...events.keys()].filter((index) => events[index].say);
  return told.length >= TOLD_EVENTS ? told : [...events.keys()];
}

function row([className, first, text, aside, title = ""]) {
  const words = element("span", "", text, ...(aside ? [" ", element("small", "", aside)] : []));
  return Object.assign(element("li", className, element("span", "", first), words), { title });
}

// Moves a list when another of its rows comes into play, and otherwise leaves it to the reader.
function fill(list, rows, inPlay) {
  refill(list, rows, () => rows.map(row));
  const position = `${inPlay} ${rows[inPlay]?.[2]} ${list.clientHeight}`;
  if (list.dataset.position === position) return;
  list.dataset.position = position;
  list.scrollTop = list.children[Math.max(inPlay - 1, 0)]?.offsetTop ?? 0;
}

function showEvents({ events }, { fired, times, missed, now, paused, phase }) {
  const all = listed(events);
  const current = all.findLast((index) => index < fired);
  const shown = all.slice(Math.max(all.indexOf(current) - ROWS, 0), all.indexOf(current) + ROWS);
  // Waits and pauses hold the rest of the timeline back.
  const held = fired ? (times[fired - 1] ?? events[fired - 1].at) - events[fired - 1].at : 0;
  const rows = shown.map((index) => {
    const [kind, mark] = index === current ? ["current", "▸ "] : index < fired ? ["", "✓ "] : ["ahead", ""];
    const { say, text } = events[index];
    const at = times[index] ?? events[index].at + (index < fired ? 0 : held);
    return [kind, `${mark}${Number(at.toFixed(events.at(-1).at < 60 ? 1 : 0))} s`, say ?? text];
  });
  if (missed) rows.splice(shown.indexOf(current) + 1, 0, ["failed", "✕", `Missed: ${missed}`]);
  fill($("events"), rows, shown.indexOf(current));
  const last = events[fired - 1];
  const waiting = last?.holds && phase === "playing" ? `, waiting ${last.text}` : "";
  setText($("clock"), paused ? "paused" : `${Math.max(Math.floor(now), 0)} s${waiting}`);
}

function showExpectations({ expectations }) {
  const each = expectations.map(({ verdict }) => verdict);
  const having = (wanted) => each.filter((verdict) => verdict === wanted).length;
  const failed = each.indexOf("failed");
  if (`${each}` !== `${verdicts.each}`) {
    const changed = each.findLastIndex((verdict, index) => verdict !== verdicts.each[index] && verdict !== "waiting");
    verdicts = { each, latest: changed >= 0 ? changed : each.indexOf("waiting") };
  }
  const rows = expectations.map(({ verdict, say, text, measured }) => [verdict, MARKS[verdict], say || text, measured, text]);
  fill($("expectations"), rows, failed >= 0 ? failed : verdicts.latest);
  const others = ["failed", "interrupted"].filter(having).map((verdict) => `, ${having(verdict)} ${verdict}`);
  setText($("tally"), `${having("held")} of ${each.length} held${others.join("")}`);
  $("expectations").parentElement.hidden = !each.length;
}

export function showStory(scene, state) {
  const said = scene.events.slice(0, state.fired).findLast((event) => event.say)?.say;
  setText($("narration"), state.phase === "starting" ? "The next round is starting…" : (said ?? scene.description));
  $("narration").hidden = !scene.description && !scene.events.some((event) => event.say);
  $("description").hidden = !scene.events.some((event) => event.say);
  showEvents(scene, state);
  showExpectations(state);
}

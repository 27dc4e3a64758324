// Plays the recordings that the page holds.
import { showCharts } from "./charts.js";
import { $, bisect, setText } from "./page.js";
import { Recording } from "./recording.js";
import { refresh, start } from "./view.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 10, 60];
const FRAME = 100; // milliseconds

async function unpack() {
  const bytes = Uint8Array.from(atob($("recordings").textContent), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json()).map((each, index) => new Recording(each, index));
}

const recordings = await unpack();
let [shown] = recordings;
let now = 0;
let timer = null;

const clock = (seconds) =>
  shown.duration < 20 ? `${seconds.toFixed(1)} s` : `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function seek(time) {
  now = Math.min(Math.max(time, 0), shown.duration);
  if (now === shown.duration) pause();
  Object.assign($("seek"), { max: shown.duration, value: now, ariaValueText: clock(now) });
  setText($("time"), `${clock(now)} of ${clock(shown.duration)}`);
  showCharts(shown.charts, now);
  return refresh();
}

function pause() {
  clearInterval(timer);
  timer = null;
  setText($("play"), "Play");
}

function play() {
  let last = performance.now();
  timer = setInterval(() => {
    const elapsed = performance.now() - last;
    last += elapsed;
    seek(now + (elapsed / 1000) * $("speed").value);
  }, FRAME);
  setText($("play"), "Pause");
  if (now === shown.duration) seek(0);
}

// Variants differ in how long they wait, so the other one goes on from the same event.
function turnTo(other) {
  const count = bisect(shown.fired, (at) => at <= now);
  const since = now - (shown.fired[count - 1] ?? 0);
  const isAlike = other.fired.length === shown.fired.length && now < shown.duration;
  const time = Math.min((other.fired[count - 1] ?? 0) + since, (other.fired[count] ?? Infinity) - 0.001);
  const wanted = isAlike ? time : (now / shown.duration) * other.duration;
  shown = other;
  $("variant").selectedIndex = recordings.indexOf(other);
  return seek(wanted);
}

// The recording that has this switch the other way, and the others as they are.
function flipped(from, index) {
  const wanted = JSON.stringify(from.switches.map(({ label, on }, at) => ({ label, on: at === index ? !on : on })));
  return recordings.find(({ switches }) => JSON.stringify(switches) === wanted);
}

// Where one switch at a time does not lead to every recording, each gets a button.
const reached = new Set([shown]);
for (const each of reached) each.switches.forEach((_, index) => reached.add(flipped(each, index) ?? each));
const positions = (list) => new Set([...list].map(({ switches }) => JSON.stringify(switches))).size;
const offered = positions(reached) < positions(recordings) ? recordings : [];

start({
  scene: () => shown.scene,
  state: (names) => ({
    ...shown.state(names, now),
    switches: shown.switches.map((each, index) => ({ ...each, may_flip: Boolean(flipped(shown, index)) })),
    variants: offered.map((each) => ({ label: each.label, is_shown: each === shown })),
  }),
  reports: () => shown.reports(now),
  act: (kind, { index }) => turnTo(kind === "variant" ? recordings[index] : flipped(shown, index)),
});
$("replay").hidden = false;
$("speed").append(...SPEEDS.map((speed) => new Option(`${speed}×`, speed, false, speed === 1)));
$("variant").append(...recordings.map(({ label }) => new Option(label)));
$("variant").hidden = recordings.length < 2;
$("variant").addEventListener("change", () => turnTo(recordings[$("variant").selectedIndex]));
$("play").addEventListener("click", () => (timer ? pause() : play()));
$("back").addEventListener("click", () => seek(shown.stops.findLast((at) => at < now - (timer ? 1 : 0)) ?? 0));
$("forth").addEventListener("click", () => seek(shown.stops.find((at) => at > now) ?? shown.duration));
$("seek").addEventListener("input", () => seek(Number($("seek").value) > shown.duration - 0.005 ? shown.duration : Number($("seek").value)));
await seek(0);
if (!matchMedia("(prefers-reduced-motion)").matches) play();

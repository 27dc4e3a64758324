// Where moving nodes are. A state has their next moments, and frames in between are worked out here.
import { bisect, shape } from "./page.js";

// Few, because each frame repaints the picture, on the cores that the scenario needs.
const FRAMES_A_SECOND = 10;
const MARGIN = 24;
const isCalm = matchMedia("(prefers-reduced-motion)");
let timer;

function placeAt(track, now) {
  const next = bisect(track, ([time]) => time <= now);
  if (next === 0 || next === track.length) return track[Math.max(next - 1, 0)].slice(1);
  const [[start, ...from], [end, ...to]] = [track[next - 1], track[next]];
  return from.map((value, axis) => value + ((now - start) / (end - start)) * (to[axis] - value));
}

// Draws the plane, and gives a function that finds each node on it at a time.
export function drawGround(layer, { area: [left, bottom, across, up], ranges }, [width, height], showsRanges) {
  const zoom = Math.min((width - 2 * MARGIN) / across, (height - 2 * MARGIN) / up);
  const locate = ([x, y]) => [width / 2 + (x - left - across / 2) * zoom, height / 2 - (y - bottom - up / 2) * zoom];
  const [x, y] = locate([left, bottom + up]);
  shape(layer, "rect", { x, y, width: across * zoom, height: up * zoom, class: "ground" });
  const discs = Object.entries(showsRanges ? ranges : {}).map(([name, range]) => [
    name,
    shape(layer, "circle", { r: range * zoom, class: "range" }),
  ]);
  return (tracks, now) => {
    const at = new Map(Object.entries(tracks).map(([name, track]) => [name, locate(placeAt(track, now))]));
    for (const [name, disc] of discs) disc.setAttribute("transform", `translate(${at.get(name)})`);
    return at;
  };
}

// Calls `frame` with the time, now and until the next state comes.
export function animate({ now, movement }, frame) {
  const since = performance.now();
  clearInterval(timer);
  frame(now);
  if (!movement?.playing || isCalm.matches) return;
  timer = setInterval(() => frame(Math.min(now + (performance.now() - since) / 1000, movement.until)), 1000 / FRAMES_A_SECOND);
}

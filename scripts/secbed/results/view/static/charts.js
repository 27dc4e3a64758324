// Small line charts, one group at a time.
import { $, button, element, refill, shape } from "./page.js";

const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"];
const DASHES = ["none", "7 3", "2 3", "8 3 2 3"];
const PLOT = { left: 44, right: 396, top: 10, bottom: 128 };

let chosen = null;
let redraw;

const stroke = (index) => ({ stroke: COLOURS[index % COLOURS.length], "stroke-dasharray": DASHES[index % DASHES.length], class: "line" });
const across = (seconds, at) => PLOT.left + ((at - seconds[0]) / (seconds.at(-1) - seconds[0] || 1)) * (PLOT.right - PLOT.left);

// A round distance between ticks, of which `span` has at most `most`.
function tick(span, most) {
  const power = 10 ** Math.floor(Math.log10(span / most));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => span / step <= most * 1.0001);
}

function chart({ title, seconds, lines }) {
  const section = element("section", "", element("h2", "", title));
  const svg = shape(section, "svg", { viewBox: "0 0 420 150", role: "img", "aria-label": title });
  const highest = Math.max(...Object.values(lines).flat());
  const [rise, run] = [tick(highest, 4), tick(seconds.at(-1) - seconds[0] || 1, 6)];
  const steps = Math.ceil(highest / rise - 1e-9);
  const up = (value) => PLOT.bottom - (value / (steps * rise)) * (PLOT.bottom - PLOT.top);
  const digits = (value) => String(Number(value.toPrecision(3)));
  for (let step = 0; step <= steps; step++) {
    const y = up(step * rise);
    shape(svg, "line", { x1: PLOT.left, x2: PLOT.right, y1: y, y2: y, class: "grid" });
    shape(svg, "text", { x: PLOT.left - 5, y: y + 4, "text-anchor": "end" }).textContent = digits(step * rise);
  }
  for (let at = Math.ceil(seconds[0] / run) * run; at <= seconds.at(-1); at += run) {
    shape(svg, "text", { x: across(seconds, at), y: PLOT.bottom + 17, "text-anchor": "middle" }).textContent = `${digits(at)} s`;
  }
  const legend = section.appendChild(element("small", "legend"));
  Object.entries(lines).forEach(([name, values], index) => {
    // The extra point makes a dot of a value between two gaps.
    const point = (value, at) => `${across(seconds, seconds[at]).toFixed(1)} ${up(value).toFixed(1)}`;
    const path = values.map((value, at) => (value === null ? "" : `${(values[at - 1] ?? null) === null ? `M${point(value, at)}` : ""}L${point(value, at)}`));
    shape(svg, "path", { d: path.join(""), ...stroke(index) });
    const entry = legend.appendChild(element("span", ""));
    shape(shape(entry, "svg", { viewBox: "0 0 24 8" }), "path", { d: "M0 4H24", ...stroke(index) });
    entry.append(" ", name);
  });
  shape(svg, "line", { y1: PLOT.top, y2: PLOT.bottom, class: "now" });
  return section;
}

// In a replay, `now` is marked.
export function showCharts(groups, now) {
  const group = groups.find(({ title }) => title === chosen) ?? groups[0];
  refill($("boards"), [groups.map(({ title }) => title), group?.title], ([titles]) =>
    titles.map((title) => {
      const choose = () => {
        chosen = title;
        redraw();
      };
      return Object.assign(button(title, choose), { ariaPressed: title === group.title });
    }),
  );
  redraw = () => showCharts(groups, now);
  refill($("charts"), group?.charts ?? [], (charts) => charts.map(chart));
  if (now === undefined) return;
  $("charts").querySelectorAll(".now").forEach((line, index) => line.setAttribute("transform", `translate(${across(group.charts[index].seconds, now)})`));
}

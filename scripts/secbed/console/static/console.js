// A scenario's text is only ever set as text.
import { drawTopology, pairs } from "./topology.js";

const MARKS = { held: "✓ held", failed: "✕ failed", waiting: "waiting" };
const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"];
const DASHES = ["solid", "dash", "dot", "dashdot"];
const SLOW = { rate: "64kbit", delay: "300ms" };

const $ = (id) => document.getElementById(id);
const charts = new Map();
let state;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function row(className, first, text, aside = "") {
  return element("li", className, element("span", "", first), element("span", "", text, element("small", "", aside)));
}

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`api/${path}`, body && post);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

async function showState() {
  const before = state?.events.findLastIndex((event) => event.fired);
  state = await call("state");
  document.title = $("title").textContent = state.title;
  $("description").textContent = state.description;
  $("round").textContent = `Round ${state.round}`;
  $("pause").textContent = state.paused ? "Play" : "Pause";
  $("grafana").hidden = !state.grafana;
  $("grafana").href = `http://127.0.0.1:${state.grafana}/`;
  const narration = state.events.findLast((event) => event.fired && event.say)?.say ?? "";
  if ($("narration").textContent !== narration) $("narration").textContent = narration;
  if (!$("node").length) {
    $("node").append(...state.nodes.map((node) => new Option(node.name)));
    $("link").append(...[...pairs(state.links).keys()].map((name) => new Option(name)));
  }
  drawTopology($("topology"), state);
  const current = state.events.findLastIndex((event) => event.fired);
  $("events").replaceChildren(
    ...state.events.map((event, index) => {
      const kind = index === current ? "current" : event.fired ? "" : "ahead";
      return row(kind, `${event.fired ? "✓ " : ""}${Number(event.at.toFixed(1))} s`, event.say ?? event.text);
    }),
  );
  if (current !== before) $("events").scrollTop = ($("events").children[current]?.offsetTop ?? 0) - 200;
  $("expectations").replaceChildren(
    ...state.expectations.map(({ verdict, text, measured }) => row(verdict, MARKS[verdict], text, measured)),
  );
}

async function showCharts() {
  for (const [index, { title, seconds, lines }] of (await call("charts")).entries()) {
    if (!charts.has(index)) {
      charts.set(index, $("charts").appendChild(element("section", "", element("h2", ""), element("div", ""))));
    }
    const [heading, plot] = charts.get(index).children;
    heading.textContent = title;
    const traces = Object.entries(lines).map(([name, y], number) => ({
      // Plotly reads some HTML in a name.
      name: element("span", "", name).innerHTML,
      x: seconds,
      y,
      mode: "lines",
      line: { color: COLOURS[number % COLOURS.length], dash: DASHES[number % DASHES.length], width: 2 },
    }));
    const layout = {
      margin: { l: 45, r: 5, t: 5, b: 25 },
      font: { family: "system-ui, sans-serif", size: 13 },
      showlegend: true,
      xaxis: { ticksuffix: " s", zeroline: false, range: [seconds[0], 0] },
      yaxis: { rangemode: "tozero" },
    };
    await Plotly.react(plot, traces, layout, { staticPlot: true, responsive: true });
  }
}

async function repeat(show, milliseconds, onFailure) {
  for (let failed = false; ; await new Promise((resolve) => setTimeout(resolve, milliseconds))) {
    try {
      await show();
      if (failed) $("problem").textContent = "";
      failed = false;
    } catch {
      $("problem").textContent = onFailure;
      failed = true;
    }
  }
}

const link = (settings) => call("link", { ends: $("link").value.split(" – "), settings });
const fault = (kind) => call("fault", { node: $("node").value, kind });
const actions = {
  pause: () => call("pace", { command: state.paused ? "play" : "pause" }),
  step: () => call("pace", { command: "step" }),
  restart: () => call("pace", { command: "restart" }),
  cut: () => link({ state: "down" }),
  slow: () => link(SLOW),
  mend: () => link({}),
  kill: () => fault("kill"),
  revive: () => fault("restart"),
};
for (const [id, action] of Object.entries(actions)) {
  $(id).addEventListener("click", () => {
    $("problem").textContent = "";
    action().then(showState, (error) => ($("problem").textContent = error.message));
  });
}
repeat(showState, 500, "The conductor does not answer.");
repeat(showCharts, 2000, "Prometheus does not answer.");

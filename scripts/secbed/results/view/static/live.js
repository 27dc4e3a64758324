// Shows the round that the conductor is playing.
import { showCharts } from "./charts.js";
import { $, setText } from "./page.js";
import { Reports } from "./reports.js";
import { act, refresh, start } from "./view.js";

const PATIENCE = 4;

let state;
let reports = new Reports();
let cursor = { era: "", after: 0 };

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`api/${path}`, body && post);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

async function latestState(names) {
  state = await call(`state?${new URLSearchParams(names.map((name) => ["node", name]))}`);
  document.body.classList.toggle("driven", state.may_drive);
  setText($("round"), `Round ${state.round}${state.may_drive ? "" : ", read-only"}`);
  setText($("pause"), state.paused ? "Play" : "Pause");
  $("share").checked = state.shared;
  $("grafana").hidden = !state.grafana;
  $("grafana").href = `http://127.0.0.1:${state.grafana}/`;
  return state;
}

async function latestReports({ may_drive: mayDrive, shared, began, now }) {
  if (!mayDrive && !shared) return null;
  const news = await call(`reports?${new URLSearchParams(cursor)}`);
  if (news.era !== cursor.era) reports = new Reports();
  reports.add(news);
  reports.trim();
  cursor = { era: news.era, after: news.after };
  return reports.at(began, began + now, Infinity);
}

// It complains after some failures in a row, since Prometheus may start later than the page.
async function repeat(show, milliseconds, onFailure) {
  for (let failures = 0; ; await new Promise((resolve) => setTimeout(resolve, milliseconds))) {
    try {
      await show();
      if (failures >= PATIENCE) $("problem").textContent = "";
      failures = 0;
    } catch (error) {
      if (++failures >= PATIENCE) setText($("problem"), onFailure);
      console.error(error);
    }
  }
}

start({ scene: () => call("scene"), state: latestState, reports: latestReports, act: call });
$("live").hidden = false;
$("pause").addEventListener("click", () => act("pace", { command: state.paused ? "play" : "pause" }));
for (const command of ["step", "restart"]) $(command).addEventListener("click", () => act("pace", { command }));
$("share").addEventListener("change", () => act("share", { on: $("share").checked }));
repeat(refresh, 500, "The conductor does not answer.");
repeat(async () => showCharts(await call("charts")), 2000, "Prometheus does not answer.");

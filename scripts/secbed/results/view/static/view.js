// The page, which shows a live round or a replay. Its source gives the scene, the state, the reports and the charts.
import { showControls } from "./controls.js";
import { showInspector } from "./inspector.js";
import { showMessage } from "./message.js";
import { Network, showSummary } from "./network.js";
import { $, refill, setText } from "./page.js";
import { showStory } from "./story.js";
import { drawTopology, focusOn } from "./topology.js";

const SLOW = { rate: "64kbit", delay: "300ms" };
const SUGGESTIONS = 20;

let source;
let scene;
let network;
// One node, or the two ends of a link. A click only chooses, and the inspector's buttons act.
let chosen = [];
let showing = Promise.resolve();

// One at a time, so that a state always belongs to the neighbourhood that is drawn.
export function refresh() {
  const next = () => show(chosen);
  showing = showing.then(next, next);
  return showing;
}

async function show(chosen) {
  network?.centre(chosen);
  let state = await source.state(network?.asked ?? []);
  if (state.scene !== scene?.id) {
    scene = await source.scene();
    network = new Network(scene);
    if (!chosen.every((name) => network.has(name))) return void choose([]);
    network.centre(chosen);
    state = await source.state(network.asked);
  }
  const reports = await source.reports(state);
  document.title = scene.title;
  setText($("title"), scene.title);
  setText($("description"), scene.description);
  $("attacker-key").hidden = !scene.attackers.length;
  $("drop-key").hidden = !reports?.hasPackets;
  showControls($("controls"), state, act);
  showMessage(reports, scene.id, refresh);
  showSummary(network, state, choose);
  showInspector({ chosen, scene, network, state, reports, choose });
  showStory(scene, state);
  drawTopology($("topology"), { network, state, reports, chosen, choose });
}

async function choose(names) {
  const before = chosen;
  chosen = names;
  await refresh();
  if (!names.length) return focusOn(before[0]);
  $("inspector").focus({ preventScroll: true });
  $("inspector").scrollIntoView({ block: "nearest" });
}

export async function act(path, body) {
  $("problem").textContent = "";
  try {
    await source.act(path, body);
    await refresh();
  } catch (error) {
    $("problem").textContent = error.message;
  }
}

function find(event) {
  event.preventDefault();
  const typed = $("find").value.trim();
  const [name] = network.matching(typed, 1);
  $("problem").textContent = name || !typed ? "" : `No node is named “${typed}”.`;
  if (!name || !typed) return;
  $("find").value = "";
  choose([name]);
}

export function start(given) {
  source = given;
  const link = (settings) => act("link", { ends: chosen, settings });
  const fault = (kind) => act("fault", { node: chosen[0], kind });
  const actions = {
    cut: () => link({ state: "down" }),
    slow: () => link(SLOW),
    mend: () => link({}),
    kill: () => fault("kill"),
    revive: () => fault("restart"),
  };
  // The second half of a double click may land on a button that the first has just brought there.
  for (const [id, action] of Object.entries(actions)) $(id).addEventListener("click", ({ detail }) => detail < 2 && action());
  $("close").addEventListener("click", () => choose([]));
  $("filter").addEventListener("change", refresh);
  $("packets").addEventListener("scrollend", refresh);
  $("finder").addEventListener("submit", find);
  $("find").addEventListener("input", (event) => {
    if (event.inputType === "insertReplacementText" || !event.inputType) return network.has($("find").value) && find(event);
    refill($("found"), network.matching($("find").value.trim(), SUGGESTIONS), (names) => names.map((name) => new Option(name)));
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && chosen.length && choose([]));
  addEventListener("resize", refresh);
}

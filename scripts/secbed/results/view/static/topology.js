// Draws the nodes and links. Elements are made once, so that focus stays and the traffic's motion does not jump.
import { placeLabels } from "./labels.js";
import { animate, drawGround } from "./movement.js";
import { linkName, quantity, setAttributes, setText, shape } from "./page.js";

const LABELLED_NODES = 50;
const LABELLED_MOVING_NODES = 30;
// Past this many, roles and rates would run into the names.
const ANNOTATED_NODES = 9;
const LINE = 16; // the height of a line of text

let picture = null;

export function focusOn(name) {
  picture.nodes.get(name)?.group.focus();
}

// The picture has the shape of its box, at 16 units to the rem.
function frameOf(svg) {
  const scale = 16 / parseFloat(getComputedStyle(document.documentElement).fontSize);
  return [svg.clientWidth, svg.clientHeight].map((pixels) => 20 * Math.max(Math.round((pixels * scale) / 20), 5));
}

function choosable(group, label, choose) {
  setAttributes(group, { role: "button", "aria-label": label });
  shape(group, "title").textContent = label;
  group.addEventListener("click", choose);
  group.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  });
  return group;
}

class Picture {
  nodes = new Map();
  links = new Map();

  constructor(svg, frame, { network, state, choose }) {
    Object.assign(this, { frame, network, choose, places: network.places, isMoving: Boolean(state.movement) });
    const count = state.nodes.length;
    this.isLabelled = count <= (this.isMoving ? LABELLED_MOVING_NODES : LABELLED_NODES);
    this.isAnnotated = count <= ANNOTATED_NODES && !this.isMoving && frame[0] > 500;
    this.radius = !this.isLabelled ? 5 : this.isMoving || count > 30 || frame[0] < 500 ? 8 : 11;
    svg.setAttribute("viewBox", `0 0 ${frame.join(" ")}`);
    svg.classList.toggle("moving", this.isMoving);
    svg.classList.toggle("small", this.radius < 11);
    svg.replaceChildren();
    const ground = shape(svg, "g");
    this.linkLayer = shape(svg, "g");
    for (const { name } of state.nodes) this.nodes.set(name, this.#makeNode(svg, name));
    if (this.isMoving) {
      this.locate = drawGround(ground, state.movement, frame, this.isLabelled);
    } else {
      const at = this.#spread();
      this.locate = () => at;
      if (this.isLabelled) this.#label(at, state.links);
    }
  }

  // A wide layout is turned on its side in a tall frame.
  #spread() {
    const [width, height] = this.frame;
    const margin = [Math.min(60, width / 12), this.isAnnotated ? 58 : 40];
    const locate = ([x, y]) => [width / 2 + (width / 2 - margin[0]) * x, height / 2 - (height / 2 - margin[1]) * y];
    return new Map([...this.places].map(([name, [x, y]]) => [name, locate(height > width ? [-y, -x] : [x, y])]));
  }

  #makeNode(svg, name) {
    const r = this.radius;
    const role = this.network.roles.get(name);
    // A large picture would take too many presses of Tab to cross, and its nodes can be found by name.
    const group = shape(svg, "g", { class: "node", tabindex: this.isLabelled ? 0 : -1 });
    choosable(group, `${name} (${role})`, () => this.choose([name]));
    shape(group, "circle", { r: 1.7 * r, class: "halo" });
    const diamond = { d: `M0 ${-1.3 * r}L${1.3 * r} 0L0 ${1.3 * r}L${-1.3 * r} 0Z`, class: "mark attacker" };
    shape(group, ...(this.network.attackers.has(name) ? ["path", diamond] : ["circle", { r, class: "mark" }]));
    shape(group, "text", { y: r / 2, class: "drop", "font-size": 1.5 * r }).textContent = "!";
    const label = shape(group, "g", { class: this.isLabelled ? "label" : "label crowded", transform: `translate(0 ${-r - 10})` });
    const title = shape(label, "text", { y: 5 });
    title.textContent = name;
    const aside = shape(label, "text", { y: this.isAnnotated ? 5 + LINE : 5 - LINE, class: "aside" });
    aside.textContent = this.isAnnotated ? role : "";
    return { group, label, title, aside, role };
  }

  #label(at, links) {
    const lines = links.map((link) => [at.get(link.from), at.get(link.to)]);
    const rates = lines.map(([a, b]) => [[(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], ...(this.isAnnotated ? [80, LINE] : [0, 0])]);
    const labels = [...this.nodes].map(([name, { title, aside }]) => ({
      at: at.get(name),
      size: [Math.max(title.getComputedTextLength(), aside.getComputedTextLength()) + 6, (1 + this.isAnnotated) * LINE + 3],
    }));
    const room = { lines, reserved: this.isAnnotated ? rates : [], radius: 1.55 * this.radius, frame: this.frame };
    const offsets = placeLabels(labels, room);
    [...this.nodes.values()].forEach(({ group, label, aside }, index) => {
      if (!offsets[index]) return label.classList.add("crowded");
      const [x, y] = offsets[index];
      label.setAttribute("transform", `translate(${x} ${y - (this.isAnnotated * LINE) / 2})`);
      // So that a click between the mark and its name is no miss.
      shape(group, "line", { x2: x, y2: y, class: "reach" });
      if (y >= 0) aside.setAttribute("y", 5 + LINE);
    });
  }

  #makeLink(name, ends) {
    const group = choosable(shape(this.linkLayer, "g", { class: "link" }), name, () => this.choose(ends));
    const kinds = ["reach", "wire", ...(this.isMoving ? [] : ["flow", "flow"])];
    return { group, ends, lines: kinds.map((kind) => shape(group, "polyline", { class: kind })), label: shape(group, "text", { class: "aside" }) };
  }

  update({ state, reports, chosen }) {
    for (const node of state.nodes) {
      const { group, aside, role } = this.nodes.get(node.name);
      const isStopped = node.state !== "running";
      group.classList.toggle("acting", node.acting);
      group.classList.toggle("stopped", isStopped);
      group.classList.toggle("dropping", Boolean(reports?.isDropping(node.name)));
      group.classList.toggle("chosen", chosen.length === 1 && chosen[0] === node.name);
      setText(aside, isStopped ? `✕ ${node.state}` : this.isAnnotated ? role : "");
    }
    const pairs = Map.groupBy(state.links, (link) => linkName([link.from, link.to]));
    for (const [name, { group }] of this.links) if (!pairs.has(name) && this.links.delete(name)) group.remove();
    for (const [name, directions] of pairs) {
      if (!this.links.has(name)) this.links.set(name, this.#makeLink(name, [directions[0].from, directions[0].to]));
      const link = Object.assign(this.links.get(name), { windows: directions[0].in_range });
      const isClosed = directions.every(({ open }) => !open);
      const loads = link.ends.map((end) => directions.find(({ from, open }) => from === end && open)?.traffic ?? 0);
      const traffic = loads[0] + loads[1];
      link.group.classList.toggle("closed", isClosed);
      link.group.classList.toggle("radio", Boolean(link.windows));
      link.group.classList.toggle("busy", traffic > 0);
      link.group.classList.toggle("chosen", name === linkName(chosen));
      const atLeast = directions.some((each) => each.is_sampled) ? "≥ " : "";
      const words = this.isAnnotated ? ["✕ down", traffic ? atLeast + quantity(traffic, "bit/s") : ""] : [this.isLabelled ? "✕" : "", ""];
      setText(link.label, words[isClosed ? 0 : 1]);
      link.lines.slice(2).forEach((flow, index) => {
        flow.style.strokeWidth = loads[index] >= 1 ? (Math.log10(loads[index]) * this.radius) / 7 : 0;
      });
    }
    if (this.isMoving || !this.isPlaced) animate(state, (now) => this.#place(this.locate(state.movement?.tracks, now), now));
    this.isPlaced = true;
  }

  #place(at, now) {
    for (const [name, { group }] of this.nodes) group.setAttribute("transform", `translate(${at.get(name)})`);
    for (const { group, ends, lines, label, windows } of this.links.values()) {
      const [a, b] = ends.map((name) => at.get(name));
      group.classList.toggle("far", windows?.every(([start, end]) => now < start || now > end) ?? false);
      lines.forEach((line, index) => line.setAttribute("points", index === 3 ? `${b} ${a}` : `${a} ${b}`));
      setAttributes(label, { x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2 + 5 });
    }
  }
}

export function drawTopology(svg, shown) {
  const frame = frameOf(svg);
  if (picture?.places !== shown.network.places || `${picture.frame}` !== `${frame}`) {
    const [focused] = [...(picture?.nodes ?? [])].find(([, { group }]) => group === document.activeElement) ?? [];
    picture = new Picture(svg, frame, shown);
    focusOn(focused);
  }
  picture.update(shown);
}

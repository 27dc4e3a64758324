// The scenario's own switches and buttons. They are made once, so that focus and typing survive each update.
import { button, element, setText } from "./page.js";

let made = { layout: "" };

function makeSwitch({ label }, index, act) {
  const position = element("b", "");
  position.ariaHidden = true;
  const button = element("button", "switch", position, label);
  button.role = "switch";
  button.addEventListener("click", () => act("switch", { index, on: button.ariaChecked !== "true" }));
  return { button, position };
}

function makeButton({ label, field, text, length }, index, mayDrive, act) {
  const input = field && mayDrive && Object.assign(element("input", ""), { value: text, maxLength: length });
  if (input) input.ariaLabel = `${label}: ${field}`;
  const output = element("output", "");
  const top = element("div", "", ...(input ? [input] : []), element(mayDrive ? "button" : "b", "", label));
  const form = element("form", input ? "wide" : "", top, output);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act("button", { index, text: input ? input.value : null });
  });
  return { form, output };
}

function replyText(reply) {
  if (!reply) return "";
  if (reply.is_busy) return "working…";
  return [`${reply.has_failed ? "✕" : "→"} ${reply.text}`, ...reply.quotes.toReversed().map((quote) => `“${quote}”`)].join(" ");
}

export function showControls(section, { switches, buttons, variants = [], may_drive: mayDrive }, act) {
  const layout = JSON.stringify([mayDrive, [...switches, ...buttons, ...variants].map(({ label }) => label)]);
  if (made.layout !== layout) {
    made = {
      layout,
      switches: switches.map((each, index) => makeSwitch(each, index, act)),
      buttons: buttons.map((each, index) => makeButton(each, index, mayDrive, act)),
      variants: variants.map(({ label }, index) => button(label, () => act("variant", { index }))),
    };
    const panel = element("div", "switches", ...made.switches.map(({ button }) => button));
    if (variants.length) panel.prepend(element("div", "variants", "Recorded with", ...made.variants));
    section.replaceChildren(panel, ...made.buttons.map(({ form }) => form));
    section.hidden = !switches.length && !buttons.length;
  }
  switches.forEach(({ on, may_flip: mayFlip = mayDrive }, index) => {
    made.switches[index].button.disabled = !mayFlip;
    made.switches[index].button.ariaChecked = on;
    setText(made.switches[index].position, on ? "ON" : "OFF");
  });
  variants.forEach(({ is_shown: isShown }, index) => (made.variants[index].ariaPressed = isShown));
  buttons.forEach(({ reply }, index) => {
    made.buttons[index].form.hidden = !mayDrive && !reply;
    setText(made.buttons[index].output, replyText(reply));
    made.buttons[index].output.classList.toggle("failed", Boolean(reply?.has_failed));
  });
}

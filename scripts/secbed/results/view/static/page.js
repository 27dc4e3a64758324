// What the page's scripts share. Whatever a scenario or a packet says is only ever set as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function button(label, press) {
  const made = element("button", "", label);
  made.addEventListener("click", press);
  return made;
}

export function setAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

export function shape(parent, tag, attributes = {}) {
  return parent.appendChild(setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes));
}

// Only on a change, or a screen reader would read it out twice a second.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// Fills an element anew only if what it shows has changed, so that focus, a selection and a click survive.
const shown = new WeakMap();
export function refill(target, content, make) {
  const key = JSON.stringify(content);
  if (shown.get(target) === key) return;
  shown.set(target, key);
  const focused = target.contains(document.activeElement) && document.activeElement.textContent;
  target.replaceChildren(...make(content));
  if (focused) [...target.querySelectorAll("button")].find((each) => each.textContent === focused)?.focus();
}

export function quantity(value, unit, digits = 2) {
  const step = Math.min(Math.max(Math.floor(Math.log10(value) / 3), 0), 3);
  return `${step ? Number((value / 1000 ** step).toPrecision(digits)) : Math.round(value)} ${["", "k", "M", "G"][step]}${unit}`;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const linkName = (ends) => ends.toSorted().join(" – ");

// How many items at the start of a list pass a test that the rest fail.
export function bisect(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

// What the page's scripts share.

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Only on a change, or a screen reader would read it out twice a second.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`api/${path}`, body && post);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

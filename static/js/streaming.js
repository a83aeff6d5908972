// Applies the server's splices to an answer that is being written. Closed blocks are left alone,
// and the open one is changed in place, so a selection survives.

import { on } from "./socket.js";

const LONG_BLOCK = 20_000;
const CHARACTERS_PER_MS = 150;
const states = new WeakMap(); // By element: how many child nodes are final, and the HTML after them.

on("splice", ({ to, anew, drop, html, open }) => {
  const element = document.getElementById(to);
  if (!element) return;
  if (anew) states.set(element, { closed: 0, html: "" });
  const state = states.get(element);
  state.html = state.html.slice(0, state.html.length - drop) + html;
  if (open !== undefined || state.html.length < LONG_BLOCK) return draw(element, state, open);
  // A long block costs more to draw, so it is drawn less often.
  state.timer ??= setTimeout(() => {
    state.timer = null;
    if (element.closest("[aria-busy]")) draw(element, states.get(element));
  }, state.html.length / CHARACTERS_PER_MS);
});

function draw(element, state, open = state.html.length) {
  const closing = state.html.length - open;
  const closed = parse(state.html.slice(0, closing));
  state.html = state.html.slice(closing);
  update(element, state.closed, [...closed, ...parse(state.html)]);
  state.closed += closed.length;
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return [...template.content.childNodes];
}

/** Makes the children of `parent`, from number `start` on, like `wanted`. */
function update(parent, start, wanted) {
  wanted.forEach((node, index) => {
    const old = parent.childNodes[start + index];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old instanceof Text && node instanceof Text) rewrite(old, node.data);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) update(old, 0, [...node.childNodes]);
    else old.replaceWith(node);
  });
  while (parent.childNodes.length > start + wanted.length) parent.lastChild.remove();
}

function rewrite(text, data) {
  const old = text.data;
  let same = 0;
  while (same < old.length && old[same] === data[same]) same++;
  text.replaceData(same, old.length - same, data.slice(same));
}

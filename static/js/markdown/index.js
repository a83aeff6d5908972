// Finishes every `.markdown` element that the server sends, and changes it in place from then on,
// so that a selection, a scroll position and what was drawn survive.

import { showCode, wrapCode } from "./code.js";
import { setDirections } from "./directions.js";
import { showFormula } from "./formulas.js";
import { keepingSelection } from "./selection.js";

const WIDGETS = ".code, .formula"; // Drawn from their source, by modules of their own.
const finished = new WeakSet();

/** By element, what `streaming.js` knows of it. A swap of the whole makes that void. */
export const streams = new WeakMap();

/** Makes the children of `root`, from number `start` on, like those of the server's `wanted`. */
export function patch(root, start, wanted) {
  finish(root);
  prepare(wanted);
  keepingSelection(root, () => update(root, start, wanted));
}

export function parse(innerHTML) {
  return Object.assign(document.createElement("template"), { innerHTML }).content;
}

/** Draws all of `html`, but for the blocks that its stream has already drawn for good. */
function settle(root, html) {
  const stream = streams.get(root);
  const { closed = 0, final = "" } = stream && html.startsWith(stream.final) ? stream : {};
  patch(root, closed, parse(html.slice(final.length)));
}

function finish(root) {
  if (finished.has(root)) return;
  finished.add(root);
  prepare(root);
  drawWidgets(root);
}

function prepare(parent) {
  for (const code of parent.querySelectorAll("pre > code")) wrapCode(code);
  for (const wide of parent.querySelectorAll("pre, table, .display")) wide.tabIndex = 0;
  for (const box of parent.querySelectorAll("input")) {
    box.ariaLabel = box.parentElement.textContent.trim().split("\n")[0] || "…";
  }
  for (const block of parent.children) setDirections(block);
}

function update(parent, start, wanted) {
  let old = parent.childNodes[start];
  for (const node of [...wanted.childNodes]) {
    const next = old?.nextSibling;
    if (old?.nodeName !== node.nodeName || old.classList?.[0] !== node.classList?.[0]) {
      if (old) old.replaceWith(node);
      else parent.append(node);
      if (node instanceof Element) drawWidgets(node);
    } else if (old instanceof Text) rewrite(old, node.data);
    else if (old.matches(WIDGETS)) draw(old, node);
    else if (!old.isEqualNode(node)) {
      copyAttributes(old, node);
      update(old, 0, node);
    }
    old = next;
  }
  while (old?.nextSibling) old.nextSibling.remove();
  old?.remove();
}

function drawWidgets(element) {
  for (const widget of element.matches(WIDGETS) ? [element] : element.querySelectorAll(WIDGETS)) {
    draw(widget, widget);
  }
}

function draw(widget, wanted) {
  if (widget.matches(".code")) return showCode(widget, wanted.textContent, wanted.dataset.language);
  copyAttributes(widget, wanted);
  showFormula(widget, wanted.textContent);
}

function copyAttributes(element, wanted) {
  for (const name of element.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

function rewrite(text, data) {
  const old = text.data;
  if (old === data) return;
  let same = 0;
  while (same < old.length && old[same] === data[same]) same++;
  text.replaceData(same, old.length - same, data.slice(same));
}

htmx.registerExtension("markdown", {
  htmx_before_morph_node(_, { oldNode, newNode }) {
    if (!newNode.matches(".markdown")) return;
    // Text that has streamed in comes as a string, since most of it need not even be parsed.
    const { html } = newNode.dataset;
    delete newNode.dataset.html;
    copyAttributes(oldNode, newNode);
    if (html === undefined) patch(oldNode, 0, newNode);
    else settle(oldNode, html);
    streams.delete(oldNode);
    return false;
  },
});

const roots = document.getElementsByClassName("markdown");
const finishAll = () => [...roots].forEach(finish);
document.addEventListener("htmx:finally:swap", finishAll);
finishAll();

// A code block: its colours, its copy button and, for Mermaid, its diagram.

import { copy } from "../clipboard.js";
import { showDiagram } from "./diagrams.js";
import { worker } from "./jobs.js";
import { keepingSelection } from "./selection.js";

const LINES = 40; // In each part of a block. The browser lays out only the parts that change.
const MAX_COLOURED = 300_000;
const MAX_PART_HTML = 60_000;
const CHARACTERS_PER_MS = 50; // A long block that is growing gets its colours less often.
const COPIED_MS = 2000;

const template = document.getElementById("code-block").content.firstElementChild;
const colour = worker("colours");
const states = new WeakMap();
const colours = new WeakMap(); // By part: the HTML that it has.

export function wrapCode(code) {
  const block = template.cloneNode(true);
  block.dataset.language = code.className.replace("language-", "");
  code.parentElement.replaceWith(block);
  block.append(code.parentElement);
}

export function showCode(block, source, language) {
  const state = states.get(block) ?? {};
  if (state.source === source && state.language === language) return;
  const isNew = state.language !== language;
  states.set(block, Object.assign(state, { source, language }));
  const code = block.querySelector("code");
  if (isNew) {
    block.dataset.language = language;
    code.className = language && `language-${language}`;
    code.replaceChildren();
  }
  write(code, parts(source.split(/(?<=\n)/)));
  showDiagram(block, language === "mermaid" ? source : null, isNew);
  if (!language || language === "mermaid" || source.length > MAX_COLOURED) return;
  const ask = () => {
    state.timer = null;
    const job = { source: state.source, language: state.language };
    colour(block, job, (lines) => lines && paint(code, parts(lines)));
  };
  state.timer ??= setTimeout(ask, isNew ? 0 : source.length / CHARACTERS_PER_MS);
}

function parts(lines) {
  const length = Math.ceil(lines.length / LINES);
  return Array.from({ length }, (_, n) => lines.slice(n * LINES, (n + 1) * LINES).join(""));
}

/** New text shows at once, and what was there keeps its colours. */
function write(code, texts) {
  texts.forEach((text, index) => {
    const part = code.children[index] ?? code.appendChild(document.createElement("span"));
    const old = part.textContent;
    if (old === text) return;
    colours.delete(part);
    if (text.startsWith(old)) part.append(text.slice(old.length));
    else part.textContent = text;
  });
  while (code.children.length > texts.length) code.lastChild.remove();
}

async function paint(code, htmls) {
  for (const [index, html] of htmls.entries()) {
    const part = code.children[index];
    if (!part || colours.get(part) === html || html.length > MAX_PART_HTML) continue;
    const painted = Object.assign(document.createElement("span"), { innerHTML: html });
    const [text, known] = [part.textContent, painted.textContent];
    if (!text.startsWith(known)) continue; // It was rewritten meanwhile, and has asked again.
    if (text !== known) painted.append(text.slice(known.length));
    keepingSelection(part, () => part.replaceChildren(...painted.childNodes));
    colours.set(part, html);
    if (index < htmls.length - 1) await new Promise((resume) => setTimeout(resume));
  }
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest(".code > button");
  if (!button) return;
  await copy(button.parentElement.textContent.replace(/\n$/, ""));
  const { ariaLabel, dataset } = template.firstElementChild;
  button.ariaLabel = dataset.copied;
  button.classList.add("copied");
  setTimeout(() => {
    button.ariaLabel = ariaLabel;
    button.classList.remove("copied");
  }, COPIED_MS);
});

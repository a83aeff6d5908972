// The command palette: the page's actions, and what the server finds.

const TYPING_MS = 120;
const palette = document.getElementById("palette");
const [input, list, problem] = palette.children;
const [actions, hits] = list.children;
const options = () => [...list.querySelectorAll("[role=option]:not([hidden])")];
let selected, asking, found;

export function fill() {
  hits.replaceChildren();
  found = find(0);
}

function select(option) {
  for (const [number, each] of options().entries()) {
    each.id = `option-${number}`;
    each.ariaSelected = each === option;
  }
  input.setAttribute("aria-activedescendant", option?.id ?? "");
  selected = option;
  option?.scrollIntoView({ block: "nearest" });
}

async function find(delay) {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const q = input.value.trim();
  for (const action of actions.children) {
    const matches = action.textContent.toLowerCase().includes(q.toLowerCase());
    action.hidden = !(matches && document.querySelector(action.dataset.presses ?? "*"));
    action.id = "";
  }
  list.prepend(q ? actions : hits);
  select(options()[0]);
  await new Promise((resolve) => setTimeout(resolve, delay));
  const url = `${palette.dataset.source}?${new URLSearchParams({ q })}`;
  const read = (response) => (response.ok ? response.text() : null);
  const html = await fetch(url, { signal, redirect: "error" }).then(read).catch(() => null);
  if (signal.aborted) return;
  const moved = selected !== options()[0] && actions.contains(selected);
  problem.hidden = html !== null;
  hits.innerHTML = html;
  select(moved ? selected : options()[0]);
}

input.addEventListener("input", () => (found = find(TYPING_MS)));
input.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
  if (step === undefined || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  const all = options();
  if (step) return select(all.at((all.indexOf(selected) + step) % all.length));
  await found; // So that it is a hit for what was typed.
  selected?.click();
});
list.addEventListener("click", ({ target }) => {
  const option = target.closest("[role=option]");
  if (option) palette.close();
  if (option?.dataset.presses) document.querySelector(option.dataset.presses)?.click();
});

// The list of suggestions above the composer, which is a combobox while that is open.

const list = document.getElementById("completions");
const { text } = document.getElementById("composer").elements;
const ARIA = { role: "combobox", "aria-expanded": "true", "aria-controls": list.id };
let options = [];
let active = -1;
let asked = 0;

/** Asks the server. Without a connection or a login there are none. */
export async function suggestions(kind, query) {
  try {
    const reply = await fetch(`${list.dataset[kind]}?${new URLSearchParams(query)}`);
    return reply.ok ? (await reply.json()).results : [];
  } catch {
    return [];
  }
}

/** Each source takes the text on both sides of the caret, and gives `{label, detail, accept}`s. */
export async function suggest(sources) {
  const turn = ++asked;
  activate(-1); // Enter must not take what was offered for an earlier text.
  const around = [text.value.slice(0, text.selectionStart), text.value.slice(text.selectionEnd)];
  const found = await Promise.all(sources.map((source) => source(...around)));
  if (turn === asked) show(found.flat());
}

export function close() {
  asked++;
  show([]);
}

/** Says whether the list took the key. */
export function press({ key, shiftKey }) {
  if (list.hidden || shiftKey) return false;
  if (key === "ArrowDown") activate((active + 1) % options.length);
  else if (key === "ArrowUp") activate((active < 1 ? options.length : active) - 1);
  else if (key === "Escape") close();
  else if ((key === "Enter" || key === "Tab") && active >= 0) accept(active);
  else return false;
  return true;
}

function accept(index) {
  const option = options[index];
  close();
  option.accept();
}

function show(offered) {
  if (list.hidden && !offered.length) return;
  options = offered;
  list.hidden = !options.length;
  list.replaceChildren(...options.map(row));
  for (const [name, value] of Object.entries(ARIA)) {
    if (list.hidden) text.removeAttribute(name);
    else text.setAttribute(name, value);
  }
  activate(0);
}

function row({ label, detail = "" }, index) {
  const make = (tag, fields) => Object.assign(document.createElement(tag), fields);
  const element = make("div", { id: `completion-${index}`, role: "option" });
  element.append(make("bdi", { textContent: label }), " ", make("small", { textContent: detail }));
  element.addEventListener("click", () => accept(index));
  return element;
}

function activate(index) {
  list.children[active]?.removeAttribute("aria-selected");
  const element = list.children[(active = index)];
  if (!element) return text.removeAttribute("aria-activedescendant");
  element.ariaSelected = "true";
  element.scrollIntoView({ block: "nearest" });
  text.setAttribute("aria-activedescendant", element.id);
}

list.addEventListener("mousedown", (event) => event.preventDefault()); // The focus stays.
for (const name of ["blur", "click"]) text.addEventListener(name, close);
text.addEventListener("keyup", ({ key }) => /^(Arrow(Left|Right)|Home|End)$/.test(key) && close());

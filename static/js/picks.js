// The pickers for harness, agent, model and effort.

import { chat, on } from "./socket.js";

const { harness, agent, model, effort } = document.getElementById("composer").elements;
const given = (id) => JSON.parse(document.getElementById(id).textContent) || {};
const same = (a, b) => a.toLowerCase() === b.toLowerCase();
// The API also takes an agent or a harness by its path, and a model without its provider.
const spellings = {
  harness: (option, value) => same(option.value, value.split("/").pop()),
  agent: (option, value) => same(option.value || option.text, value.replace(/^agent\//i, "")),
  model: (option, value) => option.value && option.text === value,
};
let changed = () => {};

export const pickers = { harness, agent, model, effort };
/** What the address preselects. It goes with the first message, and is not saved before. */
export let preset = given("preset");

export function onChange(handle) {
  changed = handle;
}

export function show(draft) {
  for (const [name, picker] of Object.entries(pickers)) {
    const value = preset[name] ?? draft[name];
    const options = [...picker.options];
    const listed =
      options.find((option) => option.value === value) ??
      options.find((option) => !value || spellings[name]?.(option, value));
    (listed ?? picker.appendChild(new Option(value))).selected = true;
  }
  fit();
}

export function pick(name, value) {
  pickers[name].value = value;
  delete preset[name];
  fit();
  const fields = { [name]: value || null };
  if (effort.selectedOptions[0].disabled) [effort.value, fields.effort] = ["", null];
  changed(fields);
}

/** Shows only what the picked harness takes. One that is not listed falls back to the first. */
function fit() {
  const picked = harness.selectedOptions[0].dataset;
  const facts = "efforts" in picked ? picked : harness.options[0].dataset;
  for (const option of effort.options) {
    const taken = !option.value || facts.efforts.split(" ").includes(option.value);
    option.hidden = option.disabled = !taken;
  }
  harness.hidden = harness.length < 2;
  agent.hidden = model.hidden = "alone" in facts;
  effort.hidden = !facts.efforts;
  const models = model.querySelectorAll("optgroup option").length;
  chat.toggleAttribute("data-other-models", !model.hidden && models > 1);
}

for (const [name, picker] of Object.entries(pickers)) {
  picker.addEventListener("change", () => pick(name, picker.value));
}
on("opened", () => (preset = {}));

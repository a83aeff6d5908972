// Slash commands. Whatever names none of them is a message, a skill's `/name task` included.

import { suggestions } from "./completion.js";
import * as draft from "./draft.js";
import { pick, pickers } from "./picks.js";
import { clearRefusal, showNote, showRefusal } from "./refusals.js";
import { chat } from "./socket.js";

const COMMAND = /^\s*\/([^\s/]+)(?:\s+(.*?))?\s*$/s;
const list = document.getElementById("commands");
const sentence = (key, name) => list.dataset[key].replace("{name}", `/${name}`);
const has = (text, part) => text.toLowerCase().includes(part.toLowerCase());
const same = (a, b) => a.toLowerCase() === b.toLowerCase();
let skills, warned;

function available({ value, dataset }) {
  if ("picker" in dataset) return value === "harness" || !pickers[value].hidden;
  return !dataset.harness || dataset.harness === pickers.harness.value;
}

function choices(name, typed) {
  const options = [...pickers[name].options].filter((option) => !option.disabled);
  const exact = (option) => same(option.value, typed) || same(option.text, typed);
  const partly = (option) => has(option.text, typed) || has(option.value, typed);
  return [...new Set([...(typed ? options.filter(exact) : []), ...options.filter(partly)])];
}

function choose(name, option) {
  draft.setText("");
  pick(name, option.value);
  showNote(`${pickers[name].ariaLabel}: ${option.text}`);
}

async function visit({ value, dataset }) {
  const address = new URL(dataset.address, location);
  if (dataset.harness) address.searchParams.set("next", location.pathname);
  draft.setText("");
  await draft.save();
  if (dataset.method !== "POST") return location.assign(address);
  const headers = { "X-CSRFToken": list.dataset.token };
  const reply = await fetch(address, { method: "POST", headers }).catch(() => null);
  // Without a login it leads to the sign-in page, which is an "ok" too.
  const done = reply?.ok && !new URL(reply.url).pathname.endsWith("/login");
  if (done) showNote(sentence("done", value));
  else showRefusal({ detail: sentence("failed", value) });
}

export function warnOfKey(text) {
  if (warned) clearRefusal();
  warned = draft.holdsKey(text);
  if (warned) showRefusal({ detail: list.dataset.key });
}

/** Carries out `text` if it is a command, and says whether it was one. */
export function run(text) {
  if (draft.holdsKey(text)) {
    draft.setText("");
    showRefusal({ detail: list.dataset.dropped });
    return true;
  }
  const [, name = "", argument = ""] = text.match(COMMAND) ?? [];
  const known = [...list.options].filter((option) => same(option.value, name));
  const picks = known.some(({ dataset }) => "picker" in dataset);
  if (!(known.length || same(name, "login")) || (argument && !picks)) return false;
  const command = known.find(available);
  if (!command) showRefusal({ detail: sentence("unsupported", name) });
  else if (!picks) visit(command);
  else if (!argument) draft.type(`/${command.value} `);
  else {
    const [best] = choices(command.value, argument);
    if (best) choose(command.value, best);
    else showRefusal({ detail: sentence("unknown", name) });
  }
  return true;
}

/** For `completion.js`: commands and skills, or what the command that was typed can pick. */
export async function complete(before, after) {
  const [, name, argument] = before.match(/^\/([^\s/]*)(?: (.*))?$/) ?? [];
  if (name === undefined || after) return [];
  const commands = [...list.options].filter(available);
  if (argument !== undefined) {
    if (!commands.some(({ value, dataset }) => value === name && "picker" in dataset)) return [];
    return choices(name, argument.trim()).map((option) => ({
      label: option.text,
      detail: option.closest("optgroup")?.label,
      accept: () => choose(name, option),
    }));
  }
  if (!name || !skills) skills = suggestions("skills", { place: chat.dataset.path });
  const offered = commands.map(({ value, text }) => ({
    label: `/${value}`,
    detail: text,
    accept: () => run(`/${value}`),
  }));
  for (const skill of await skills) {
    const label = `/${skill.name}`;
    if (offered.some((other) => same(other.label, label))) continue;
    offered.push({ label, detail: skill.description, accept: () => draft.type(`${label} `) });
  }
  const matching = offered.filter(({ label }) => same(label.slice(0, before.length), before));
  return matching.sort((a, b) => same(b.label, before) - same(a.label, before));
}

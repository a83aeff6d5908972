// Keeps the server's draft in step with the composer. What is being typed here always wins, and
// stays in the tab until the server has it.

import * as attachments from "./attachments.js";
import * as picks from "./picks.js";
import { chat, command, on } from "./socket.js";

const QUIET_MS = 1000;
const { text } = document.getElementById("composer").elements;
const key = () => `draft ${chat.dataset.path}`;
let unsaved = JSON.parse(sessionStorage.getItem(key()) ?? "{}");
let known = text.defaultValue; // The server's text, as far as this tab can tell.
let touched = -Infinity;
let timer, showing;

// It may have been typed before this script ran.
if (text.value !== known && !holdsKey(text.value)) unsaved.text = text.value;
text.value = unsaved.text ?? text.value;
if (unsaved.attachments) attachments.show(unsaved.attachments);
picks.show({ ...JSON.parse(document.getElementById("picks").textContent), ...unsaved });

/** `/login` with one word, or a long one. Such a text stays in the composer alone. */
export function holdsKey(value) {
  return /^\s*\/login\s+(\S+\s*$|.*\S{20})/is.test(value);
}

export function isSaved() {
  return Object.keys(unsaved).length === 0;
}

export function change(fields, delay = 0) {
  Object.assign(unsaved, fields);
  if (holdsKey(unsaved.text ?? "")) unsaved.text = "";
  touched = performance.now();
  clearTimeout(showing);
  clearTimeout(timer);
  timer = setTimeout(save, delay);
}

export function setText(value) {
  text.value = value;
  change({ text: value });
}

/** Replaces the text as if it had been typed. */
export function type(value, caret = value.length) {
  text.value = value;
  text.focus();
  text.setSelectionRange(caret, caret);
  text.dispatchEvent(new Event("input"));
}

/** Empties the composer for a send, and says which draft that message replaces. */
export function take() {
  const taken = { text: text.value, replaces: known === text.value ? "" : known };
  taken.attachments = attachments.take();
  // The message may be delivered from another page, which saves nothing of this one's.
  for (const name in picks.pickers) taken[name] = picks.preset[name] ?? unsaved[name];
  text.value = known = "";
  touched = performance.now();
  clearTimeout(showing);
  delete unsaved.text;
  unsaved.attachments &&= []; // The server may still list one that was removed.
  save(); // A pick must arrive before the message.
  return taken;
}

export function show(draft) {
  clearTimeout(showing);
  if (!isSaved()) return;
  // Just after typing, this may be the late echo of an earlier save, with the latest still to come.
  const wait = touched + QUIET_MS - performance.now();
  if (wait > 0) return void (showing = setTimeout(show, wait, draft));
  known = draft.text ?? "";
  if (text.value !== known && !holdsKey(text.value)) text.value = known;
  attachments.show(draft.attachments ?? []);
  picks.show(draft);
}

export async function save() {
  const fields = { ...unsaved };
  keep();
  if (isSaved() || !("live" in chat.dataset)) return;
  known = fields.text ?? known;
  const reply = await command("draft", fields);
  if (!reply || reply.code) return;
  for (const name in fields) if (unsaved[name] === fields[name]) delete unsaved[name];
  keep();
}

function keep() {
  if (isSaved()) sessionStorage.removeItem(key());
  else sessionStorage.setItem(key(), JSON.stringify(unsaved));
}

document.addEventListener("visibilitychange", save);
on("connected", save);
on("opened", () => sessionStorage.removeItem(key()));

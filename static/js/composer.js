// Typing and sending. The draft lives on the server, and what is being typed here always wins.

import * as outbox from "./outbox.js";
import { clearRefusal, showRefusal } from "./refusals.js";
import { scrollToEnd } from "./scrolling.js";
import { command, on } from "./socket.js";

const SAVE_MS = 300;
const form = document.getElementById("composer");
const { text, model } = form.elements;
let unsaved = text.value === text.defaultValue ? {} : { text: text.value };
let saving = 0;
let timer;

function changed(fields, delay) {
  Object.assign(unsaved, fields);
  clearTimeout(timer);
  timer = setTimeout(save, delay);
}

async function save() {
  const fields = unsaved;
  if (Object.keys(fields).length === 0) return;
  unsaved = {};
  saving++;
  const reply = await command("draft", fields);
  saving--;
  if (!reply || reply.code === "unavailable") unsaved = { ...fields, ...unsaved };
}

function setText(value) {
  text.value = value;
  changed({ text: value }, 0);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!text.value.trim()) return text.focus();
  delete unsaved.text; // Sending empties the server's draft.
  save();
  clearRefusal();
  outbox.send(text.value);
  text.value = "";
  scrollToEnd();
});

text.addEventListener("keydown", (event) => {
  // Safari ends an IME composition before its Enter arrives, and marks that key only as 229.
  const composing = event.isComposing || event.keyCode === 229;
  const onPhone = matchMedia("(hover: none) and (pointer: coarse)").matches;
  if (event.key === "Enter" && !event.shiftKey && !composing && !onPhone) {
    event.preventDefault();
    form.requestSubmit();
  }
});
text.addEventListener("input", () => changed({ text: text.value }, SAVE_MS));
model?.addEventListener("change", () => changed({ model: model.value || null }, 0));
addEventListener("beforeunload", save);
document.addEventListener("visibilitychange", save);
on("connected", save);

on("draft", (draft) => {
  if (saving || Object.keys(unsaved).length || !outbox.isEmpty()) return;
  if (text.value !== (draft.text ?? "")) text.value = draft.text ?? "";
  if (model && draft.model) model.value = draft.model;
});

outbox.onSettled((message, refusal) => {
  if (!refusal) {
    document.getElementById("context")?.remove();
    if (text.value) setText(text.value); // Typed since, and emptied on the server by the send.
    return;
  }
  setText([message.text, text.value].filter(Boolean).join("\n\n"));
  showRefusal(refusal, message, () => setText(text.value.replace(message.text, "").trimStart()));
});

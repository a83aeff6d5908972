// Typing and sending.

import * as draft from "./draft.js";
import * as outbox from "./outbox.js";
import { clearRefusal, showRefusal } from "./refusals.js";
import { scrollToEnd } from "./scrolling.js";
import { chat, on } from "./socket.js";

const SAVE_MS = 300;
const form = document.getElementById("composer");
const { text, model } = form.elements;

function setText(value) {
  text.value = value;
  draft.change({ text: value });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!text.value.trim()) return text.focus();
  clearRefusal();
  outbox.send(draft.take());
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
text.addEventListener("input", () => draft.change({ text: text.value }, SAVE_MS));
model?.addEventListener("change", () => draft.change({ model: model.value || null }));

addEventListener("beforeunload", (event) => {
  draft.save();
  const stranded = !("live" in chat.dataset) && !(draft.isSaved() && outbox.isEmpty());
  if (stranded) event.preventDefault(); // Closing the tab would lose it.
});

// Until a message is delivered, the server's draft may still be that message.
on("draft", (stored) => outbox.isEmpty() && draft.show(stored));

outbox.onSettled(({ message_id, text: sent }, refusal) => {
  if (!refusal) return document.getElementById("context")?.remove();
  setText([sent, text.value].filter(Boolean).join("\n\n"));
  const recorded = () => setText(text.value.replace(sent, "").trimStart());
  showRefusal(refusal, { message_id, text: sent }, recorded);
});

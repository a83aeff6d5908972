// Typing and sending.

import * as attachments from "./attachments.js";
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

function saveAttachments() {
  draft.change({ attachments: attachments.paths() });
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  if (attachments.areUploading()) {
    form.ariaBusy = "true";
    const complete = await attachments.uploaded();
    form.ariaBusy = null;
    if (!complete) return; // Without that file it may not be the message that was meant.
  }
  if (!text.value.trim() && !attachments.paths().length) return text.focus();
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
attachments.onChange(saveAttachments);

addEventListener("beforeunload", (event) => {
  draft.save();
  const stranded = !("live" in chat.dataset) && !(draft.isSaved() && outbox.isEmpty());
  if (stranded) event.preventDefault(); // Closing the tab would lose it.
});

// Until a message is delivered, the server's draft may still be that message.
on("draft", (stored) => outbox.isEmpty() && draft.show(stored));

outbox.onSettled(({ message_id, text: sent, attachments: attached = [] }, refusal) => {
  if (refusal) attachments.show([...attached, ...attachments.paths()]);
  // Delivery empties the server's list, also of what has been attached since.
  if (attachments.paths().length) saveAttachments();
  if (!refusal) return document.getElementById("context")?.remove();
  setText([sent, text.value].filter(Boolean).join("\n\n"));
  const recorded = () => setText(text.value.replace(sent, "").trimStart());
  showRefusal(refusal, { message_id, text: sent }, recorded);
});

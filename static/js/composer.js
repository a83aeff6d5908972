// Typing and sending.

import * as attachments from "./attachments.js";
import * as commands from "./commands.js";
import * as completion from "./completion.js";
import * as draft from "./draft.js";
import * as mentions from "./mentions.js";
import * as outbox from "./outbox.js";
import * as picks from "./picks.js";
import { clearRefusal, isSigningIn, showRefusal } from "./refusals.js";
import { scrollToEnd } from "./scrolling.js";
import { chat, on } from "./socket.js";

const SAVE_MS = 300;
const form = document.getElementById("composer");
const { text } = form.elements;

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
  completion.close();
  if (commands.run(text.value)) return;
  outbox.send(draft.take());
  scrollToEnd();
});

text.addEventListener("keydown", (event) => {
  // Safari ends an IME composition before its Enter arrives, and marks that key only as 229.
  if (event.isComposing || event.keyCode === 229) return;
  const onPhone = matchMedia("(hover: none) and (pointer: coarse)").matches;
  if (completion.press(event)) {
    event.preventDefault();
    event.stopPropagation(); // Its Escape is no shortcut.
  } else if (event.key === "Enter" && !event.shiftKey && !onPhone) {
    event.preventDefault();
    form.requestSubmit();
  }
});
text.addEventListener("input", () => {
  draft.change({ text: text.value }, SAVE_MS);
  commands.warnOfKey(text.value);
  completion.suggest([commands.complete, mentions.complete]);
});
picks.onChange(draft.change);
attachments.onChange(saveAttachments);

addEventListener("beforeunload", (event) => {
  draft.save();
  const stranded = !("live" in chat.dataset) && !(draft.isSaved() && outbox.isEmpty());
  // Closing the tab would lose it. The way through the sign-in page does not.
  if (stranded && !isSigningIn()) event.preventDefault();
});

// Until a message is delivered, the server's draft may still be that message.
on("draft", (stored) => outbox.isEmpty() && draft.show(stored));

outbox.onSettled(({ message_id, text: sent, attachments: attached = [] }, refusal) => {
  if (refusal) attachments.show([...attached, ...attachments.paths()]);
  // If the message began a chat, what was attached since belongs to that chat's draft.
  if (attachments.paths().length) saveAttachments();
  if (!refusal) return document.getElementById("context")?.remove();
  draft.setText([sent, text.value].filter(Boolean).join("\n\n"));
  const recorded = () => draft.setText(text.value.replace(sent, "").trimStart());
  showRefusal(refusal, { message_id, text: sent }, recorded);
});

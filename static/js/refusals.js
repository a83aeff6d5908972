// The notices above the composer: why something was refused, or what a command did.

import { chat, command, on } from "./socket.js";

const notice = document.getElementById("refusal");
const [sentence, record, signIn] = notice.children;
const note = document.getElementById("note");

export function reason(refusal) {
  return refusal.detail ?? notice.dataset.tooLarge;
}

/** With `failed`, a message that was not sent, offers to keep it and the reason in the thread. */
export function showRefusal(refusal, failed, onRecorded) {
  sentence.textContent = reason(refusal);
  note.textContent = "";
  if (refusal.code === "not_authenticated") signIn.hidden = false;
  signIn.search = new URLSearchParams({ next: location.pathname + location.search });
  record.hidden = !(failed && chat.querySelector("#messages") && refusal.code !== "too_large");
  record.onclick = async () => {
    const reply = await command("record_failure", { ...failed, error: reason(refusal) });
    if (reply?.code) showRefusal(reply);
    else if (reply) {
      clearRefusal();
      onRecorded();
    }
  };
  notice.hidden = false;
}

export function showNote(words, { unseen = false } = {}) {
  clearRefusal();
  note.classList.toggle("unseen", unseen);
  note.textContent = words;
}

export function isSigningIn() {
  return !signIn.hidden && signIn.matches(":focus, :hover");
}

export function clearRefusal() {
  note.textContent = "";
  if (signIn.hidden) notice.hidden = true;
}

on("refused", showRefusal);

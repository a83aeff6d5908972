// The notice above the composer that says why something was refused.

import { chat, command, on } from "./socket.js";

const notice = document.getElementById("refusal");
const [sentence, record, signIn] = notice.children;

export function reason(refusal) {
  return refusal.detail ?? notice.dataset.tooLarge;
}

/** With `failed`, a message that was not sent, offers to keep it and the reason in the thread. */
export function showRefusal(refusal, failed, onRecorded) {
  sentence.textContent = reason(refusal);
  signIn.hidden = refusal.code !== "not_authenticated";
  signIn.search = new URLSearchParams({ next: location.pathname });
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

export function clearRefusal() {
  if (signIn.hidden) notice.hidden = true;
}

on("refused", showRefusal);

// Messages that the server has not acknowledged. They go with the tab from page to page, and each
// keeps its id, so sending one again is harmless.

import { chat, command, on } from "./socket.js";

const RETRY_MS = 1000;
const list = document.getElementById("outbox");
const key = `outbox ${chat.dataset.user}`;
const waiting = JSON.parse(sessionStorage.getItem(key) ?? "[]");
let delivering = false;
let settled = () => {};

/** `handle(message, refusal)` is called once for each message, with no refusal if it was stored. */
export function onSettled(handle) {
  settled = handle;
}

export function isEmpty() {
  return waiting.length === 0;
}

export function send(fields) {
  // Not `crypto.randomUUID`, which plain HTTP on a local network lacks.
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  const id = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  waiting.push({ path: chat.dataset.path, message_id: id, ...fields });
  deliver();
  remember();
}

// One at a time: the first message of a new chat decides where the next ones go.
async function deliver() {
  if (delivering || isEmpty() || !("live" in chat.dataset)) return;
  delivering = true;
  const reply = await command("send", waiting[0]);
  delivering = false;
  if (reply?.code === "unavailable") setTimeout(deliver, RETRY_MS);
  else if (reply) {
    const message = waiting.shift();
    for (const next of waiting) if (next.path === message.path) next.path = reply.started ?? next.path;
    remember();
    settled(message, reply.code && reply);
    deliver();
  }
}

function remember() {
  list.replaceChildren(...waiting.filter(({ path }) => path === chat.dataset.path).map(bubble));
  // Not `:has()` on the conversation, which would have all of it restyled at every token.
  document.querySelector(".welcome")?.toggleAttribute("hidden", list.hasChildNodes());
  sessionStorage.setItem(key, JSON.stringify(waiting));
}

function bubble({ text, attachments = [] }) {
  const article = Object.assign(document.createElement("div"), { className: "question" });
  for (const path of attachments) {
    const chip = { className: "chip", textContent: path.split("/").pop() };
    article.append(Object.assign(document.createElement("span"), chip));
  }
  const fields = { className: "bubble", dir: "auto", textContent: text };
  article.append(Object.assign(document.createElement("div"), fields));
  return article;
}

on("connected", deliver);
remember();

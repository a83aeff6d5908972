// The page's one socket. A command resolves with the server's reply, which has a `code` if it was
// refused. Data that the server sends unasked becomes a `chat:*` event on the document.

const MAX_BYTES = 2 ** 20; // Daphne closes a socket that sends more at once.
const TRY_AGAIN = 4503;
const RETRY_MS = 1000;
const PATIENCE_MS = 10_000;
const BYTES_PER_MS = 5; // What a poor connection still carries.

export const chat = document.getElementById("chat");
const offline = document.getElementById("offline");
const unanswered = new Map();
let socket = null;
let lastRef = 0;
let silence;

export function connect() {
  htmx.process(chat);
  htmx.trigger(chat, "connect");
}

/** Resolves with null if there is no connection, or it drops before the reply. */
export function command(action, fields) {
  if (socket?.readyState !== WebSocket.OPEN) return Promise.resolve(null);
  const ref = ++lastRef;
  const wellFormed = (_, value) => value?.toWellFormed?.() ?? value;
  const frame = JSON.stringify({ action, ref, ...fields }, wellFormed);
  const { size } = new Blob([frame]);
  if (size > MAX_BYTES) return Promise.resolve({ code: "too_large" });
  socket.send(frame);
  const reply = new Promise((resolve) => unanswered.set(ref, { resolve, size }));
  if (unanswered.size === 1 || size > BYTES_PER_MS * RETRY_MS) awaitReplies();
  return reply;
}

/** Gives the socket up if it stays silent. `close()` would wait for the other end to agree. */
function awaitReplies() {
  clearTimeout(silence);
  if (!unanswered.size) return;
  const bytes = [...unanswered.values()].reduce((sum, { size }) => sum + size, 0);
  const giveUp = () => socket?.dispatchEvent(new CloseEvent("close", { code: TRY_AGAIN }));
  silence = setTimeout(giveUp, PATIENCE_MS + bytes / BYTES_PER_MS);
}

export function on(name, handle) {
  document.addEventListener(`chat:${name}`, (event) => handle(event.detail));
}

function emit(name, detail) {
  document.dispatchEvent(new CustomEvent(`chat:${name}`, { detail }));
}

chat.addEventListener("htmx:ws:after:connection", async ({ detail }) => {
  socket = detail.connection.socket;
  const version = chat.dataset.version && Number(chat.dataset.version);
  delete chat.dataset.version; // Only a page that has just loaded knows what it shows.
  const at = new URLSearchParams(location.search).get("at");
  const reply = await command("watch", { path: chat.dataset.path, version, at });
  if (["unavailable", "too_many"].includes(reply?.code)) return setTimeout(() => socket?.close(TRY_AGAIN), RETRY_MS);
  if (!reply) return;
  offline.hidden = true;
  chat.dataset.live = "";
  emit(reply.code ? "refused" : "connected", reply);
});

chat.addEventListener("htmx:ws:close", ({ detail }) => {
  socket = null;
  delete chat.dataset.live;
  offline.hidden = !htmx.config.ws.reconnectCodes.includes(detail.code);
  for (const { resolve } of unanswered.values()) resolve(null);
  unanswered.clear();
  clearTimeout(silence);
});

chat.addEventListener("htmx:ws:after:message:incoming", ({ detail }) => {
  awaitReplies();
  if (!detail.message.data.startsWith("{")) return;
  const data = JSON.parse(detail.message.data);
  if (data.to) emit("splice", data);
  else if (data.draft) emit("draft", data.draft);
  else if (data.list) emit("list", data.list);
  else if (data.ref) {
    unanswered.get(data.ref)?.resolve(data);
    unanswered.delete(data.ref);
    awaitReplies();
  } else if (data.code) emit("refused", data);
  else if (data.opened) {
    emit("opened", data);
    chat.dataset.path = data.opened;
  }
});

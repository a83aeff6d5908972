// Sends exports in slices, which any proxy lets through and a bad network can repeat.

import { refresh } from "./finding/sidebar.js";

const SLICE = 4 * 2 ** 20;
const TRIES = 8;
const chooser = document.getElementById("chooser");
const picker = chooser.querySelector("[type=file]");
const refusals = document.getElementById("refusals");
let line = Promise.resolve();
let sending = 0;

function take(files) {
  refusals.replaceChildren();
  for (const file of files) {
    sending += 1;
    line = line
      .then(() => upload(file))
      .catch(({ detail }) => refuse(detail ?? chooser.dataset.failed.replace("{name}", () => file.name)))
      .finally(() => (sending -= 1));
  }
}

async function upload(file) {
  const query = new URLSearchParams({ name: file.name, size: file.size });
  let job = await send(`${chooser.action}?${query}`);
  const address = `${chooser.dataset.imports}/${job.id}`;
  htmx.ajax("GET", address, { target: "#imports", swap: "afterbegin" });
  while (job.status === "uploading") {
    const { received } = job;
    job = await send(`${address}/upload?offset=${received}`, file.slice(received, received + SLICE));
  }
}

async function send(address, body) {
  const headers = {
    "X-CSRFToken": chooser.elements.csrfmiddlewaretoken.value,
    "Content-Type": "application/octet-stream",
  };
  for (let tries = 0; tries < TRIES; tries += 1) {
    const reply = await fetch(address, { method: "POST", headers, body }).catch(() => null);
    if (reply?.status === 409) return {}; // It was cancelled, as its row says.
    if (reply?.ok) return reply.json();
    // Too many are under way: a folder of single chats then goes in as the others end.
    if (reply?.status === 429 && document.querySelector("#imports [data-status=running], #imports [data-status=queued]")) tries = 0;
    else if (reply?.status < 500) throw await reply.json();
    await new Promise((resolve) => setTimeout(resolve, 500 * 2 ** tries));
  }
  throw new Error();
}

function refuse(textContent) {
  refusals.append(Object.assign(document.createElement("p"), { className: "problem", textContent }));
}

chooser.querySelector("button").addEventListener("click", () => picker.click());
picker.addEventListener("change", () => {
  take([...picker.files]);
  picker.value = ""; // Or choosing the same file again would be no change.
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    chooser.classList.toggle("over", name === "dragover");
    if (name === "drop") take([...event.dataTransfer.files]);
  });
}
document.getElementById("imports").addEventListener("htmx:after:request", refresh);
addEventListener("beforeunload", (event) => sending && event.preventDefault());

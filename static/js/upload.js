// Choosing, dropping and sending files, each shown as a row of the list `#uploads`.

const IMAGE = /\.(png|jpe?g|gif|webp|avif|bmp|tiff?)$/i;
const picker = document.getElementById("picker");
const template = document.getElementById("upload-row");
const settings = picker.dataset;
const running = new Set();
let line = Promise.resolve();

export const list = document.getElementById("uploads");

/** Calls `handle(file)` for each file that is chosen through `button`, or dropped on the page. */
export function onFiles(button, handle) {
  const main = document.querySelector("main");
  button.addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    for (const file of [...picker.files]) handle(file);
    picker.value = ""; // Or choosing the same file again would be no change.
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      main.classList.toggle("dropping", name === "dragover");
      if (name === "drop") for (const file of event.dataTransfer.files) handle(file);
    });
  }
}

/** Adds a row. Its button removes it, ends its upload, and fires `removed` on the list. */
export function addRow(name) {
  const row = template.content.firstElementChild.cloneNode(true);
  const button = row.querySelector("button");
  row.querySelector("a").textContent = name;
  button.ariaLabel += ` ${name}`;
  button.addEventListener("click", () => {
    row.remove();
    row.dispatchEvent(new Event("abort"));
    list.dispatchEvent(new Event("removed"));
  });
  return list.appendChild(row);
}

/** Makes `row` stand for the node at `path`. */
export function showStored(row, path) {
  const address = settings.workspace + path.split("/").map(encodeURIComponent).join("/");
  row.dataset.path = path;
  row.querySelector("progress").remove();
  Object.assign(row.querySelector("a"), { href: address, textContent: path.split("/").pop() });
  if (!IMAGE.test(path)) return;
  const thumbnail = row.querySelector("img");
  thumbnail.onload = () => (thumbnail.hidden = false);
  thumbnail.src = `${address}/-/picture`;
}

/** Resolves with what was stored, or with null if it failed or was removed. Files go in turn. */
export function upload(file, fields = {}) {
  const row = addRow(file.name);
  const sentence = (name) => settings[name].replace("{name}", () => file.name);
  const done = line.then(async () => {
    const tooLarge = file.size > Number(settings.limit);
    const reply = tooLarge ? { detail: sentence("tooLarge") } : await send(file, fields, row);
    const note = row.querySelector("small");
    running.delete(done);
    if (!row.isConnected) return null;
    if (reply?.path) {
      showStored(row, reply.path);
      note.textContent = reply.warnings.join(" ");
      return { ...reply, note, renamed: reply.name !== file.name && sentence("renamed") };
    }
    row.classList.add("failed");
    row.querySelector("progress").remove();
    Object.assign(note, { role: "alert", textContent: reply?.detail ?? sentence("failed") });
    return null;
  });
  running.add((line = done));
  return done;
}

export function inFlight() {
  return [...running];
}

// Not `fetch`, which reports no progress.
function send(file, fields, row) {
  if (!row.isConnected) return null;
  const progress = row.querySelector("progress");
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...fields, file })) body.append(name, value);
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / (total || 1));
  request.upload.onload = () => progress.removeAttribute("value"); // Now the server reads it.
  row.addEventListener("abort", () => request.abort());
  request.open("POST", settings.address);
  request.setRequestHeader("X-CSRFToken", settings.token);
  request.send(body);
  return new Promise((resolve) => (request.onloadend = () => resolve(request.response)));
}

addEventListener("beforeunload", (event) => running.size && event.preventDefault());

// The files of the message that is being written.

import { addRow, inFlight, list, onFiles, showStored, upload } from "./upload.js";

const { text } = document.getElementById("composer").elements;
const stored = () => [...list.querySelectorAll("[data-path]")];
let changed = () => {};

export function onChange(handle) {
  changed = handle;
}

export function paths() {
  return stored().map((row) => row.dataset.path);
}

/** Shows exactly the nodes at `wanted`, beside the uploads that are running or have failed. */
export function show(wanted) {
  for (const row of stored()) if (!wanted.includes(row.dataset.path)) row.remove();
  for (const path of wanted) {
    if (!paths().includes(path)) showStored(addRow(path.split("/").pop()), path);
  }
}

export function take() {
  const taken = paths();
  list.replaceChildren();
  return taken;
}

export function areUploading() {
  return inFlight().length > 0;
}

/** Waits for all uploads, and says whether each of them was stored. */
export async function uploaded() {
  while (areUploading()) if ((await Promise.all(inFlight())).includes(null)) return false;
  return true;
}

function attach(file) {
  upload(file).then((result) => result && changed());
  text.focus();
}

onFiles(document.getElementById("attach"), attach);
list.addEventListener("removed", () => changed());
text.addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // Word and Excel copy a picture of the text along with the text.
  if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  for (const file of files) attach(file);
});

show(JSON.parse(document.getElementById("draft-attachments").textContent) || []);

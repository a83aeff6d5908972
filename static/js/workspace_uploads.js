// Uploading into the open folder, or a new version of the open file.

import { inFlight, onFiles, upload } from "./upload.js";

const button = document.getElementById("upload");
const { version } = button.dataset;

async function add(file) {
  const stored = await upload(file);
  if (stored?.renamed) stored.note.prepend(`${stored.renamed} `);
  if (inFlight().length === 0) await refreshListing();
  if (stored && !stored.note.textContent) stored.note.closest("li").remove();
}

// Not a reload, which would take the refusals and warnings away.
function refreshListing() {
  const part = { target: "#children", select: "#children", swap: "outerHTML" };
  return htmx.ajax("GET", location.href, part);
}

async function replace(file) {
  if (inFlight().length === 0 && (await upload(file, { version }))) location.reload();
}

onFiles(button, version ? replace : add);

// Keeps a chat live. HTMX swaps in the HTML that the socket sends; these modules do the rest.

import "./scrolling.js";
import "./streaming.js";
import { connect } from "./socket.js";

const TOAST_MS = 8000;

new MutationObserver((changes) => {
  for (const toast of changes.flatMap((change) => [...change.addedNodes])) {
    setTimeout(() => toast.remove(), TOAST_MS);
  }
}).observe(document.getElementById("toasts"), { childList: true });

// The address changes when a new chat begins, so Back must load what was there before.
let address = location.pathname;
addEventListener("popstate", () => location.pathname === address || location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("chat:opened", ({ detail }) => {
  history.pushState(null, "", detail.url);
  address = location.pathname;
  document.title = `${detail.name} · MeshThreads`;
});

addEventListener("DOMContentLoaded", connect);

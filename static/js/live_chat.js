// Keeps a chat live. HTMX swaps in the HTML that the socket sends; these modules do the rest.

import "./liveness.js";
import "./scrolling.js";
import "./streaming.js";
import "./finding/attention.js";
import { arrange } from "./finding/sidebar.js";
import { connect, on } from "./socket.js";

// The address changes when a new chat begins, so Back must load what was there before.
let address = location.pathname;
addEventListener("popstate", () => location.pathname === address || location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());
on("opened", ({ url }) => {
  const kept = new URL(url + location.search, location);
  for (const name of ["about", "agent"]) kept.searchParams.delete(name);
  history.pushState(null, "", kept);
  address = location.pathname;
  arrange();
});

const header = document.getElementById("header");
new MutationObserver(() => {
  document.title = `${header.querySelector("h1").textContent} · MeshThreads`;
}).observe(header, { subtree: true, childList: true, characterData: true });

if (new URLSearchParams(location.search).has("at")) import("./finding/found.js");
addEventListener("DOMContentLoaded", connect);

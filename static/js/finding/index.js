// What every page with a sidebar has.

import "../signed_out.js";
import "./shortcuts.js";
import "./unread.js";

const { worker } = document.querySelector("[data-worker]").dataset;
navigator.serviceWorker?.register(worker).catch(console.warn); // It needs a trusted certificate.

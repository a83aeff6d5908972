// Opens links to the workspace in a panel beside the chat. The address holds it as `?doc=`.

const panel = document.getElementById("beside");
const workspace = location.origin + panel.dataset.workspace;
const wanted = () => new URLSearchParams(location.search).get("doc");
const urlOf = (path) => workspace + path.split("/").map(encodeURIComponent).join("/");
let shown = null;
let opener;

function pathOf(link) {
  const written = link.getAttribute("href");
  let url = link.href;
  // A model links to a node by its bare path, and a document to its neighbours.
  if (link.closest(".markdown") && !/^([a-z][\w+.-]*:|[/#?])/i.test(written)) {
    url = new URL(written.replace(/^@/, ""), panel.contains(link) ? urlOf(shown) : workspace).href;
  }
  if (!url.startsWith(workspace) || url.includes("/-/")) return null;
  const path = url.slice(workspace.length).split(/\/?(?:[?#]|$)/)[0];
  return new URLSearchParams(`=${path.replace(/[+&]/g, encodeURIComponent)}`).get("");
}

async function show(path) {
  if (path === shown) return;
  shown = path;
  let text = "";
  if (path) {
    const source = `${panel.dataset.source}?${new URLSearchParams({ path })}`;
    const response = await fetch(source, { redirect: "error" }).catch(() => null);
    text = response?.status < 500 && response.status !== 429 && (await response.text());
    if (shown !== path) return;
    if (!text) return location.replace(urlOf(path)); // That page shows it, or says why not.
  }
  const hadFocus = panel.contains(document.activeElement);
  panel.hidden = !path;
  await htmx.swap({ sourceElement: panel, target: panel, swap: "innerHTML swapEmpty:true", text });
  if (path) panel.querySelector("h2").focus();
  else if (hadFocus) opener?.focus();
}

function go(path) {
  const url = new URL(location);
  if (path) url.searchParams.set("doc", path);
  else url.searchParams.delete("doc");
  if (path !== wanted()) history.pushState(null, "", url);
  show(path);
}

document.addEventListener("click", (event) => {
  if (event.target.closest("#beside [name=close]")) return go(null);
  const link = event.target.closest(":is(main, #beside, #palette) a[href]:not([data-leaves])");
  const path = link && pathOf(link);
  if (!path || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (!panel.contains(link)) opener = link;
  go(path);
});
panel.addEventListener("keydown", ({ key }) => key === "Escape" && go(null));
addEventListener("popstate", () => show(wanted()));
addEventListener("DOMContentLoaded", () => show(wanted()));

// A document's editor says when a save fails, and warns before unsaved text is left behind.

const form = document.getElementById("document");
const { text } = form.elements;
const output = form.querySelector("output");
let saved = false;

form.addEventListener("htmx:before:response", ({ detail }) => {
  saved = detail.ctx.response.headers.has("HX-Redirect");
});
for (const failure of ["htmx:error", "htmx:response:error"]) {
  form.addEventListener(failure, () => {
    const fields = { className: "problem", role: "alert", textContent: output.dataset.failed };
    output.replaceChildren(Object.assign(document.createElement("p"), fields));
  });
}
addEventListener("beforeunload", (event) => {
  if (!saved && text.value !== text.defaultValue) event.preventDefault();
});

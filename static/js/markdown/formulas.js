// Turns a formula's TeX into MathML. One that is unfinished, broken or huge shows its source.

import { worker } from "./jobs.js";

const MAX_SOURCE = 10_000;
const DELIMITED = /^(?:\$\$(.*)\$\$|\$([^$].*)\$|\\\[(.*)\\\]|\\\((.*)\\\))$/s;

const typeset = worker("formulas");
const sources = new WeakMap();
let styles;

export function showFormula(element, source) {
  if (sources.get(element) === source) return;
  sources.set(element, source);
  element.textContent = source;
  const tex = source.match(DELIMITED)?.slice(1).join("");
  if (!tex || tex.length > MAX_SOURCE) return;
  styles ??= document.head.appendChild(
    Object.assign(document.createElement("link"), {
      rel: "stylesheet",
      href: new URL("../../vendor/temml/Temml-Local.css", import.meta.url),
    }),
  );
  typeset(element, { tex, displayMode: element.matches(".display") }, (mathml) => {
    if (mathml && sources.get(element) === source) element.replaceChildren(parse(mathml));
  });
}

function parse(mathml) {
  const template = document.createElement("template");
  // The content security policy forbids styles in markup, but lets a script set them.
  template.innerHTML = mathml.replaceAll(' style="', ' data-style="');
  for (const element of template.content.querySelectorAll("[data-style], [id], [href]")) {
    if (element.dataset.style) element.style.cssText = element.dataset.style;
    // `\label` and `\ref` would let a formula take one of the page's ids.
    for (const name of ["data-style", "id", "href"]) element.removeAttribute(name);
  }
  return template.content;
}

// A Mermaid block's diagram is an image, so nothing in it can run, load or style the page.

import { worker } from "./jobs.js";

const MAX_SOURCE = 20_000;
const PAUSE_MS = 300; // Half a line is mostly wrong, so growing source is drawn once it rests.

const draw = worker("diagrams");
const timers = new WeakMap();

/** Without a `source`, or if that cannot be drawn, the block shows its code. */
export function showDiagram(block, source, atOnce) {
  clearTimeout(timers.get(block));
  timers.delete(block);
  if (!source || source.length > MAX_SOURCE) return show(block, null);
  const showIfLatest = (images) => timers.get(block) === timer && show(block, images, source);
  const timer = setTimeout(() => draw(block, source, showIfLatest), atOnce ? 0 : PAUSE_MS);
  timers.set(block, timer);
}

function show(block, images, source) {
  block.querySelector("picture")?.remove();
  if (!images) return;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const { url, width, height } = images.light;
  const picture = make("picture", { tabIndex: 0 });
  picture.style.setProperty("--width", `${width}px`);
  picture.append(
    make("source", { media: "(prefers-color-scheme: dark)", srcset: images.dark.url }),
    make("img", { src: url, alt: source, width, height }),
  );
  block.append(picture);
}

// Applies the server's splices to the answers that are being written. Closed blocks are left alone.

import { parse, patch, streams } from "./markdown/index.js";
import { on } from "./socket.js";

const LONG_BLOCK = 20_000;
const CHARACTERS_PER_MS = 150;

on("splice", ({ to, anew, drop, html, open }) => {
  const element = document.getElementById(to);
  // A stream is how many child nodes are final, the HTML that made them, and the HTML after them.
  if (element && anew) streams.set(element, { closed: 0, final: "", html: "" });
  const stream = streams.get(element);
  if (!stream) return;
  stream.html = stream.html.slice(0, stream.html.length - drop) + html;
  if (open !== undefined || stream.html.length < LONG_BLOCK) return draw(element, stream, open);
  // A long block costs more to draw, so it is drawn less often.
  stream.timer ??= setTimeout(() => {
    stream.timer = null;
    if (streams.get(element) === stream) draw(element, stream);
  }, stream.html.length / CHARACTERS_PER_MS);
});

function draw(element, stream, open = stream.html.length) {
  const closing = stream.html.slice(0, stream.html.length - open);
  const wanted = parse(closing);
  const start = stream.closed;
  stream.closed += wanted.childNodes.length;
  stream.final += closing;
  stream.html = stream.html.slice(closing.length);
  wanted.append(parse(stream.html));
  patch(element, start, wanted);
}

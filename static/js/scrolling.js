// Follows a growing answer, but only while the reader is at the bottom, and loads earlier
// messages as they near the top.

const NEAR = 40;
const scroller = document.getElementById("scroller");
const toEnd = document.getElementById("to-end");
let following = true;
let lastTop = 0;

function follow(value) {
  following = toEnd.hidden = value;
  // The browser keeps what is being read in place, but its moves must not pass for the reader's.
  scroller.style.overflowAnchor = following ? "none" : "";
}

export function scrollToEnd() {
  follow(true);
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

/** Keeps what was just brought into view there, even if the chat has grown below it. */
export function stayPut() {
  follow(false);
  notice();
}

function notice() {
  const { scrollHeight, scrollTop, clientHeight } = scroller;
  const below = scrollHeight - scrollTop - clientHeight;
  if (below < (scrollTop > lastTop ? NEAR : 2)) follow(true);
  else if (scrollTop < lastTop) follow(false); // Growth alone never moves the top.
  lastTop = scrollTop;
}

scroller.addEventListener("scroll", () => {
  notice();
  if (!following && scroller.scrollTop < scroller.clientHeight) {
    scroller.querySelector("#messages > .earlier")?.click();
  }
});

toEnd.addEventListener("click", () => {
  scrollToEnd();
  scroller.querySelector("#messages > :last-child button")?.focus({ preventScroll: true });
});

// Whoever opens a fold wants to read it, not to be taken past it.
scroller.addEventListener("click", ({ target }) => {
  if (target.closest("details:not([open]) > summary")) follow(false);
});

// Earlier messages go in above what is being read, which must not move.
scroller.addEventListener("htmx:before:swap", ({ target }) => {
  if (!target.matches(".earlier")) return;
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  const restore = () => (scroller.scrollTop = scroller.scrollHeight - fromEnd);
  document.addEventListener("htmx:after:swap", restore, { once: true });
});

const sizes = new ResizeObserver(() => {
  notice();
  if (following) scrollToEnd();
});
sizes.observe(scroller);
sizes.observe(scroller.firstElementChild);
scrollToEnd();

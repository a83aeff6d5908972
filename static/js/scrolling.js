// Follows a growing answer, but only while the reader is at the bottom, and loads earlier
// messages as they near the top.

const NEAR = 40;
const scroller = document.getElementById("scroller");
let following = true;
let lastTop = 0;

export function scrollToEnd() {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

function notice() {
  const { scrollHeight, scrollTop, clientHeight } = scroller;
  if (scrollHeight - scrollTop - clientHeight < NEAR) following = true;
  else if (scrollTop < lastTop) following = false; // Growth alone never moves the top.
  lastTop = scrollTop;
}

scroller.addEventListener("scroll", () => {
  notice();
  if (!following && scroller.scrollTop < scroller.clientHeight) {
    scroller.querySelector(".earlier")?.click();
  }
});

// Earlier messages go in above what is being read, which must not move.
scroller.addEventListener("htmx:before:swap", () => {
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

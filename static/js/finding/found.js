// Shows the message that the address names as `?at=`, with the words of `?q=` marked.

const asked = new URLSearchParams(location.search);
const scroller = document.getElementById("scroller");
const message = document.getElementById(`message-${asked.get("at")}`);

function ranges(root, words) {
  const pattern = new RegExp(words.join("|"), "giu");
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const found = [];
  for (let text; (text = texts.nextNode()); ) {
    for (const { 0: word, index } of text.data.matchAll(pattern)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      found.push(range);
    }
  }
  return found;
}

if (message) {
  const words = asked.get("q")?.match(/[\p{L}\p{N}\p{M}]+/gu);
  const marked = words ? ranges(message.querySelector("[data-message-text]"), words) : [];
  CSS.highlights.set("found", new Highlight(...marked));
  message.dataset.found = "";
  message.tabIndex = -1;
  message.focus({ preventScroll: true });
  const { top } = (marked[0] ?? message).getBoundingClientRect();
  scroller.scrollTop += top - innerHeight / 3;
}

// Reading on fills the gap below, before it comes into view.
let lastTop = scroller.scrollTop;
scroller.addEventListener("scroll", () => {
  const later = scroller.querySelector(".later");
  const below = later?.getBoundingClientRect().top - innerHeight;
  if (scroller.scrollTop > lastTop && below > -innerHeight / 2 && below < innerHeight) later.click();
  lastTop = scroller.scrollTop;
});

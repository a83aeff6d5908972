// Gives each block the direction of most of its words. `dir="auto"` goes by the first letter, which
// is wrong for an Arabic sentence that starts with "Python".

const BLOCKS = "p, h1, h2, h3, h4, h5, h6, ul, ol, li, blockquote, table, .markdown-alert";
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

export function setDirections(top) {
  if (!top.matches(BLOCKS) || !RIGHT_TO_LEFT.test(top.textContent)) return;
  for (const block of [top, ...top.querySelectorAll(BLOCKS)]) {
    const prose = block.cloneNode(true);
    for (const other of prose.querySelectorAll("code, .formula")) other.remove();
    const words = prose.textContent.split(/\s+/).filter((word) => /\p{L}/u.test(word));
    const share = words.filter((word) => RIGHT_TO_LEFT.test(word)).length / words.length;
    // Such text borrows many English terms, so a first word of its own lowers the bar.
    const bar = RIGHT_TO_LEFT.test(words[0]) ? 0.2 : 0.5;
    if (words.length) block.dir = share > bar ? "rtl" : "ltr";
  }
}

/** Runs `change` on `element`. If that disturbs the selection, the same text is selected again. */
export function keepingSelection(element, change) {
  const selection = getSelection();
  const range = selection.rangeCount && selection.getRangeAt(0);
  if (!range || range.collapsed || !range.intersectsNode(element)) return change();

  const around = range.commonAncestorContainer;
  const scope = element.contains(around) ? element : around;
  const before = new Range();
  before.setStart(scope, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const [text, was] = [`${range}`, `${before}`.length];
  const backward = selection.direction === "backward";
  change();
  if (`${range}` === text) return;

  const all = scope.textContent;
  const [start] = [all.indexOf(text, was), all.lastIndexOf(text, was)]
    .filter((index) => index >= 0)
    .sort((one, other) => Math.abs(one - was) - Math.abs(other - was));
  if (start === undefined) return;
  const ends = [place(scope, start), place(scope, start + text.length)];
  selection.setBaseAndExtent(...(backward ? ends.reverse() : ends).flat());
}

function place(scope, offset) {
  const texts = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT);
  while (texts.nextNode().length < offset) offset -= texts.currentNode.length;
  return [texts.currentNode, offset];
}

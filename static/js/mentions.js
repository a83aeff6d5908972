// Completes `@path`, by the rules that `threads/enclosures.py` reads it by.

import { suggestions } from "./completion.js";
import * as draft from "./draft.js";

const MENTION = /(?<![^\s(])@(?:"([^"\n]{0,500})|\(([^()\n]{0,500})|([^\s("]\S{0,500})?)$/;

/** For `completion.js`. A folder leaves the caret inside it, so that its nodes are offered next. */
export async function complete(before, after) {
  const found = before.match(MENTION);
  if (!found) return [];
  const [whole, quoted, bracketed, bare = ""] = found;
  const typed = quoted ?? bracketed ?? bare;
  const ending = whole[1] === '"' ? /^[^"\n]*"(?!\w)/ : whole[1] === "(" ? /^[^()\n]*\)/ : /^\S*/;
  const [start, rest] = [before.slice(0, found.index), after.replace(ending, "")];
  const results = await suggestions("mentions", { typed });
  // Once it is typed out, Enter sends.
  if (results.some(({ text, is_folder }) => text === whole && !is_folder)) return [];
  return results.map(({ path, text, is_folder }) => ({
    label: path.split("/").pop() + (is_folder ? "/" : ""),
    detail: path.slice(0, path.lastIndexOf("/") + 1),
    accept() {
      if (is_folder) draft.type(start + text + rest, start.length + text.lastIndexOf("/") + 1);
      else draft.type(`${start}${text} ${rest.replace(/^ /, "")}`, start.length + text.length + 1);
    },
  }));
}

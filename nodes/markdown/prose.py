"""Masks what Markdown would take for markup, though its writer meant prose or a formula."""

import re

from nodes.markdown.formulas import formula_at
from nodes.markdown.masks import CLOSE, OPEN, hide

# Each choice starts with a plain character, which lets the search skip ordinary text quickly.
_SUSPECT = re.compile(
    r"""
      \$ | \\[^\n]                                    # A formula, or an escape.
    | ~ (?<!~~) (?!~)                                 # ~5 to ~10
    | < (?<!\]\(<) (?=[A-Za-z/!?])                    # A tag, unless it is a link.
        (?! (?:https?://|mailto:|[\w.+-]{1,64}@) [^\s<>]*> )
    | \* (?<=[A-Za-z0-9)\]]\*) (?=[A-Za-z0-9(])       # 2*3*4
    | \* (?<=/\*) \*? (?=[./])                        # src/**/*.py
    | \*\* (?: (?<=\b[a-z]\*\*) | (?<=\d\*\*) ) (?=\d)  # x**2
    | \*\* (?<=[^\w\s*]\*\*) (?P<bold>\*?) (?=\w)     # **Note:**text
    | __ (?: (?:init|main|name)__ | [a-z]+__(?=\(|\.\w) )
    | \[\^                                            # A footnote is no link definition.
    | > (?:\ ?>){64}                                  # Quotes this deep, and tables this wide,
    | \| (?:[ :]*+-++[ :]*+\|){100}                   # would take the parser quadratic time.
    """,
    re.VERBOSE,
)
_AFTER_QUOTE_MARKS = re.compile(r"(?m)^([ \t>]*)(.*)")


def protect(text: str) -> str:
    parts: list[str] = []
    done = position = 0
    while found := _SUSPECT.search(text, position):
        start, position = found.span()
        if found[0][0] in "$\\":
            if not (formula := formula_at(text, start)):
                continue
            position = start + len(formula)
            lines = _AFTER_QUOTE_MARKS.sub(lambda line: line[1] + hide(line[2]), formula.rstrip())
            masked = OPEN + lines + CLOSE + formula[len(lines) :]
        elif found["bold"] is not None:
            masked = CLOSE + found[0]  # Bold may then end here, as it seemed to a letter ago.
        else:
            masked = hide(found[0])
        parts += text[done:start], masked
        done = position
    return "".join(parts) + text[done:]

"""Tells formulas from prices, shell variables and escaped brackets."""

import re

# No formula holds a blank line, a backtick or a fence, so none reaches out of a block or of code.
_LINE_END = r"\n(?![ \t>]*(?:\n|~~~))"
_DOLLARS = rf"(?:[^$\\`\n]|\\[^`\n]|\$(?!\$)|\\?{_LINE_END})*+"
_BRACKETS = rf"(?:[^\\`\n]|\\[^][`\n]|\\?{_LINE_END})*+"
_FORMULA = re.compile(
    rf"""
      (?<!\$) \$\$ (?!\$) (?P<dollars>{_DOLLARS}) \$\$ (?!\$)
    | \\\[ (?P<brackets>{_BRACKETS}) \\\]
    | \\\( (?P<parentheses>(?:[^\\`\n]|\\[^()`\n]|{_LINE_END})++) \\\)
    | (?<![$A-Za-z0-9]) (?<!\d[-–/]) \$ (?P<dollar>(?:[^$\\`\n]|\\[^`\n])++) \$
      (?: (?![$A-Za-z0-9_{{]) | (?=(?:th|st|nd|rd|s)\b) )
    | (?<![^\s>]) (?<![^\s>]\ )
      (?P<unfinished> \$\$ (?=\n|\\){_DOLLARS} | \\\[ (?=\s|\\){_BRACKETS} ) [$\\]? \Z
    """,
    re.VERBOSE,
)
_TEX = re.compile(r"\\[A-Za-z{,]|\^|_\{|\b[A-Za-z]_\w\b")
_WORD = re.compile(r"[^\W\d_]{2}")
# After an amount: a word, the next cell, bold text, or the "-" of "$5-$10".
_PRICE = re.compile(r"\d.*(?:[\s/][^\W\d_]{2}|[^ -~]{2}| \| |\*\*|[^\w)!%|]$)")
# What follows a lone currency sign, or the first of two shell variables.
_NOT_A_FORMULA = re.compile(r"[,.;:)/\"”，、]|\*\*|[A-Z_]{3,}\W+$|.*/$")


def formula_at(text: str, start: int) -> str | None:
    """The formula that starts there, with its delimiters, or the one that is being written."""
    found = _FORMULA.match(text, start)
    if found and found.lastgroup and _is_maths(found.lastgroup, found[found.lastgroup]):
        return found[0]
    return None


def _is_maths(kind: str, body: str) -> bool:
    if kind in ("parentheses", "unfinished"):
        return True
    before, after = body[:1].isspace(), body[-1:].isspace()
    if kind == "dollar" and before != after:  # $12 a month and $40
        return False
    if _TEX.search(body):
        return True
    if kind == "brackets":  # Not \[1\] or \[sic\].
        return before or not re.fullmatch(r"[\d\s,–-]*|[\w\s.,:'’!?-]{3,}", body)
    if kind == "dollars":  # Not a list of restaurants.
        symbols = re.search(r"\w", body) and not _WORD.search(body) and " |" not in body
        return bool(symbols or re.search(r"\w\)?\s*[=+<>]|^\w+$|^\n.*\n[ \t>]*$", body))
    if before:  # `$ x $`, but not "5 $ or 6 $".
        return bool(re.search("[A-Za-z]", body)) and not _WORD.search(body) and "|" not in body
    return not _PRICE.match(body) and not _NOT_A_FORMULA.match(body)

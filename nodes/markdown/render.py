"""Markdown as safe HTML. The browser adds colours, MathML and diagrams: see `js/markdown/`."""

import re
from html import escape
from itertools import accumulate

import comrak
import nh3

from nodes.markdown.masks import CLOSE, OPEN, hide, reveal, without_masks
from nodes.markdown.prose import protect

MAX_DEPTH = 64  # Of quotes, lists and emphasis inside each other.
MAX_GROWTH = 50  # Characters of HTML for one of Markdown. A table's missing cells can make more.

_EXTENSIONS = comrak.ExtensionOptions()
_EXTENSIONS.autolink = _EXTENSIONS.strikethrough = _EXTENSIONS.table = _EXTENSIONS.tasklist = True
_EXTENSIONS.alerts = _EXTENSIONS.cjk_friendly_emphasis = True
_OPTIONS = comrak.RenderOptions()
_OPTIONS.escape = True  # `List<int>` is prose, so HTML is shown rather than run or dropped.
_OPTIONS.hardbreaks = True  # Models write poems and addresses with plain line ends.
_OPTIONS.ignore_empty_links = True

_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_LINKED_IMAGE = re.compile(rf"(<a [^>]*>[^<]*){_IMAGE.pattern}")
_NESTING = re.compile(r"<(/?)(?:blockquote|div|ul|ol|em|strong|del)\b")
_MATH_FENCE = re.compile(r'<pre><code class="language-math"[^>]*>([^<]*)</code></pre>')
_MASKED = re.compile(
    rf"""<code[^<]* | <(?:a\ |/?t[dh]\b)[^>]*>
    | {OPEN} (?P<formula>(?:[^<{OPEN}{CLOSE}]|<br\ />)*) {CLOSE}
    | {hide("[^")} (?P<footnote>\d+) \]:?
    | {hide("<")} (?P<br>br\ ?/?&gt;)""",
    re.VERBOSE,
)
_CLEANER = nh3.Cleaner(
    tags={
        *("a", "blockquote", "br", "code", "del", "em", "hr", "input", "li", "ol", "p", "pre"),
        *("strong", "table", "tbody", "td", "th", "thead", "tr", "ul"),
        *("h1", "h2", "h3", "h4", "h5", "h6", "div", "span", "sup"),
    },
    attributes={
        "a": {"href", "title"},
        "code": {"class"},
        "input": {"type", "checked", "disabled"},
        "ol": {"start"},
        "td": {"align"},
        "th": {"align"},
    },
    allowed_classes={
        "div": {"markdown-alert", "markdown-alert-warning", "markdown-alert-caution"},
        "span": {"formula", "display"},
    },
    set_tag_attribute_values={"a": {"target": "_blank"}},
    url_schemes={"http", "https", "mailto"},
)


def render(text: str) -> str:
    text = without_masks(text)
    masked = protect(text)
    html = comrak.render_markdown(masked, _EXTENSIONS, None, _OPTIONS)
    if _is_excessive(html, text):
        return f"<pre><code>{escape(text)}</code></pre>\n"
    if "<img" in html:
        # Loading an image tells its host what the address says, so it takes a click.
        html = _LINKED_IMAGE.sub(lambda image: image[1] + (image[3] or image[2]), html)
        html = _IMAGE.sub(lambda image: f'<a href="{image[1]}">{image[2] or image[1]}</a>', html)
    if masked != text:
        html = reveal(_mark_up(html))
    html = _MATH_FENCE.sub(r'<p><span class="formula display">$$\1$$</span></p>', html)
    return _CLEANER.clean(html)


def _is_excessive(html: str, text: str) -> bool:
    if html.count("<") <= 2 * MAX_DEPTH:
        return False
    depths = accumulate(-1 if closes else 1 for closes in _NESTING.findall(html))
    return len(html) > MAX_GROWTH * len(text) or max(depths, default=0) > MAX_DEPTH


def _mark_up(html: str) -> str:
    """Gives elements to the formulas, footnotes and cells' line breaks that are not in code."""
    in_cell = False

    def element(found: re.Match[str]) -> str:
        nonlocal in_cell
        if formula := found["formula"]:
            display = " display" if formula.startswith((hide("$$"), hide("\\["))) else ""
            return f'<span class="formula{display}">{formula.replace("<br />", "")}</span>'
        if found["footnote"]:
            return f"<sup>{found['footnote']}</sup>"
        if found[0].startswith(("<t", "</t")):
            in_cell = found[0][1] == "t"
        return "<br>" if found["br"] and in_cell else found[0]

    return _MASKED.sub(element, html)

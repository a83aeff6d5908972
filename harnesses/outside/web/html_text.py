"""A web page as Markdown, with its links and without what surrounds its text."""

import os
import resource
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector, UnicodeDammit
from markdownify import MarkdownConverter

MAX_MEMORY = 2**30
MAX_CHARACTERS = 5_000_000  # More than a result keeps, so that the model is told of the cut.
# Browsers read these labels as another encoding, and pages rely on that.
_MEANT = {
    "utf-16": "utf-8",  # The real one has a byte-order mark.
    "iso-8859-1": "cp1252",
    "latin1": "cp1252",
    "us-ascii": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc-kr": "cp949",
}
_NOT_TEXT = "head, script, style, template, svg, iframe, nav, dialog, select, button, [hidden]"


def markdown(html: bytes, url: str, charset: str) -> str:
    page = BeautifulSoup(_decoded(html, charset), "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    if base := page.select_one("base[href]"):
        url = _absolute(url, str(base["href"])) or url
    for element in page.select(_NOT_TEXT):
        element.extract()
    for image in page.select("img"):
        image.replace_with(str(image.get("alt", "")))
    for link in page.select("a[href]"):
        link.attrs = {"href": _absolute(url, str(link["href"]))}
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_underscores=False,
        table_infer_header=True,
        sub_symbol="<sub>",
        sup_symbol="<sup>",  # Or 10⁶ would read as 106.
    )
    text = converter.convert_soup(page).strip()[:MAX_CHARACTERS]
    return f"Title: {title}\n\n{text}" if title and text else text


def _decoded(html: bytes, charset: str) -> str:
    """As a browser does: a stray byte costs one character, and does not change the encoding."""
    html, marked = EncodingDetector.strip_byte_order_mark(html)
    for label in (marked, charset, EncodingDetector.find_declared_encoding(html, is_html=True)):
        with suppress(LookupError):
            if label:
                return html.decode(_MEANT.get(label.lower(), label), "replace")
    return UnicodeDammit(html, ["utf-8"]).unicode_markup or ""


def _absolute(base: str, link: str) -> str:
    """Empty for what is no address to follow, which leaves the link's text."""
    with suppress(ValueError):
        if (url := urljoin(base, link.strip())).startswith(("http://", "https://", "mailto:")):
            return url.replace(" ", "%20")
    return ""


if __name__ == "__main__":
    os.nice(5)  # Streaming answers come first.
    with suppress(ValueError):  # It is lower already, or the system does not have it.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    sys.stdout.buffer.write(markdown(sys.stdin.buffer.read(), *sys.argv[1:]).encode())

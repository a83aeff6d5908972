"""A web page as Markdown, with its links and without what surrounds its text."""

import os
import resource
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

MAX_MEMORY = 2**30
_NOT_TEXT = "head, script, style, template, svg, iframe, nav, dialog, select, button, [hidden]"


def markdown(html: bytes, url: str, charset: str) -> str:
    page = BeautifulSoup(html, "lxml", from_encoding=charset or None)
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
        heading_style="atx", bullets="-", escape_underscores=False, table_infer_header=True
    )
    text = converter.convert_soup(page).strip()
    return f"Title: {title}\n\n{text}" if title and text else text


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

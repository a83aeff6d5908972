"""Word documents. Walks the XML, since a paragraph's `text` in python-docx leaves out tracked
insertions, content controls and text boxes."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from docx.opc.package import OpcPackage
from docx.opc.part import Part
from docx.oxml.parser import parse_xml

from nodes.files.readers.base import Reading

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_SIGNS = {
    "tab": "\t",
    "ptab": "\t",
    "br": "\n",
    "cr": "\n",
    "noBreakHyphen": "-",
    "sym": "[Symbol]",  # Of a font such as Wingdings, and not of Unicode.
    "pic": "[Picture]",
    "imagedata": "[Picture]",
    "chart": "[Chart]",
    "relIds": "[Diagram]",
    "altChunk": "[Embedded document]\n",
}
# Without these, 10⁶ would read as 106, and a half as 12.
_AROUND = {
    "superscript": "^({})",
    "subscript": "_({})",
    "sup": "^({})",
    "sub": "_({})",
    "num": "({})/",
    "den": "({})",
    "deg": "[{}]",
    "rad": "√({})",
}
_NOTES = {"footnote", "endnote", "footnoteReference", "endnoteReference"}
# Formatting, what tracked changes took away, and the copy of a drawing for old versions of Word.
_UNSEEN = {"pPr", "del", "moveFrom", "Fallback"}


def read(data: bytes) -> Reading:
    return Reading(MEDIA_TYPE).with_text(_pieces(OpcPackage.open(BytesIO(data)).main_document_part))


def _pieces(document: Part) -> Iterator[str]:
    yield from _margins(document, "header")
    yield _text(parse_xml(document.blob))
    for kind in ("footnotes", "endnotes", "comments", "footer"):
        yield from _margins(document, kind)


def _margins(document: Part, kind: str) -> Iterator[str]:
    parts = (rel.target_part for rel in document.rels.values() if rel.reltype.endswith(f"/{kind}"))
    for text in dict.fromkeys(_text(parse_xml(part.blob)).strip() for part in parts):
        if text:
            yield f"[{kind.title()}]\n{text}\n\n"


def _text(element: Any) -> str:
    tag = str(element.tag).rpartition("}")[2]
    if tag == "t":
        return element.text or ""
    if tag in _SIGNS or tag in _UNSEEN:
        return _SIGNS.get(tag, "")
    if tag == "d":
        return _bracketed(element)
    inside = "".join(map(_text, element))
    if tag == "p" and inside.strip():
        return f"{_marker(element)}{inside}\n\n"
    if tag == "r" and element.find("{*}t") is not None:
        return _formatted(element, inside)
    if tag in _AROUND and inside:
        return _AROUND[tag].format(inside)
    if tag == "tc":
        return f" {' '.join(inside.split())} |" + " |" * (_span(element) - 1)
    if tag in _NOTES and (inside or tag.endswith("Reference")):
        return f"[{tag.removesuffix('Reference')} {_attribute(element, 'id')}]{inside}"
    return {"tr": f"|{inside}\n", "tbl": f"{inside}\n"}.get(tag, inside)


def _formatted(run: Any, text: str) -> str:
    """The formatting that changes what a text says."""
    if not text.strip():
        return text
    text = _AROUND.get(_attribute(run.find("{*}rPr/{*}vertAlign"), "val"), "{}").format(text)
    strike = run.find("{*}rPr/{*}strike")
    struck = strike is not None and _attribute(strike, "val") not in ("0", "false", "off")
    return f"~~{text}~~" if struck else text


def _bracketed(group: Any) -> str:
    """An equation's brackets are settings, not text."""

    def sign(name: str, default: str) -> str:
        setting = group.find(f"{{*}}dPr/{{*}}{name}")
        return default if setting is None else _attribute(setting, "val")

    inside = sign("sepChr", "|").join(map(_text, group.findall("{*}e")))
    return sign("begChr", "(") + inside + sign("endChr", ")")


def _marker(paragraph: Any) -> str:
    """Headings and list items, as in Markdown."""
    style = _attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
    if heading := re.fullmatch("Heading([1-6])", style):
        return "#" * int(heading[1]) + " "
    listed = paragraph.find("{*}pPr/{*}numPr") is not None
    return "- " if listed or style.startswith(("ListBullet", "ListNumber")) else ""


def _span(cell: Any) -> int:
    return int(_attribute(cell.find("{*}tcPr/{*}gridSpan"), "val") or 1)


def _attribute(element: Any, name: str) -> str:
    attributes = {} if element is None else element.attrib
    return next((value for key, value in attributes.items() if key.endswith(f"}}{name}")), "")

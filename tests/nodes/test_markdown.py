import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.markdown.render import render
from nodes.markdown.stream import MarkdownStream

BLOCKS = [
    "A plain paragraph with **bold**, `code` and 🚀.",
    "## A heading",
    "- one\n- two\n  - inner",
    "1. first\n\n2. second\n\n   more of it",
    "```py\nx = 1\n\nprint('a long line after a blank one')\n```",
    "````md\n```sh\nmake test\n```\n\nstill inside the outer fence\n````",
    "| Fruit | Count |\n|---|--:|\n| Pear | 4 |",
    "> quoted\n> twice",
    "    indented code",
    "<name>\nand what follows it",
    "Title\n===",
    "---",
]
LONG = {
    "code": lambda n: (
        "```py\n" + "".join(f"def f{i}(x):\n    return x < {i}\n\n" for i in range(n))
    ),
    "table": lambda n: "| a | b |\n|---|---|\n" + "".join(f"| **{i}** | 🚀 |\n" for i in range(n)),
    "list": lambda n: "".join(f"{i}. item *{i}*\n   - inner\n" for i in range(1, n)),
    "loose list": lambda n: "".join(f"- item number {i}\n\n" for i in range(n)),
    "code in a list": lambda n: "1. Run:\n\n   ```\n" + "   make one more target\n" * n,
    "quote": lambda n: "> a line of a long quotation\n" * n,
    "one line": lambda n: "words and **more** words " * n,
    "paragraphs": lambda n: "One short paragraph.\n\n" * n,
    "no spaces": lambda n: "路线图已经准备好了。" * n,
}


class Page:
    """Applies splices as the browser does, in UTF-16."""

    def __init__(self):
        self.closed = self.open = b""

    def apply(self, splice):
        assert 2 * splice.drop <= len(self.open)
        self.open = self.open[: len(self.open) - 2 * splice.drop] + splice.html.encode("utf-16-le")
        if splice.open is not None:
            cut = len(self.open) - 2 * splice.open
            self.closed, self.open = self.closed + self.open[:cut], self.open[cut:]

    @property
    def html(self):
        return (self.closed + self.open).decode("utf-16-le")


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=8), st.integers(1, 40))
def test_the_page_equals_the_whole_rendering_after_every_piece(blocks, size):
    stream, page, written = MarkdownStream(render), Page(), ""
    for piece in pieces("\n\n".join(blocks), size):
        page.apply(stream.add(piece))
        written += piece
        assert page.html == render(written)


@pytest.mark.parametrize("kind", LONG)
@pytest.mark.parametrize("ending", ["\n```\n\nThe end of it all.", "\n\n- a\n\n- b", "===\n"])
def test_long_blocks_are_right_all_the_way(kind, ending):
    stream, page, written = MarkdownStream(render), Page(), ""
    for piece in pieces(LONG[kind](350) + ending, 37):
        page.apply(stream.add(piece))
        written += piece
        assert page.html == render(written)


@pytest.mark.parametrize("kind", LONG)
def test_work_and_bytes_grow_only_with_the_length(kind):
    def cost(lines):
        rendered = []
        stream = MarkdownStream(lambda text: rendered.append(len(text)) or render(text))
        text = LONG[kind](lines)
        sent = sum(len(stream.add(piece).html) for piece in pieces(text, 50))
        return sum(rendered) / len(text), sent / len(text)

    (work, sent), (more_work, more_sent) = cost(500), cost(5000)

    assert more_work < 1.5 * work
    assert more_sent < 1.5 * sent


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("Return List<String> now", "<p>Return List&lt;String&gt; now</p>"),
        ("<script>alert(1)</script>", "&lt;script&gt;alert(1)&lt;/script&gt;"),
        ("$12 a month and $40", "<p>$12 a month and $40</p>"),
        ("**締切（金曜日）**までに", "<p><strong>締切（金曜日）</strong>までに</p>"),
    ],
)
def test_prose_stays_prose(text, html):
    assert render(text).strip() == html


def test_links_cannot_run_and_images_do_not_load():
    html = render('[a](javascript:alert(1)) ![chart](https://example.com/x.png "t")')

    assert "javascript" not in html
    assert "<img" not in html
    assert '<a href="https://example.com/x.png"' in html

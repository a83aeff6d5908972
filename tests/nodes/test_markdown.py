import re
from html import escape, unescape
from itertools import cycle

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
    "The area is \\(\\pi r^2\\), or $a_1 * b_1$, for $12 or $40.",
    "$$\na\n=\nb\n- c\n$$",
    "1. Solve:\n   \\[\n   x_1 \\\\\n   + y\n   \\]\n2. Done",
    "```sh\necho $$ $a$ \\(x\\) ~/b\n```",
    "```mermaid\nflowchart LR\n  A --> B\n```",
    "```math\nx^2\n```",
    "| Norm | Lines |\n|:--|:-:|\n| $|x|$ | a<br>b |",
    "Tasks:\n- [ ] open\n- [x] ~~done~~ in ~5 or ~10 days[^1]",
    "[^1]: Roughly.",
    "> [!NOTE]\n> **שלום:**עולם",
    "<script>\n\n**still bold**",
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
    "formulas": lambda n: "".join(f"- Step\n  $$\n  x_{i}\n  = 1\n  $$\n" for i in range(n)),
    "shell": lambda n: "```sh\n" + "echo $a$ $$ <b> ~/c\n" * n,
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


def pages(text, *sizes):
    """What was written and what the page shows, after each piece."""
    stream, page, end = MarkdownStream(render), Page(), 0
    for size in cycle(sizes):
        if end >= len(text):
            return
        page.apply(stream.add(text[end : end + size]))
        end += size
        yield text[:end], page.html


def decided(text):
    """Without a last line of nothing but marks."""
    lines, newline, last = text.rpartition("\n")
    return text if last.strip("-=|:*+_#>`~ ") else lines + newline


@given(
    st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=8),
    st.lists(st.integers(1, 40), min_size=1),
)
def test_any_split_shows_the_whole_rendering_after_every_piece(blocks, sizes):
    text = "\n\n".join(blocks) + "\n"
    for written, html in pages(text, *sizes):
        assert html == render(decided(written))
    assert html == render(text)


@pytest.mark.parametrize(
    "text",
    [
        "**Stock**\n\n| Fruit | Count |\n|---|---|\n| Pear | 4 |\n| Plum | 11 |",
        "Stock:\n| **Fruit** | Count |\n| :-- | :-: |\n| Pear | $4 |\n| **Plum** | 5$ |\n\nDone",
        "**Note:**text, **`code`**s, ***Both:***text and **締切（金曜日）**までに",
        "Items:\n- **one**\n  - two\n* **three**",
    ],
)
@pytest.mark.parametrize("size", [1, 2, 3])
def test_what_was_rendered_never_turns_back(text, size):
    seen = [0, 0]
    for _, html in pages(text, size):
        counts = [html.count("<strong>"), html.count("<table>")]
        assert all(now >= before for now, before in zip(counts, seen, strict=True)), html
        assert "<h2>" not in html
        assert "<table>" not in html or "|" not in html
        seen = counts
    assert "*" not in html


@pytest.mark.parametrize("kind", LONG)
@pytest.mark.parametrize("ending", ["\n```\n\nThe end of it all.", "\n\n- a\n\n- b", "===\n"])
def test_long_blocks_are_right_all_the_way(kind, ending):
    for written, html in pages(LONG[kind](200) + ending, 37):
        assert html == render(decided(written))


@pytest.mark.parametrize("kind", LONG)
def test_work_and_bytes_grow_only_with_the_length(kind):
    def cost(lines):
        rendered = []
        stream = MarkdownStream(lambda text: rendered.append(len(text)) or render(text))
        text = LONG[kind](lines)
        sent = sum(len(stream.add(piece).html) for piece in pieces(text, 50))
        return sum(rendered) / len(text), sent / len(text)

    (work, sent), (more_work, more_sent) = cost(300), cost(3000)

    assert more_work < 1.5 * work
    assert more_sent < 1.5 * sent


@pytest.mark.parametrize(
    "text",
    [
        "The basic plan is $12 a month and the team plan is $40 a month.",
        "$5-$10, $5/$10, 5$ or 10$, US$5 or US$ 7, $1,000.50 and $2M",
        "It is $5 (in US$), 5 $ or 6 $, $5/month or 60$ a year",
        "基本版$12，团队版$40，或者$5每月$",
        "Prices go from $ to $$$, and Luigi's is $$ while Mario's is $$.",
        "The signs $, $$ and $$, $$ and ($) or ($)",
        "$HOME/$USER, $PATH:$HOME, ${a}${b}, $a,$b and $(pwd)/$(date)",
        "Return List<String> and put <name> in the header.",
        "<script>alert(1)</script>",
        "<div hx-get=/x> <!-- note --> <?php <std::vector> a<br>b",
        "~5 to ~10, 1~2 and 3~4, ~/a and ~/b",
        "2*3*4, a*b + c*d, (a)*(b)*(c), 5 * 3, x**2 + y**2",
        "*.py and *.js, src/*.py and lib/*.js, a/**/b and c/**/d",
        "snake_case_name, _ and _, __init__.py and __main__",
    ],
)
def test_prose_stays_prose(text):
    assert render(text) == f"<p>{escape(text, quote=False)}</p>\n"


def formulas(text):
    found = re.findall(r'<span class="formula( display)?">([^<]*)', render(text))
    return [(unescape(source), bool(display)) for display, source in found]


INLINE = ["$x$", "$2x + 1$", "$a*b*c$", "$x_1 < y_1$", "$ x^2 $", "$f'$", "$|x|$", r"\( \{a\} \)"]
DISPLAY = ["$$x$$", "$$ E = mc^2 $$", r"\[ r = \sqrt{A/\pi} \]", r"\[a \\[2pt] b\]", r"\[a+b\]"]


@pytest.mark.parametrize("source", INLINE + DISPLAY)
@pytest.mark.parametrize(
    "place",
    ["For $5, {} holds.", "**{}**", "面积是{}。", "- {}", "# {}", "| a |\n|-|\n| {} |", "({})"],
)
def test_a_formula_keeps_its_source(source, place):
    assert formulas(place.format(source)) == [(source, source in DISPLAY)]


@pytest.mark.parametrize(("start", "indent"), [("", ""), ("> ", "> "), ("1. ", "   ")])
@pytest.mark.parametrize("source", ["$$\na\n=\nb\n- c\n$$", "\\[\na \\\\\n+ b\n# c\n\\]"])
def test_a_formulas_lines_are_not_markdown(source, start, indent):
    assert formulas(start + source.replace("\n", "\n" + indent)) == [(source, True)]


@given(
    st.lists(st.sampled_from([*INLINE, *DISPLAY, *"$*<>|_&\n ", "$$", "\\[", "[^1]", "~a", ":**a"]))
)
def test_code_keeps_every_character(parts):
    code = "a" + "".join(parts) + "z\n"
    lines = code.splitlines(keepends=True)
    for text in (f"```\n{code}```", f"~~~\n{code}~~~", "".join(f"    {line}" for line in lines)):
        assert render(text) == f"<pre><code>{escape(code, quote=False)}</code></pre>\n"


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**締切（金曜日）**までに", "<strong>締切（金曜日）</strong>までに"),
        ("$5, or `$x$` and `\\(y\\)`", "$5, or <code>$x$</code> and <code>\\(y\\)</code>"),
        (r"See \[1\], \[sic\] and \$x\$", "See [1], [sic] and $x$"),
        ("the $n$th", '<span class="formula">$n$</span>th'),
        ("- Luigi: $$\n- Mario: $$\n", "<li>Luigi: $$</li>\n<li>Mario: $$</li>"),
        ("```math\na < b\n```", '<span class="formula display">$$a &lt; b\n$$</span>'),
        ("<name>\n**bold**", "&lt;name&gt;<br>\n<strong>bold</strong>"),
        ("*a* _b_ ~~c~~", "<em>a</em> <em>b</em> <del>c</del>"),
        ("| a |\n|-|\n| b<br>c `<br>` |", "<td>b<br>c <code>&lt;br&gt;</code></td>"),
        ("Yes[^1]\n\n[^1]: Mostly", "<sup>1</sup></p>\n<p><sup>1</sup> Mostly"),
        ("https://example.com/~a/$b$/2*3", 'href="https://example.com/~a/$b$/2*3"'),
        ("<https://example.com>", 'href="https://example.com"'),
        ("[![Build](https://example.com/b.svg)](https://example.com)", 'noreferrer">Build</a></p>'),
        ("a\ufde1b\ufffe", "a\ufffdb\ufffd"),
    ],
)
def test_markup(text, html):
    assert html in render(text)


@pytest.mark.parametrize(
    "text",
    [
        ">" * 50_000 + " end",
        "> - " * 5000 + "end",
        "*" * 50_000 + "end" + "*" * 50_000,
        "|a" * 1000 + "\n" + "|-" * 1000 + "\n" + "end\n" * 1000,
        "|a" * 90 + "\n" + "|-" * 90 + "\n" + "end\n" * 100,
    ],
    ids=["quotes", "lists", "emphasis", "columns", "missing cells"],
)
def test_excess_is_shown_as_text(text):
    html = render(text)

    assert "end" in html
    assert len(html) < 5 * len(text)
    assert len(re.findall("<(?!br)", html)) < 200


def test_links_cannot_run_and_images_do_not_load():
    html = render('[a](javascript:alert(1)) ![chart](https://example.com/x.png "t")')

    assert "javascript" not in html
    assert "<img" not in html
    assert '<a href="https://example.com/x.png"' in html

"""What the page makes of Markdown: colours, formulas and diagrams, and what survives a patch."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from nodes.markdown.render import render
from tests.providers.scripted import Gate, Reply, pieces, stream

EVERYTHING = r"""## Circles

The area is \(\pi r^2\), or $\pmb{A}$, at $12 or $40[^1], so \[ r = \sqrt{A/\pi} \]

$$
\begin{aligned} \sum_{i=1}^n i &= \left(\frac{n(n+1)}{2}\right) \\
\int_0^1 x\,dx &= \boxed{\tfrac12} \end{aligned}
$$

```python
def area(radius: float) -> float:  # A comment that is too long for one line of a phone's screen.
    return 3.14 * radius**2 if radius else len("none")
```

```mermaid
flowchart LR
  Radius --> Square --> Area
```

| Shape | Area | A heading_that_is_wide_enough_to_make_a_phone_scroll |
|---|--:|---|
| **Circle** | $\pi r^2$ | one<br>two |

- [x] Measure
- [ ] Compute `List<int>`

> [!WARNING]
> Mind the [units](https://example.com).

Python هي لغة برمجة سهلة، مثل `print()` هنا.

- פריט ראשון
- פריט שני

[^1]: The end.
"""


def chunks(text, size=7):
    return pieces(*(text[start : start + size] for start in range(0, len(text), size)))


def answer(tab, provider, text):
    tab.send(provider.script(Reply(stream(*chunks(text)).frames, pause=0.002)))
    return tab.ended().answer_text


def is_drawn(text):
    expect(text.locator("math")).to_have_count(5)
    expect(text.locator(".hljs-keyword").first).to_have_text("def")
    expect(text.get_by_role("img", name="Radius --> Square")).to_be_visible()
    text.locator("img").evaluate("image => image.decode()")


def test_all_is_drawn_while_streaming_and_equals_a_reload(tab, provider):
    gate = Gate()
    tab.send(provider.script(Reply(stream(*chunks(EVERYTHING), gate).frames, pause=0.01)))
    expect(tab.answer_text).to_contain_text("The end.")
    is_drawn(tab.answer_text)
    assert tab.holds(tab.answer_text, render(EVERYTHING))
    live, formula = tab.answer_text.inner_html(), tab.page.query_selector("math")

    gate.set()

    assert tab.ended().answer_text.inner_html() == live
    assert formula.evaluate("formula => formula.isConnected")
    expect(tab.answer_text).to_contain_text("at $12 or $40")
    assert "\\" not in tab.answer_text.text_content()
    tab.page.reload()
    is_drawn(tab.answer_text)
    assert tab.answer_text.inner_html() == live


@pytest.mark.parametrize(("theme", "width"), [("light", 390), ("dark", 1440)])
def test_a_document_is_drawn_as_it_changes_and_is_accessible(api, open_tab, theme, width):
    path = f"{api.name}/Notes"

    def write(text):
        api.put(f"/nodes/{path}", json={"node_type": "Markdown", "content": {"text": text}})

    write("Old $x$\n\n```js\nlet a\n```\n\n```sh\nls\n```")
    size = {"width": width, "height": 1400}
    page = open_tab(f"{api.url}/workspace/{path}", api, color_scheme=theme, viewport=size).page
    expect(page.locator("math")).to_have_text("x")

    write(EVERYTHING)

    is_drawn(page.locator(".markdown"))
    assert Axe().run(page, context=".markdown").response["violations"] == []
    assert page.locator(".markdown").evaluate("text => text.scrollWidth <= text.clientWidth")


@pytest.mark.parametrize(
    ("reply", "words", "parts"),
    [
        ("It is $12 a month and $40 a year.", "It is $12 a month and $40 a year.", {"math": 0}),
        (
            r"It is \(\pi\), so \[ r = 2 \]",
            "It is π, so r=2",
            {"math": 2, "math[display=block]": 1},
        ),
        (
            "**Stock**\n\n| Fruit | Count |\n|---|---|\n| Pear | 4 |\n| Plum | 11 |",
            "Stock Fruit Count Pear 4 Plum 11",
            {"strong": 1, "table": 1, "tbody tr": 2},
        ),
        ("**締切\uff08金曜日\uff09**までに", "締切\uff08金曜日\uff09までに", {"strong": 1}),
        ("A List<String> and <name>.", "A List<String> and <name>.", {"p *": 0}),
        ("~5 to ~10, 2*3*4, a_b_c", "~5 to ~10, 2*3*4, a_b_c", {"p *": 0}),
    ],
    ids=["prices", "backslashes", "table", "CJK", "brackets", "lone marks"],
)
def test_prose_survives_streaming_and_a_reload(tab, provider, reply, words, parts):
    tab.send(provider.script(Reply(stream(*chunks(reply, 3)).frames, pause=0.04))).ended()

    for _ in range(2):
        expect(tab.answer_text).to_have_text(words)
        assert {part: tab.answer_text.locator(part).count() for part in parts} == parts
        tab.page.reload()


def test_the_end_of_an_answer_redraws_only_what_was_still_open(tab, provider):
    gate = Gate()
    tab.send(
        provider.script(stream(*pieces("Closed.\n\nThis one is still open"), gate, *chunks(".")))
    )
    expect(tab.answer_text).to_contain_text("still open")
    tab.answer_text.locator("p").evaluate_all("all => all.forEach(it => it.title = 'Untouched')")

    gate.set()

    expect(tab.ended().answer_text.locator("p")).to_have_text(
        ["Closed.", "This one is still open."]
    )
    expect(tab.answer_text.get_by_title("Untouched")).to_have_text(["Closed."])


def test_each_block_has_the_direction_of_its_words(tab, provider):
    blocks = {
        "שלום עולם, with React hooks": "rtl",
        "The word سلام means peace.": "ltr",
        "Plain English.": "ltr",
        "Python هي لغة برمجة": "rtl",
        "- `npm install it now` מתקין": "rtl",
        "```\n# שלום\n```": "ltr",
    }

    text = answer(tab, provider, "\n\n".join(blocks))

    directions = "text => [...text.children].map(block => getComputedStyle(block).direction)"
    assert text.evaluate(directions) == list(blocks.values())


@pytest.mark.parametrize("plain_http", [False, True])
def test_copying_a_block_gives_exactly_its_lines(tab, provider, plain_http):
    lines = "Run this:\n```sh\n\tmake <test> $a$\n\n```" + "\nmore" * 100
    text = answer(tab, provider, f"````md\n{lines}\n````\nDone.")
    if plain_http:
        tab.page.evaluate("delete Navigator.prototype.clipboard")

    tab.button("Copy code").press("Enter")

    expect(tab.button("Copied")).to_be_visible()
    tab.composer.press("Control+V")
    expect(tab.composer).to_have_value(lines)
    assert text.text_content() == f"{lines}\n\nDone.\n"
    assert text.locator("pre").inner_text() == f"{lines}\n"
    text.locator("pre").select_text()
    assert tab.page.evaluate("getSelection().toString()").rstrip("\n") == lines


def test_a_library_loads_only_when_it_is_needed(tab, provider):
    urls = []
    tab.page.context.on("request", lambda request: urls.append(request.url))

    def libraries():
        return {url.split("/vendor/")[1].split("/")[0] for url in urls if "/vendor/" in url}

    answer(tab, provider, "For $5 or $6:\n\n```\nplain\n```")
    tab.page.reload()
    assert libraries() == {"htmx"}
    tab.live().send("$x$")
    expect(tab.page.locator("math")).to_be_visible()
    assert libraries() == {"htmx", "temml"}


def test_what_is_broken_or_huge_shows_its_source_and_the_rest_is_drawn(tab, provider):
    sources = [
        r"$\frac{1}{\nonsense$",
        r"$\def\a{\a\a}\a$",
        "$" + "{" * 4000 + "x" + "}" * 4000 + "$",
        "$" + "x+" * 6000 + "x$",
    ]
    diagrams = ["flowchart LR\n  A --> [", "flowchart LR\n" + "  A --> B\n" * 3000]
    fenced = [f"```mermaid\n{source}\n```" for source in [*diagrams, 'pie\n  "a": 1']]
    whole = "\n\n".join([*sources, *fenced, "```unheard-of\nx\n```", "$y$"])

    text = tab.send(provider.script(stream(*pieces(whole)))).ended().answer_text

    expect(text.locator("math")).to_have_text(["y"])
    expect(text.locator("img")).to_have_count(1)
    expect(text.locator(".formula")).to_have_text([*sources, "y"])
    expect(text.locator("pre:visible")).to_have_text([*diagrams, "x"])


def test_nothing_in_an_answer_runs_or_loads(tab, provider, api):
    bait = f"{api.url}/bait"
    hostile = rf"""<img src={bait} onerror="throw 1">
<a hx-get="{bait}" hx-trigger="load" data-do=x>

[a](javascript:alert(1)) ![b]({bait}) [c](x "$\" onclick=\"alert(1)$")

$\href{{javascript:alert(1)}}{{a}}$ $\includegraphics{{{bait}}}$ $\data{{do=delete}}{{a}}$
$\style{{background:url({bait})}}{{a}}$ $\text{{<img src=x onerror=alert(1)>}}$
$$\begin{{equation}}a\label{{chat}}\end{{equation}}$$

```html" onclick="alert(1)
<script>alert(1)</script>
```

```mermaid
%%{{init: {{"securityLevel": "loose", "themeCSS": "* {{ background: url({bait}) }}"}}}}%%
flowchart LR
  A["<img src='{bait}' onerror='alert(1)'>"] --> B
  click A "javascript:alert(1)"
```

$z$"""
    urls = []
    tab.page.context.on("request", lambda request: urls.append(request.url))

    text = answer(tab, provider, hostile)

    expect(text.locator("math").last).to_have_text("z")
    text.locator("img[src^='data:']").evaluate("image => image.decode()")
    names = "text => [...text.querySelectorAll('*')].flatMap(each => each.getAttributeNames())"
    risky = {name for name in text.evaluate(names) if name.startswith(("on", "hx-", "data-", "id"))}
    assert risky == {"data-language", "data-copied"}  # The code block's own.
    expect(text.locator("script, [href^=javascript], img:not([src^='data:'])")).to_have_count(0)
    assert bait not in urls
    assert "unsafe" not in tab.page.reload().headers["content-security-policy"]


SELECT = """(element, word) => {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!texts.nextNode().data.includes(word));
    const [text, start] = [texts.currentNode, texts.currentNode.data.indexOf(word)];
    getSelection().setBaseAndExtent(text, start, text, start + word.length);
}"""


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("A chosen $x$ and", " the last"),
        ("Some **bold chosen text", "** last"),
        ("- one\n- chosen\n", "\n- last"),
        ("See [chosen][1].\n\nMore of this text.", "\n\n[1]: https://example.com\n\nlast"),
        ("```py\nif chosen", " and x:\n" + "    pass\n" * 100 + "last"),
        ("chosen\n\n```c", "pp\nint last;"),
        ("| a |\n|---|\n| chosen |\n", "| last |"),
    ],
    ids=["paragraph", "bold", "list", "link", "code", "language", "table"],
)
def test_a_selection_survives_when_its_block_changes(tab, provider, first, second):
    more, end = Gate(), Gate()
    tab.send(provider.script(stream(*pieces(first), more, *chunks(second), end)))
    expect(tab.answer_text).to_contain_text("chosen")
    tab.answer_text.evaluate(SELECT, "chosen")

    more.set()
    expect(tab.answer_text).to_contain_text("last")
    end.set()

    assert tab.ended().holds(tab.answer_text, render(first + second))
    assert tab.page.evaluate("getSelection().toString()") == "chosen"


def test_a_code_block_stays_scrolled_and_focused(tab, provider):
    more, line = Gate(), "x" * 400 + " = 1\n"
    tab.send(provider.script(stream(*pieces(f"```js\n{line}"), more, *chunks(line * 50, 500))))
    code = tab.answer_text.locator("pre")
    code.focus()
    code.evaluate("code => code.scrollLeft = 300")

    more.set()

    expect(tab.ended().answer_text.locator(".hljs-number")).to_have_count(51)
    assert code.evaluate("code => code.scrollLeft") == 300
    expect(code).to_be_focused()


def test_the_page_follows_again_from_the_bottom_though_drawing_changes_heights(tab, provider):
    more, last, lines = Gate(), Gate(), "".join(f"Sentence {n}.\n\n" for n in range(60))
    frames = [*pieces(lines), more, *pieces(lines, "Middle.\n\n"), last, *chunks(EVERYTHING, 90)]
    tab.send(provider.script(Reply(stream(*frames).frames, pause=0.02)))
    expect(tab.page.get_by_text("Sentence 59.")).to_be_in_viewport()
    tab.page.evaluate("scroller.scrollTop -= 20")
    more.set()
    expect(tab.answer_text).to_contain_text("Middle.")
    expect(tab.page.get_by_text("Middle.")).not_to_be_in_viewport()

    tab.page.evaluate("scroller.scrollTop = scroller.scrollHeight")
    expect(tab.page.get_by_text("Middle.")).to_be_in_viewport()
    last.set()

    is_drawn(tab.ended().answer_text)
    expect(tab.page.get_by_text("The end.")).to_be_in_viewport()

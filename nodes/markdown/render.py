import re

import comrak
import nh3

_EXTENSIONS = comrak.ExtensionOptions()
_EXTENSIONS.autolink = _EXTENSIONS.strikethrough = _EXTENSIONS.table = _EXTENSIONS.tasklist = True
_EXTENSIONS.cjk_friendly_emphasis = True
_OPTIONS = comrak.RenderOptions()
_OPTIONS.escape = True  # `List<int>` is prose, so HTML is shown rather than run or dropped.
_OPTIONS.hardbreaks = True  # Models write poems and addresses with plain line ends.

_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_CLEANER = nh3.Cleaner(
    tags={
        *("a", "blockquote", "br", "code", "del", "em", "hr", "input", "li", "ol", "p", "pre"),
        *("strong", "table", "tbody", "td", "th", "thead", "tr", "ul"),
        *("h1", "h2", "h3", "h4", "h5", "h6"),
    },
    attributes={
        "a": {"href", "title"},
        "code": {"class"},
        "input": {"type", "checked", "disabled"},
        "ol": {"start"},
        "td": {"align"},
        "th": {"align"},
    },
    set_tag_attribute_values={"a": {"target": "_blank"}},
    url_schemes={"http", "https", "mailto"},
)


def render(text: str) -> str:
    html = comrak.render_markdown(text, _EXTENSIONS, None, _OPTIONS)
    # Loading an image tells its host what the address says, so it takes a click.
    html = _IMAGE.sub(lambda image: f'<a href="{image[1]}">{image[2] or image[1]}</a>', html)
    return _CLEANER.clean(html)

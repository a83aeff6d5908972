"""`{% translate %}`, with each fixed phrase worked out once per language.

A message's buttons hold a dozen, and Django would spend a third of a rendering on them.
"""

from django import template
from django.template.base import Parser, Token
from django.templatetags.i18n import do_translate
from django.utils.translation import get_language

register = template.Library()


class Phrase(template.Node):
    def __init__(self, translation: template.Node) -> None:
        self._translation = translation
        self._rendered: dict[tuple[str | None, bool], str] = {}

    def render(self, context: template.Context) -> str:
        if (key := (get_language(), context.autoescape)) not in self._rendered:
            self._rendered[key] = self._translation.render(context)
        return self._rendered[key]


@register.tag
def translate(parser: Parser, token: Token) -> template.Node:
    translation = do_translate(parser, token)
    _tag, text, *options = token.split_contents()
    is_fixed = not (options or translation.filter_expression.filters) and text[0] in "\"'"
    return Phrase(translation) if is_fixed else translation

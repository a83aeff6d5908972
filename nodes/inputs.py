"""The border where bytes from outside become typed values that both databases can store."""

import re
from itertools import accumulate
from typing import Annotated, Any, Self

import pydantic
import pydantic_core
from django.utils.translation import gettext as _

from nodes.errors import BadInput, TooLarge
from nodes.patches import Json

MAX_DEPTH, MAX_VALUES = 128, 500_000
MAX_CONTENT = 16 * 2**20  # Bytes of a node's content as JSON, which patches could grow for ever.

_FEW = 100  # More fields than any input has.
_NO_MARKS = bytes(byte for byte in range(256) if byte not in b'[]{},"')
_STRING = re.compile('"[^"]*"')


def storable(text: str) -> str:
    """`text` with U+FFFD for NUL, which PostgreSQL refuses, and for halves of surrogate pairs."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\x00", "\ufffd")


def refuse_excess(raw: bytes) -> None:
    """Judge JSON before it is parsed, since a value takes up to 40 times its bytes in memory."""
    opened = raw.count(b"[") + raw.count(b"{")
    if opened <= MAX_DEPTH and raw.count(b",") + opened <= MAX_VALUES:
        return
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(None, _NO_MARKS).decode()
    marks = _STRING.sub("", marks.replace('""', ""), count=2 * MAX_VALUES)
    if sum(map(marks.count, ",[{")) > MAX_VALUES:
        raise TooLarge(_("JSON can hold at most %(limit)d values.") % {"limit": MAX_VALUES})
    steps = (1 if mark in "[{" else -1 for mark in marks.replace(",", "")[: 2 * MAX_VALUES])
    if max(accumulate(steps), default=0) > MAX_DEPTH:
        raise TooLarge(_("JSON can be nested at most %(limit)d deep.") % {"limit": MAX_DEPTH})


def parse_object(raw: str | bytes) -> Json:
    raw = raw.encode(errors="surrogatepass") if isinstance(raw, str) else raw
    refuse_excess(raw)
    try:
        value = pydantic_core.from_json(raw, allow_inf_nan=False)
    except ValueError as error:
        raise BadInput(_("The request is not valid JSON: %(why)s.") % {"why": error}) from None
    if not isinstance(value, dict):
        raise BadInput(_("The request must be a JSON object."))
    return value


def refuse_excessive_content(content: Json) -> None:
    if len(raw := pydantic_core.to_json(content)) > MAX_CONTENT:
        sentence = _("A node can hold at most %(limit)d MB.")
        raise TooLarge(sentence % {"limit": MAX_CONTENT // 2**20})
    refuse_excess(raw)


def _storable_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): _storable_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_storable_json(inner) for inner in value]
    if value in (float("inf"), float("-inf")):
        raise ValueError("a number is too large")
    return storable(value) if isinstance(value, str) else value


Text = Annotated[str, pydantic.AfterValidator(storable)]
Label = Annotated[str, pydantic.Field(max_length=255), pydantic.AfterValidator(storable)]
Content = Annotated[Json, pydantic.AfterValidator(_storable_json)]


class Input(pydantic.BaseModel):
    """Fields that a caller sent. A misspelt one is refused, since ignoring it would lose it."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, strict=True)

    @classmethod
    def parse(cls, fields: object) -> Self:
        if isinstance(fields, dict) and len(fields) > _FEW:  # Each would cost an error.
            stray = next(name for name in fields if name not in cls.model_fields)
            raise BadInput(f"{stray[:100]}: Extra inputs are not permitted.")
        try:
            return cls.model_validate(fields)
        except pydantic.ValidationError as error:
            first = error.errors(include_url=False, include_input=False)[0]
        field = ".".join(map(str, first["loc"]))
        if limit := first.get("ctx", {}).get("max_length"):
            sentence = _("“%(field)s” is too long: the limit is %(limit)d.")
            raise TooLarge(sentence % {"field": field, "limit": limit})
        raise BadInput(f"{field}: {first['msg']}.")

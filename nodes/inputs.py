"""The border where bytes from outside become typed values that both databases can store."""

from typing import Annotated, Any, Self

import pydantic
import pydantic_core
from django.utils.translation import gettext as _

from nodes.errors import BadInput, TooLarge
from nodes.patches import Json


def storable(text: str) -> str:
    """`text` with U+FFFD for NUL, which PostgreSQL refuses, and for halves of surrogate pairs."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\x00", "\ufffd")


def parse_object(raw: str | bytes) -> Json:
    try:
        value = pydantic_core.from_json(raw, allow_inf_nan=False)
    except ValueError as error:
        raise BadInput(_("The request is not valid JSON: %(why)s.") % {"why": error}) from None
    if not isinstance(value, dict):
        raise BadInput(_("The request must be a JSON object."))
    return value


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
        try:
            return cls.model_validate(fields)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        if limit := first.get("ctx", {}).get("max_length"):
            sentence = _("“%(field)s” is too long: the limit is %(limit)d.")
            raise TooLarge(sentence % {"field": field, "limit": limit})
        raise BadInput(f"{field}: {first['msg']}.")

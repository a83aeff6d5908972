"""The stand-in for OpenAI's Responses API: text, reasoning and calls, of the same scripts."""

import uuid
from collections.abc import Iterator, Mapping, Sequence

from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.providers.openai_chat import changes, choices, whole
from tests.providers.scripted import MODEL, Frame, Json

__all__ = ["counted", "events", "fault", "messages", "whole"]


def messages(body: Json) -> list[Json]:
    history = [{"role": "system", "content": body.get("instructions")}]
    for item in body["input"]:
        if item.get("type") == "function_call_output":
            history.append({"role": "tool", "content": item["output"]})
        elif "role" in item:
            history.append(item)
    return history


def counted(body: Json) -> bool:
    return True


def fault(body: Json, headers: Mapping[str, str]) -> str | None:
    if unknown := body.keys() - ResponseCreateParamsStreaming.__annotations__:
        return f"Unknown parameter: {unknown}"
    called, answered = (
        [item["call_id"] for item in body["input"] if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    return None if called == answered else "No tool output found for function call."


def events(frames: Sequence[Frame], body: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": {"model": MODEL}}
    for change in changes(frames):
        if thought := change.get("reasoning_content"):
            yield {"type": "response.reasoning_summary_text.delta", "delta": thought}
            yield _done("reasoning", summary=[], encrypted_content=thought[::-1])
        if text := change.get("content"):
            yield {"type": "response.output_text.delta", "delta": text}
        for entry in change.get("tool_calls", ()):
            yield _done("function_call", call_id=uuid.uuid4().hex, **entry["function"])
    cut = choices(frames)[-1]["finish_reason"] == "length"
    response = {
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "usage": {"input_tokens": 9, "output_tokens": 2},
    }
    yield {"type": f"response.{response['status']}", "response": response}


def _done(kind: str, **fields: object) -> Json:
    item = {"type": kind, "id": uuid.uuid4().hex, **fields}
    return {"type": "response.output_item.done", "item": item}

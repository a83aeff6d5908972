"""What each product's export becomes."""

from base64 import b64encode

from hypothesis import given
from hypothesis import strategies as st

from nodes.files import downloads
from nodes.models import MeshNode
from tests.threads.transfer.exports import THEN, chatgpt, line, node, packed, picture
from threads import reading
from threads.changes.witnesses import witness
from threads.models import Cell, Thread
from threads.transfer import trees
from threads.transfer.conversations import Conversation, Message
from threads.transfer.incoming.tidying import tidy


def texts(messages):
    return [each.text for each in messages]


def calls(message):
    return [(c["name"], c["arguments"], c["result"], c["status"]) for c in message.tool_calls]


def image(file_id, *words):
    pointer = {"content_type": "image_asset_pointer", "asset_pointer": f"sediment://{file_id}"}
    return {"content_type": "multimodal_text", "parts": [pointer, *words]}


def stored(path):
    return downloads.original(MeshNode.objects.get(path=path))


def test_chatgpt_keeps_what_was_on_screen_with_the_work_that_led_to_it(take, shown):
    thoughts = {"content_type": "thoughts", "thoughts": [{"summary": "Plan", "content": "Add."}]}
    links = [{"matched_text": "\ue200cite\ue202a\ue201", "alt": "([Sums](https://sums.test))"}]
    cited = "\ue203Four\ue204 \ue200cite\ue202a\ue201\ue200cite\ue202b\ue201, says "
    cited += '\ue200entity\ue202["people","Ada",0]\ue201【1†source】'
    export = chatgpt(
        "Sums",
        node("s", "root", "system", "Be kind"),
        node("h", "s", "user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        node("q", "h", "user", "2 + 2?"),
        node("t", "q", "assistant", thoughts),
        node("w", "t", "assistant", "search('sums')", recipient="web"),
        node("c", "w", "assistant", {"content_type": "code", "text": "2 + 2"}, recipient="python"),
        node("o", "c", "tool", {"content_type": "execution_output", "text": "4"}),
        node("b", "o", "assistant", ""),
        node(
            "a", "b", "assistant", cited, metadata={"model_slug": "o3", "content_references": links}
        ),
        is_archived=True,
    )

    take([export])

    question, answer = shown("Sums")
    assert (question.text, question.model) == ("2 + 2?", None)
    assert answer.text == "Four ([Sums](https://sums.test)), says Ada"
    assert (answer.reasoning, answer.model) == ("**Plan**\n\nAdd.", "o3")
    assert calls(answer) == [("python", {"code": "2 + 2"}, "4", "success")]
    assert (answer.status, answer.verdict) == ("completed", None)
    assert answer.started_at == "2023-11-14T22:13:28.000+00:00"
    thread = Thread.objects.get()
    assert (thread.status, thread.named, thread.created_at.timestamp()) == ("done", True, THEN)
    assert all(cell.witness == witness(cell) != "" for cell in reading.whole(Cell.objects.all()))


def test_chatgpt_files_are_kept_once_or_said_to_be_missing(take, shown):
    named = [{"id": "file-Lost", "name": "lost.pdf"}, {"id": "file-Odd", "name": "odd.pdf"}]
    export = chatgpt(
        "Pictures",
        node("q", "root", "user", image("file_01", "Paint it"), metadata={"attachments": named}),
        node("c", "q", "assistant", "{}", recipient="dalle.text2im"),
        node("i", "c", "tool", image("file-Made")),
        node("again", "i", "user", image("file_01")),
        node("gone", "again", "tool", image("file-Gone")),
    )
    files = {
        "conversations.json": [export],
        "file_01.dat": picture(),
        "conversation_asset_file_names.json": {"file_01.dat": "cat.png"},
        "dalle-generations/file-Made-1234.png": picture("blue"),
        "file-Odd-odd.pdf": b"%PDF-",
    }

    report = take(packed(files))

    question, answer, again = shown("Pictures")
    assert question.attachments == again.attachments
    assert question.attachments[0].startswith("alice/Imported/cat ")
    assert [stored(m.attachments[0]) for m in (question, answer)] == [picture(), picture("blue")]
    assert question.notice.startswith("Not in the export: lost.pdf. “odd.pdf” is corrupt")
    assert again.notice == "Not in the export: an image."
    assert report.missing_files == 3


def test_an_answer_that_did_not_finish_is_not_completed(take, shown):
    endings = [
        {"status": "in_progress"},
        {"metadata": {"finish_details": {"type": "interrupted"}}},
        {"metadata": {"finish_details": {"type": "max_tokens"}}},
    ]
    take(
        [
            chatgpt(f"Chat {n}", *line("Go"), node("a", "Go", "assistant", "Half", **ending))
            for n, ending in enumerate(endings)
        ]
    )

    assert [shown(f"Chat {n}")[1].status for n in range(3)] == ["cancelled", "cancelled", "error"]


def test_claude_keeps_thinking_artifacts_tools_and_pasted_text(take, shown):
    tagged = "<antThinking>Hm.</antThinking>\n"
    tagged += '<antArtifact language="py" title="One">\n```\n</antArtifact>'
    blocks = [
        {"type": "thinking", "thinking": "Look it up."},
        {"type": "tool_use", "name": "search", "input": {"id": 10**30}},
        {"type": "tool_result", "content": [{"type": "text", "text": "Down"}], "is_error": True},
        {"type": "tool_use", "name": "artifacts", "input": {"type": "text/html", "content": "<p>"}},
        {"type": "tool_result", "name": "artifacts", "content": [{"text": "OK"}]},
        {"type": "token_budget"},
        {"type": "text", "text": "Here."},
    ]
    files = {
        "attachments": [{"file_name": "../notes.txt", "extracted_content": "Buy plums"}],
        "files": [{"file_name": "photo.jpg"}],
    }
    dangling = [{"type": "text", "text": "Wait."}, {"type": "tool_use", "name": "search"}]
    messages = [
        {"sender": "human", "text": "Make a page", "created_at": "2025-01-01T10:00:00+02:00"}
        | files,
        {"sender": "assistant", "text": "Stale", "content": blocks},
        {"sender": "assistant", "text": tagged, "content": []},
        {"sender": "assistant", "content": dangling},
    ]
    blank = {"uuid": "b", "name": "", "chat_messages": [{"sender": "human", "text": ""}]}

    report = take([{"uuid": "a", "name": None, "chat_messages": messages}, blank])

    question, first, second, third = shown("Make a page")
    assert (report.threads, report.empty, Thread.objects.get().named) == (1, 1, False)
    assert question.started_at == "2025-01-01T08:00:00.000+00:00"
    assert stored(question.attachments[0]) == b"Buy plums"
    assert question.notice == "Not in the export: photo.jpg."
    assert (first.text, first.reasoning) == ("```html\n<p>\n```\n\nHere.", "Look it up.")
    assert calls(first) == [("search", {"id": 10**30}, "Down", "failed")]
    assert (second.text.strip(), second.reasoning) == ("**One**\n\n````py\n```\n````", "Hm.")
    assert (third.status, third.tool_calls[0]["status"]) == ("cancelled", "cancelled")


def test_open_webui_survives_damage_and_counts_each_message_once(take, shown):
    content = (
        '<details type="reasoning" done="true">\n<summary>Thought</summary>\n'
        "&gt; 1 &lt; 2\n</details>\n"
        '<details type="tool_calls" done="true" name="clock" arguments="&quot;{}&quot;" '
        'result="&quot;Noon&quot;">\n<summary>Tool Executed</summary>\n</details>\nIt is noon.'
    )
    url = f"data:image/png;base64,{b64encode(picture()).decode()}"
    tree = {
        "q": {
            "role": "user",
            "content": "Time?",
            "timestamp": THEN * 1000,
            "files": [{"url": url}],
        },
        "a": {"role": "assistant", "parentId": "q", "content": content, "childrenIds": ["stub"]},
        "stub": {"done": False},
        "r": {"role": "user", "parentId": "stub", "content": [{"type": "text", "text": "More"}]},
        "e": {"role": "assistant", "parentId": "r", "content": "", "error": {"content": "Quota"}},
    }
    chat = {"id": "", "title": "Clock", "history": {"messages": tree, "currentId": "missing"}}
    legacy = chat | {"messages": [*tree.values()]}

    assert (take([legacy]).messages, take([legacy]).unchanged) == (4, 1)

    question, answer, _more, failed = messages = shown("Clock")
    assert texts(messages) == ["Time?", "It is noon.", "More", ""]
    assert question.started_at.startswith("2023-11-14")
    assert stored(question.attachments[0]) == picture()
    assert (answer.reasoning, calls(answer)) == ("1 < 2", [("clock", {}, "Noon", "success")])
    assert (failed.status, failed.error) == ("error", "Quota")


def test_librechat_nests_deeper_than_python_recurses(take, shown):
    levels = (
        f'{{"messageId": "m{n}", "isCreatedByUser": {int(n % 2 == 0)}, "text": "{n}", "children": ['
        for n in range(1200)
    )
    tree = "".join(levels) + "]}" * 1200

    report = take(f'{{"conversationId": "c", "title": "Deep", "messagesTree": [{tree}]}}'.encode())

    assert texts(shown("Deep")) == [str(n) for n in range(1200)]
    assert (report.threads, report.grown, report.messages) == (1, 0, 1200)


def test_librechat_reads_parts_and_ends_in_its_last_message(take, shown):
    parts = [
        None,
        {"type": "think", "think": "Easy."},
        {"type": "tool_call", "tool_call": {"name": "sum", "args": '{"a": 1}', "output": "2"}},
        {"type": "text", "text": {"value": "Two."}},
    ]
    messages = [
        {"messageId": "q", "parentMessageId": None, "isCreatedByUser": True, "text": "Sum?"},
        {"messageId": "a", "parentMessageId": "q", "sender": "User", "text": "No", "error": True},
        {"messageId": "b", "parentMessageId": "q", "text": "", "content": parts},
    ]

    take({"conversationId": "c", "title": "Sum", "options": {"model": "m"}, "messages": messages})

    _question, answer = shown("Sum")
    assert (answer.text, answer.reasoning, answer.model) == ("Two.", "Easy.", "m")
    assert calls(answer) == [("sum", {"a": 1}, "2", "success")]
    assert Cell.objects.get(branch__isnull=False).status == "error"


@given(st.lists(st.tuples(st.integers(0, 14), st.booleans()), max_size=12), st.integers(0, 14))
def test_any_links_give_lines_that_hold_each_visible_message_once(links, leaf):
    messages = [
        Message(str(number), str(parent), "user", "Text" * visible)
        for number, (parent, visible) in enumerate(links)
    ]
    wanted = sorted(each.key for each in messages if each.text)

    tidy(conversation := Conversation("", "key", "", messages, str(leaf)), bool)

    seen = [None]
    for each in trees.lines(conversation.messages):
        assert each[0].parent in seen
        seen += [message.key for message in each]
    assert sorted(seen[1:]) == wanted

import json
from contextlib import ExitStack

from tests.providers.scripted import Gate, pieces, stream


def until(socket, wanted):
    frames = [socket.recv(30)]
    while wanted not in frames[-1]:
        frames.append(socket.recv(30))
    return frames


def spliced(frames):
    html = None
    for splice in (json.loads(frame) for frame in frames if frame.startswith('{"to"')):
        html = "" if splice.get("anew") else html
        html = html[: len(html) - splice["drop"]] + splice["html"]
    return html


def test_readers_see_the_whole_answer_whenever_they_come_and_nothing_of_the_owners(
    api, stranger, provider
):
    chat, gates = api.ask("hello"), [Gate(), Gate(), Gate()]
    api.share(chat.path, stranger)
    parts = [*pieces("One"), gates[0], *pieces(" two"), gates[1], *pieces(" three"), gates[2]]

    with ExitStack() as sockets:

        def watch(person):
            socket = sockets.enter_context(person.socket())
            socket.send(json.dumps({"action": "watch", "path": chat.path}))
            until(socket, 'id="conversation"')
            return socket

        owner, early, gone = watch(api), watch(stranger), watch(stranger)
        chat.post("messages", text=provider.script(stream(*parts)))
        seen = {early: until(early, "One")}
        gone.close()
        seen[late := watch(stranger)] = []
        for gate, word in zip(gates, ("two", "three", 'data-status="completed"'), strict=True):
            gate.set()
            for socket, frames in seen.items():
                frames += until(socket, word)
        until(owner, "three")
        assert 'data-do="retry"' in until(owner, 'data-status="completed"')[-1]

    assert spliced(seen[early]) == spliced(seen[late]) == "<p>One two three</p>\n"
    assert seen[early][-1] == seen[late][-1]
    assert "data-do" not in seen[early][-1]

from tests.providers.scripted import Gate, words
from tests.threads.tools.steps import DONE, statuses, step, use

INBOX = "check_inbox", {}


def test_b16_the_inbox_gives_follow_ups_once_and_splits_the_cell(api, provider):
    gate, second = Gate(), provider.script(step(INBOX), DONE)
    first = provider.script(step(INBOX, INBOX, before=[*words("Working."), gate]))
    chat = api.start(first).streamed("Working.").submit("One more").submit(second)

    gate.set()

    seen = [(m["text"], m["status"], m["verdict"]) for m in chat.settled().messages[1:]]
    assert seen == [
        ("Working.", "completed", None),
        ("One more", "completed", None),
        (second, "completed", None),
        ("Done.", "completed", "answered"),
    ]
    results = [text for role, text in provider.history(second) if role in ("tool", "user")]
    none = "No new messages."
    assert results == [first, "New messages: 2. They follow.", none, "One more", second, none]
    assert len(api.notifications) == 1


def test_an_empty_drain_changes_nothing(api, provider):
    chat = api.ask(provider.script(step(INBOX, before=words("Working. ")), DONE))

    assert (chat.texts[1:], chat.answer["verdict"]) == (["Working. Done."], "answered")


def test_submit_message_posts_to_another_thread(api):
    other = api.ask("Hello")

    assert use(api, "submit_message", thread_path=other.path, text="News")["status"] == "success"

    assert other.settled().texts[2:] == ["News", "echo: News"]


def test_b41_only_a_refusal_by_a_non_thread_gets_the_advice(api, stranger):
    document, theirs = api.write(f"{api.name}/Item"), stranger.ask("Hello")
    stranger.share(theirs.path, api)

    results = [
        use(api, "submit_message", thread_path=path, text=text)["result"]
        for path, text in [
            (document, "Hi"),
            (theirs.path, "Hi"),
            ("No/Such", "Hi"),
            (api.ask("Other").path, " "),
        ]
    ]

    assert [result[:6] for result in results] == ["Error:"] * 4
    assert ["threadPath" in result for result in results] == [True, False, False, False]
    assert (document in results[0], len(theirs.messages)) == (True, 2)


def test_a_thread_cannot_post_to_itself(api, provider):
    chat = api.ask("Hello")
    post = "submit_message", {"thread_path": chat.path, "text": "Again"}

    assert statuses(chat.submit(provider.script(step(post), DONE)).settled()) == ["failed"]


def test_a_hand_off_goes_on_in_the_same_cell_with_the_other_agents_tools(api, provider):
    write = "create", {"path": f"{api.name}/New", "content": {"text": ""}}
    prompt = provider.script(step(("handoff_to_agent", {"agent": "Researcher"})), step(write), DONE)

    chat = api.ask(prompt)

    assert (len(chat.messages), chat.answer["agent"]) == (2, "Researcher")
    assert statuses(chat) == ["success", "failed"]
    assert "You research" in provider.requests(prompt)[-1]["body"]["messages"][0]["content"]


def test_a_chain_of_hand_offs_ends(api, provider):
    again = step(("handoff_to_agent", {"agent": "Assistant"}))

    assert statuses(api.ask(provider.script(*[again] * 6, DONE))) == ["success"] * 5 + ["failed"]


def test_a_drained_message_keeps_its_picks_and_the_closed_cell_is_found(api, provider):
    gate = Gate()
    prompt = provider.script(step(INBOX, before=[*words("Cardamom."), gate]))
    chat = api.start(prompt).streamed("Cardamom.").submit("Only read", agent="Researcher")

    gate.set()

    assert chat.settled().answer["agent"] == "Researcher"
    assert len(api.get("/nodes?q=cardamom").json()["results"]) == 1

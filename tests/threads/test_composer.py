import pytest

from tests.clients import Api, Chat


@pytest.fixture
def plan(api):
    path = f"{api.name}/Plan"
    api.put(f"/nodes/{path}", json={"node_type": "Markdown", "content": {"text": "Ship in May."}})
    return path


@pytest.fixture
def default(api):
    return Chat(api, f"{api.name}/_Thread/ThreadComposer")


@pytest.fixture
def about_plan(api, plan):
    return Chat(api, f"{plan}/_Thread/{api.name}/ThreadComposer")


@pytest.fixture
def inline(api):
    return api.ask("one")


@pytest.fixture(params=["default", "about_plan", "inline"])
def home(request):
    return request.getfixturevalue(request.param)


def send(home, **body):
    response = home.post("composer/submit", **body)
    assert response.status_code == 202, response.text
    return Chat(home.api, response.json()["path"])


def question(chat):
    return chat.settled().messages[-2]


def test_a_draft_is_merged_by_field_and_shows_on_another_device(site, api, home):
    home.compose(text="Half a thought", model="small", effort="high")
    home.compose(text="A whole one", effort=None)

    with Api(site.urls[-1], api.account) as other_device:
        draft = Chat(other_device, home.path).get("composer")

    assert (draft["text"], draft["model"], draft["effort"]) == ("A whole one", "small", None)


def test_attachments_alone_take_neither_the_drafts_text_nor_its_other_files(api, home, plan):
    later = api.write(f"{api.name}/Later")
    home.compose(text="Typed since", attachments=[plan, later])

    chat = send(home, text="", attachments=[plan], replaces="")

    assert (question(chat)["text"], question(chat)["attachments"]) == ("", [plan])
    draft = home.get("composer")
    assert (draft["text"], draft["attachments"]) == ("Typed since", [later])


def test_a_chat_that_begins_with_attachments_alone_is_named_after_them(api, plan):
    assert "/_Thread/plan-" in api.start("", attachments=[plan]).path


def test_a_draft_is_its_owners_alone(home, stranger):
    home.compose(text="mine")

    for method in ("GET", "PATCH"):
        assert Chat(stranger, home.path).request(method, "composer").status_code == 404
    assert Chat(stranger, home.path).post("composer/submit").status_code == 404


def test_b11_a_submit_clears_draft_and_attachments_and_keeps_the_picks(home, plan):
    home.compose(text="When?", attachments=[plan], model="small")

    chat = send(home)

    sent = question(chat)
    assert (sent["text"], sent["attachments"], sent["model"]) == ("When?", [plan], "small")
    for left in (home.get("composer"), chat.get("composer")):
        assert (left["text"], left["attachments"], left["model"]) == ("", [], "small")


@pytest.mark.parametrize(("given", "sent"), [("explicit", "explicit"), (" \n", "draft")])
def test_b12_explicit_text_wins_unless_it_is_blank(home, given, sent):
    home.compose(text="draft")

    assert question(send(home, text=given))["text"] == sent
    assert home.get("composer")["text"] == ""


def test_a_refused_submit_leaves_the_draft(api, home):
    assert home.post("composer/submit").status_code == 400

    draft = home.compose(text="See this", attachments=[f"{api.name}/Missing"])

    assert home.post("composer/submit").status_code == 404
    assert home.get("composer") == draft


def test_a_repeated_submit_leaves_the_next_draft_alone(home):
    home.compose(text="first")
    chat = send(home, message_id="once")
    home.compose(text="second")

    assert send(home, message_id="once").path == chat.path
    assert (question(chat)["text"], home.get("composer")["text"]) == ("first", "second")


def test_a_chat_about_a_node_starts_under_it_with_the_node_as_context(about_plan, plan):
    chat = send(about_plan, text="When?")

    assert chat.path.startswith(f"{plan}/_Thread/")
    assert question(chat)["context_path"] == plan
    assert "Ship in May." in chat.answer["text"]


@pytest.mark.parametrize("place", ["about_plan", "inline"])
def test_a_pick_is_mirrored_to_the_default_and_a_draft_is_not(request, api, default, place):
    default.compose(text="kept", effort="low")

    request.getfixturevalue(place).compose(text="private", model="large")

    mirrored = default.get("composer")
    assert (mirrored["text"], mirrored["effort"], mirrored["model"]) == ("kept", "low", "large")
    assert api.start("new").get("composer")["model"] == "large"


def test_new_chats_inherit_the_default_and_existing_ones_keep_their_own(
    inline, default, about_plan
):
    default.compose(model="large")

    assert (about_plan.get("composer")["model"], inline.get("composer")["model"]) == ("large", None)


def test_selection_is_message_first_and_composer_second_per_field(api, inline, provider):
    inline.compose(model="small", effort="high")

    inline.submit(api.name, model="large").settled()

    assert provider.requests(api.name)[0]["body"]["model"] == "large"
    assert inline.answer["effort"] == "high"


def test_a_pick_during_a_round_waits_for_the_next(api, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt, effort="low").streamed("First part.")

    chat.compose(effort="high")
    gate.set()

    assert chat.settled().answer["effort"] == "low"
    assert chat.submit("two").settled().answer["effort"] == "high"


def test_a_later_pick_does_not_rewrite_a_queued_message(api, provider):
    prompt, gate = provider.pauses()
    chat = api.start(prompt).streamed("First part.")
    chat.compose(text=api.name, model="small")
    send(chat)

    chat.compose(model="large")
    gate.set()

    chat.settled()
    assert provider.requests(api.name)[0]["body"]["model"] == "small"

import re

from bench.wide.case import SAME, TENFOLD, case, get
from bench.wide.sizes import AGENTS, BINNED, CHATS, DOCUMENTS, GRANTS, LINES, MESSAGES, VERSIONS
from bench.wide.stage import Stage

for name, size, work, address, shows in [
    ("new chat, with its pickers", AGENTS, TENFOLD, "/", "Helper9"),
    ("sidebar", CHATS, SAME, "/chats", "/_Thread/"),
    ("notifications", CHATS, SAME, "/notifications", "<"),
    ("palette", CHATS, TENFOLD, "/palette?q=minut", "Document"),
    ("long chat", MESSAGES, SAME, "/chat/{long}", 'class="answer"'),
    ("earlier messages", MESSAGES, SAME, "/chat/{long}/-/before/500", 'data-id="0-499"'),
    ("link to a message", MESSAGES, SAME, "/chat/{long}?at=0-301", 'data-id="0-301"'),
    ("export a chat", MESSAGES, TENFOLD, "/chat/{long}/-/export.md", "#"),
    ("folder", DOCUMENTS, SAME, "/workspace/{owner}/Notes", "Document 0"),
    ("search", DOCUMENTS, TENFOLD, "/search?q=minutes", "Document"),
    ("complete a path", DOCUMENTS, SAME, "/completions/mentions?typed={owner}/Notes/Do", "Doc"),
    ("document", LINES, TENFOLD, "/workspace/{owner}/Long", "<p"),
    ("editor", LINES, TENFOLD, "/workspace/{owner}/Long/-/edit", "<textarea"),
    ("history", VERSIONS, SAME, "/workspace/{owner}/Revised/-/history", "/-/history/"),
    ("bin", BINNED, TENFOLD, "/bin", "Old "),
    ("agents", AGENTS, TENFOLD, "/agents", "Helper9"),
    ("settings", CHATS, SAME, "/settings", "instructions"),
    ("account", CHATS, SAME, "/account", "olga"),
    ("own usage", CHATS, SAME, "/account/usage", "Your usage"),
    ("harnesses", CHATS, SAME, "/harnesses", "Claude Code"),
]:
    get(f"page: {name}", size, work, address, shows)

# A workspace page lists the places that are shared with its user.
for name, work, address, shows in [
    ("new chat", TENFOLD, "/", "/_Thread/"),
    ("sidebar", SAME, "/chats", "/_Thread/"),
    ("shared folder", TENFOLD, "/workspace/{owner}/Shared", "Document 0"),
    ("who has access", SAME, "/workspace/{owner}/Shared/-/access", "gus"),
    ("search", TENFOLD, "/search?q=minutes", "Document 0"),
    ("palette", TENFOLD, "/palette?q=minut", "Document"),
]:
    get(f"page: {name}, many grants", GRANTS, work, address, shows, who="guest")


@case("page: save a document", LINES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    address, last = f"/workspace/{stage.owner.name}/Long", stage.new_name()
    editor = (await stage.owner.fetch(f"{address}/-/edit")).decode()
    [seen] = re.findall(r'name="version" value="(.*?)"', editor)
    text = "\n\n".join([*(stage.words(12) for _ in range(n)), last])
    await stage.owner.fetch(f"{address}/-/save", "POST", data={"version": seen, "text": text})
    assert last.encode() in await stage.owner.fetch(f"{address}/-/file")

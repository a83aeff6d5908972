from bench.wide import answers
from bench.wide.case import SAME, TENFOLD, case
from bench.wide.provider import END
from bench.wide.sizes import DOCUMENTS, GRANTS, LINES, MESSAGES, WORDS
from bench.wide.stage import Stage


@case("MCP: search, many grants", GRANTS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    assert "Document 0" in await stage.guest.mcp("search", query="minutes")


@case("MCP: list a folder", DOCUMENTS, SAME)
async def _(stage: Stage, n: int) -> None:
    assert "Document 0" in await stage.owner.mcp("get", path=f"{stage.owner.name}/Notes")


@case("MCP: read a long chat", MESSAGES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    assert "from_character" in await stage.owner.mcp("get", path=stage.owner.chat(0))


@case("MCP: create, edit and delete a document", LINES, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    path, text = f"{stage.admin.name}/{stage.new_name()}", answers.code(stage, n) + END
    await stage.admin.mcp("create", path=path, content={"text": text})
    assert "version 2" in await stage.admin.mcp(
        "edit_content", path=path, old_text=END, new_text=""
    )
    await stage.admin.mcp("delete", path=path)


@case("MCP: start a thread", WORDS._replace(usual=400), TENFOLD)
async def _(stage: Stage, n: int) -> None:
    prompt = stage.provider.prompt(answers.prose(stage, n))
    assert END in await stage.owner.mcp("start_thread", text=prompt)

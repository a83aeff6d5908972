import json
from itertools import islice

from bench.importing import conversations
from bench.wide.case import SAME, TENFOLD, case
from bench.wide.sizes import CHATS, USERS
from bench.wide.stage import Stage


@case("command: createtoken", USERS, SAME)
async def _(stage: Stage, n: int) -> None:
    assert "mesh_" in await stage.manage("createtoken", stage.new_name(), "--create-user")


@case("command: importchats", CHATS._replace(usual=20), TENFOLD)
async def _(stage: Stage, n: int) -> None:
    with stage.meter.paused():
        export = stage.site.folder / "conversations.json"
        export.write_text(json.dumps([c for _, c in islice(conversations(stage.chance), n)]))
    assert f"{n} chats" in await stage.manage("importchats", stage.admin.name, str(export))


@case("command: backup", CHATS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    assert "Wrote" in await stage.manage("backup", str(stage.site.folder / "backup"))


@case("command: restore", CHATS, TENFOLD)
async def _(stage: Stage, n: int) -> None:
    site, backup = stage.site, stage.site.folder / "backup"
    with stage.meter.paused():
        if not backup.exists():
            await stage.manage("backup", str(backup))
        empty = {"MESH_DATA_DIR": str(site.folder / stage.new_name())}
        if site.mode == "cluster":
            empty["DATABASE_URL"] = site.postgres.new_database()
    await stage.manage("restore", str(backup), **empty)
    with stage.meter.paused():
        assert "mesh_" in await stage.manage("createtoken", stage.owner.name, **empty)

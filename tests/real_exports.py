"""Imports other people's real exports, which are not in this repository, and checks their counts.

    python -m tests.real_exports FOLDER

The folder's SOURCES.md has a row for each file. It ends in the number of conversations, of visible
messages, and of those on the branches on screen.
"""

import sys
from pathlib import Path

from bench.rig.site import Site
from tests.clients import Api
from tests.threads.transfer.exports import chats


def counts(api):
    threads = chats(api).values()
    everything = [each for chat in threads for each in chat.get("export.json")["messages"]]
    return [len(threads), len(everything), sum(len(chat.messages) for chat in threads)]


def main(folder):
    table = [row.split("|") for row in (folder / "SOURCES.md").read_text().splitlines()]
    expected = {
        row[1].strip(): [*map(int, row[-4:-1])] for row in table if ".json" in "".join(row[1:2])
    }
    assert expected.keys() == {file.name for file in folder.glob("*.json")} != set()
    with Site("embedded") as site:
        for name, account in zip(expected, site.accounts(len(expected)), strict=True):
            with Api(site.url, account) as api:
                for _twice in range(2):
                    site.manage("importchats", api.name, str(folder / name))
                    found = counts(api)
                    assert found == expected[name], (name, found)
            print(name, *found)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())

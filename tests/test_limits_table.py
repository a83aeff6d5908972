"""docs/limits.md gives the numbers that the code has."""

import re
from importlib import import_module

import pytest
from django.conf import settings

from bench.rig.site import ROOT

# For each row, a module and the constants in it.
ROWS = {
    "A request's body": "settings DATA_UPLOAD_MAX_MEMORY_SIZE",
    "A body without a login or token": "meshsite.bodies FROM_ANYONE",
    "A form": "settings DATA_UPLOAD_MAX_NUMBER_FIELDS DATA_UPLOAD_MAX_NUMBER_FILES",
    "JSON, in a request or a node": "nodes.inputs MAX_DEPTH MAX_VALUES",
    "Requests, new sockets and their commands": "settings MESH_REQUESTS_PER_MINUTE",
    "Open sockets, streams and requests": "settings MESH_CONNECTIONS_PER_USER",
    "A viewer that reads nothing": "meshsite.backpressure PATIENCE_SECONDS",
    "A page of a list": "nodes.api.base MAX_LIMIT",
    "A wait for a round": "nodes.api.base MAX_WAIT",
    "A message's text": "threads.inputs MAX_TEXT",
    "A message's attachments": "threads.enclosures MAX_CHARACTERS",
    "A thread's queue": "threads.changes.queueing MAX_QUEUE",
    "Personal instructions": "threads.preferences MAX_INSTRUCTIONS",
    "A request to `/v1`": "threads.completions.requests MAX_MESSAGES MAX_TOOLS",
    "Markdown's nesting": "nodes.markdown.render MAX_DEPTH",
    "A line of a provider's stream": "harnesses.providers.wires.replies MAX_LINE",
    "A node's content": "nodes.inputs MAX_CONTENT",
    "A path": "nodes.paths MAX_BYTES MAX_PARTS",
    "A copy": "nodes.tree MAX_COPIED",
    "A file": "nodes.files.uploads MAX_BYTES",
    "A Word or Excel file, unpacked": "nodes.files.readers.base MAX_UNPACKED",
    "An image": "nodes.files.readers.base MAX_PIXELS",
    "Reading a file": "nodes.files.readers.base MAX_SECONDS MAX_MEMORY",
    "A file's text": "nodes.files.readers.base MAX_CHARACTERS",
    "A query": "nodes.search.language MAX_LENGTH MAX_TERMS",
    "A node's index": "nodes.search.index MAX_VOCABULARY",
    "An import": "threads.transfer.uploads MAX_BYTES",
    "Imports under way": "threads.transfer.uploads MAX_UNDER_WAY",
    "A zip, unpacked": "threads.transfer.incoming.packages MAX_RATIO ANY_RATIO MAX_UNPACKED",
    "An imported chat": "threads.transfer.incoming.values MAX_BYTES MAX_VALUES",
    "An imported message": "threads.transfer.conversations MAX_CHARACTERS",
    "A fetched page": "harnesses.outside.web.downloads MAX_BYTES MAX_REDIRECTS SECONDS",
    "An MCP server's reply": "harnesses.outside.servers.sessions MAX_BYTES",
    "Wrong passwords in five minutes": "meshsite.accounts.throttle PER_ACCOUNT PER_CLIENT",
    "Reset mails in five minutes": "meshsite.accounts.throttle MAILS_PER_ADDRESS",
    "API tokens": "meshsite.accounts.pages.tokens MAX_TOKENS",
    "Invitations at once": "meshsite.accounts.admin.invitations MAX_AT_ONCE",
}
UNITS = {"": 1, " MB": 2**20, " GB": 2**30, " megapixels": 10**6}
TABLE = dict(re.findall(r"(?m)^\| (.*?) \| (.*?) \|", (ROOT / "docs/limits.md").read_text()))


@pytest.mark.parametrize("row", ROWS)
def test_row(row):
    module, *names = ROWS[row].split()
    home = settings if module == "settings" else import_module(module)
    written = re.findall(r"(\d[\d,]*)( [MG]B| megapixels|)", TABLE[row])

    stated = {int(number.replace(",", "")) * UNITS[unit] for number, unit in written}

    assert {getattr(home, name) for name in names} <= stated

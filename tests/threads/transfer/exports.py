"""Small exports in each product's form, and how a test sends one."""

import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image

from bench.rig.processes import until
from tests.clients import Chat

THEN = 1_700_000_000  # 2023-11-14 22:13:20 UTC


def node(key, parent, role, text="", **more):
    content = text if isinstance(text, dict) else {"content_type": "text", "parts": [text]}
    message = {"author": {"role": role}, "content": content, "recipient": "all", "metadata": {}}
    return {"id": key, "parent": parent, "message": message | more}


def chatgpt(title, *nodes, leaf=None, **more):
    for number, each in enumerate(nodes):
        each["message"].setdefault("create_time", THEN + number)
    mapping = {"root": {"id": "root", "parent": None, "message": None}}
    mapping |= {each["id"]: each for each in nodes}
    whole = {"id": title, "title": title, "create_time": THEN, "mapping": mapping}
    return whole | {"current_node": leaf or nodes[-1]["id"]} | more


def line(*texts, after="root", first="user"):
    """Nodes that take turns. A text is also its node's id."""
    roles = (first, "assistant" if first == "user" else "user")
    parents = (after, *texts)
    return [node(text, parents[n], roles[n % 2], text) for n, text in enumerate(texts)]


def talk(title, *texts):
    return chatgpt(title, *line(*texts))


def packed(files, method=ZIP_DEFLATED):
    with ZipFile(buffer := BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def unpacked(data):
    archive = ZipFile(BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def picture(colour="red"):
    Image.new("RGB", (8, 8), colour).save(buffer := BytesIO(), "PNG")
    return buffer.getvalue()


def send(api, content, name="export"):
    response = api.post("/imports", params={"name": name}, content=as_bytes(content))
    assert response.status_code == 202, response.text
    return response.json()


def state(api, job):
    return api.get(f"/imports/{job['id']}").raise_for_status().json()


def ended(api, job):
    until(lambda: state(api, job)["status"] not in ("queued", "running"), 120)
    return state(api, job)


def bring(api, content):
    """Import, and give the report without its zeros."""
    job = ended(api, send(api, content))
    assert job["status"] == "finished", job
    return {name: value for name, value in job["report"].items() if value}


def chats(api, query=""):
    listed = api.get("/threads", params={"limit": 500, "q": query}).json()["results"]
    return {each["name"]: Chat(api, each["path"]) for each in listed}


def earlier(chat):
    """The texts of each branch on offer, by its id."""
    return {
        each["id"]: [m["text"] for m in chat.get(f"branches/{each['id']}/messages")["results"]]
        for each in chat.thread["branches"]
    }

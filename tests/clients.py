"""A program's view of a running site."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import httpx2
from websockets.sync.client import connect

from bench.rig.processes import until

RUNNING = ("starting_execution", "executing")


class Api(httpx2.Client):
    def __init__(self, url, account):
        headers = {"Authorization": f"Bearer {account.token}"}
        super().__init__(base_url=f"{url}/api/v1", headers=headers, timeout=30, verify=False)
        self.url, self.account, self.name = url, account, account.name

    def start(self, text, **options):
        response = self.post("/threads", json={"text": text, **options})
        assert response.status_code == 201, response.text
        return Chat(self, response.json()["path"])

    def ask(self, text, **options):
        """Start a thread, and wait for its round to end."""
        return self.start(text, **options).settled()

    @property
    def notifications(self):
        return self.get("/notifications").raise_for_status().json()["results"]

    def write(self, path, text="Text"):
        """Create or replace a document, and return its path."""
        document = {"node_type": "Markdown", "content": {"text": text}}
        self.put(f"/nodes/{path}", json=document).raise_for_status()
        return path

    def share(self, path, subject, role="viewer", **more):
        address = f"/nodes/{path}/-/access/{getattr(subject, 'name', subject)}"
        self.put(address, json={"role": role, **more}).raise_for_status()

    def can_read(self, path):
        return self.get(f"/nodes/{path}").status_code == 200

    def page(self, address):
        """A page, as this user's browser gets it."""
        cookies = {"sessionid": self.account.session}
        return httpx2.get(self.url + address, cookies=cookies, follow_redirects=True, verify=False)

    @contextmanager
    def events(self, address):
        """An iterator of (name, data) over a stream of server-sent events."""
        with self.stream("GET", address, headers={"Accept": "text/event-stream"}) as response:
            assert response.status_code == 200
            yield _events(response.iter_lines())

    @contextmanager
    def hanging_up(self, address, body):
        """Send a request, and hang up at the end of the block with its reply unread."""
        with closing(HTTPConnection(self.base_url.host, self.base_url.port)) as connection:
            connection.request(
                "POST", address, body, {"Authorization": self.headers["Authorization"]}
            )
            yield

    def socket(self, origin=None, route="chat", **options):
        """The page's socket, opened as this user's browser would."""
        return connect(
            f"{self.url.replace('http', 'ws')}/ws/{route}",
            origin=origin or self.url,
            additional_headers={"Cookie": f"sessionid={self.account.session}"},
            max_size=None,
            **options,
        )


class Chat:
    """One thread. `post("stop")` calls its sub-resource `/-/stop`."""

    def __init__(self, api, path):
        self.api, self.path = api, path

    def request(self, method, resource="", **body):
        address = f"/threads/{self.path}" + (f"/-/{resource}" if resource else "")
        return self.api.request(method, address, json=body or None)

    def get(self, resource=""):
        return self.request("GET", resource).raise_for_status().json()

    def post(self, resource, **body):
        return self.request("POST", resource, **body)

    def submit(self, text, **options):
        response = self.post("messages", text=text, **options)
        assert response.status_code == 202, response.text
        return self

    def resubmit(self, message_id, **body):
        response = self.post(f"messages/{message_id}/resubmit", **body)
        assert response.status_code == 202, response.text
        return self

    def delete_from(self, message_id):
        response = self.request("DELETE", f"messages/{message_id}")
        assert response.status_code == 204, response.text
        return self

    def compose(self, **patch):
        return self.request("PATCH", "composer", **patch).raise_for_status().json()

    @property
    def thread(self):
        return self.get()

    @property
    def messages(self):
        return self.get("messages?limit=500")["results"]

    @property
    def texts(self):
        return [message["text"] for message in self.messages]

    @property
    def answer(self):
        return self.messages[-1]

    def settled(self, seconds=30):
        until(lambda: self.thread["status"] not in RUNNING, seconds)
        return self

    def streamed(self, text):
        """Wait until the running round has stored exactly `text`."""
        until(lambda: ("streaming", text) in [(m["status"], m["text"]) for m in self.messages])
        return self

    def events(self):
        return self.api.events(f"/threads/{self.path}/-/events")


def read_only_token(site, api):
    make = (
        "from meshsite.accounts.tokens import User, issue;"
        f"print(issue(User.objects.get(username={api.name!r}), read_only=True))"
    )
    return site.manage("shell", "-v", "0", "-c", make).stdout.strip()


def _events(lines):
    for line in lines:
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))

"""Clients that stall, vanish or change their mind leave nothing behind."""

import json
import signal
import socket
import struct
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import redis

from bench.rig.processes import HOST, until
from bench.rig.tab import slow_line


def test_a_connection_that_is_reset_behind_unread_data_is_closed(own_site):
    site, _ = own_site()
    [web], client = site.webs, socket.create_connection((HOST, site.ports[0]))
    client.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    client.recv(4096)
    connections = psutil.Process(web.pid).net_connections()
    [served] = [each for each in connections if each.raddr == client.getsockname()]
    file = Path(f"/proc/{web.pid}/fd/{served.fd}")
    held = file.readlink()

    web.send(signal.SIGSTOP)  # So that it finds the data and the reset together.
    until(lambda: psutil.Process(web.pid).status() == psutil.STATUS_STOPPED)
    client.sendall(b"GET /healthz")
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()
    web.send(signal.SIGCONT)

    until(lambda: file.resolve().name != held.name)
    assert "Traceback" not in site.logs


@pytest.mark.only("cluster")
def test_downloads_that_nobody_reads_hold_no_database_connection(api):
    path, port = api.write(f"{api.name}/Long", "word " * 100_000), api.base_url.port
    head = f"Host: localhost\r\nAuthorization: {api.headers['Authorization']}"
    with ExitStack() as lines:
        for _ in range(10):  # The pool has 8.
            line = lines.enter_context(slow_line())
            line.connect((HOST, port))
            line.sendall(f"GET /api/v1/nodes/{path} HTTP/1.1\r\n{head}\r\n\r\n".encode())

            assert line.recv(12) == b"HTTP/1.1 200"


@pytest.mark.only("cluster")
def test_a_tab_that_leaves_a_chat_at_once_leaves_no_subscription(own_site):
    site, api = own_site()
    with redis.Redis.from_url(site.redis.url) as server:
        before, chat = set(server.pubsub_channels()), api.start("Hello")
        with api.socket() as tab:
            for ref in range(100):
                tab.send(json.dumps({"action": "watch", "path": chat.path, "ref": ref}))
            while tab.recv() != '{"ref":99}':
                pass

        until(lambda: all(b"worker" in name for name in set(server.pubsub_channels()) - before))


@pytest.mark.only("cluster")
def test_a_stream_that_is_left_while_it_is_stalled_leaves_no_subscription(site, api):
    path = api.write(f"{api.name}/Long", "word " * 100_000)
    head = f"Host: localhost\r\nAuthorization: {api.headers['Authorization']}"
    with redis.Redis.from_url(site.redis.url) as server:
        before = set(server.pubsub_channels("*node.*"))
        with slow_line() as line:
            line.connect((HOST, api.base_url.port))
            line.sendall(f"GET /api/v1/nodes/{path}/-/events HTTP/1.1\r\n{head}\r\n\r\n".encode())
            next(text for text in line.makefile("rb") if b"event: snapshot" in text)
            [channel] = set(server.pubsub_channels("*node.*")) - before

        until(lambda: channel not in server.pubsub_channels())

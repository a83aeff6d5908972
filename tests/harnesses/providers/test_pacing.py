"""A long answer is read once a beat, which changes nothing that it says."""

import json
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import parse_headers

import pytest

from bench.rig.processes import HOST
from harnesses.contract import End, Fault
from harnesses.models import Provider
from harnesses.outside import tls
from harnesses.providers import model, pacing
from nodes.live import beats
from tests.certificates import make_certificate
from tests.harnesses.providers.runs import ask
from tests.providers.scripted import Gate, Reply, delta, stream, words


@pytest.mark.parametrize("cut", [False, True])
def test_what_arrives_while_the_socket_rests_is_all_read(either, monkeypatch, cut):
    gate, rest = Gate(), " and more" * 3000
    monkeypatch.setattr(pacing, "EAGER_SECONDS", 0)
    monkeypatch.setattr(beats, "seconds_to_next", lambda: gate.set() or 0.01)
    reply = stream(*words("Some"), gate, *words(rest))  # It goes on only once the reader rests.
    broken = [Reply([*words("Some"), gate, *words(" less")], end="drop")] * cut

    run = ask(either.script(*broken, reply))

    assert (run.text, run.end) == (f"Some{rest}", End())


@pytest.mark.parametrize("framing", ["chunks", "chunks without the last", "none"])
@pytest.mark.parametrize(
    "ending", ["http close", "http reset", "https close_notify", "https close", "https reset"]
)
@pytest.mark.parametrize("finish", ["stop", None])
def test_a_provider_that_hangs_up_while_the_socket_rests_loses_nothing(
    transactional_db, monkeypatch, tmp_path, framing, ending, finish
):
    (scheme, how), resting, gone = ending.split(), Gate(), Gate()
    make_certificate(tmp_path)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(tmp_path / "fullchain.pem", tmp_path / "privkey.pem")
    trusting = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    monkeypatch.setattr(tls, "_trusting_the_system", lambda: trusting)
    monkeypatch.setattr(model, "RETRY_SECONDS", ())
    monkeypatch.setattr(pacing, "EAGER_SECONDS", 0)
    # It holds the loop, which so meets the rest of the answer and the hang-up as it rests.
    monkeypatch.setattr(beats, "seconds_to_next", lambda: resting.set() or (gone.wait(30) and 0.02))

    def framed(*frames):
        data = b"".join(b"data: %s\n\n" % json.dumps(frame).encode() for frame in frames)
        return data if framing == "none" else b"%x\r\n%s\r\n" % (len(data), data)

    def answer(listening):
        line, _ = listening.accept()
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with serving.wrap_socket(line, server_side=True) if scheme == "https" else line as line:
            with line.makefile("rb") as request:
                request.readline()
                request.read(int(parse_headers(request)["Content-Length"]))
            chunked = b"" if framing == "none" else b"Transfer-Encoding: chunked\r\n"
            line.sendall(b"HTTP/1.1 200 OK\r\n%s\r\n%s" % (chunked, framed(*words("Some"))))
            resting.wait(30)
            last = b"0\r\n\r\n" * (framing == "chunks")
            line.sendall(framed(*words(" and more"), delta(finish)) + last)
            if how == "reset":
                line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            elif how == "close_notify":
                line.setblocking(False)
                with suppress(ssl.SSLWantReadError):  # For the other side's.
                    line.unwrap()
        gone.set()

    with socket.create_server((HOST, 0)) as listening, ThreadPoolExecutor() as thread:
        listening.settimeout(30)
        url = f"{scheme}://{HOST}:{listening.getsockname()[1]}/v1"
        Provider.objects.create(name="raw", base_url=url, default_model="scripted")
        answering = thread.submit(answer, listening)
        run = ask("Hi")
        answering.result()

    assert (run.text, run.end) == ("Some and more", End(None if finish else Fault.CUT_STREAM))

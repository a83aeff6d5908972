"""Installs the project outside the checkout as the manual says, and does the main job there.

It needs the package index, so `bin/test` runs it only by name: `bin/test tests/installs.py`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from playwright.sync_api import expect

from bench.rig.processes import HOST, Process, clean_environment, free_port
from bench.rig.services import Postgres, Redis
from bench.rig.site import ROOT, is_healthy
from tests.meshsite.people import PASSWORD, Person
from tests.plugin import PYTHONS

pytestmark = pytest.mark.needs("pythons", "strace")

UV = Path(sys.executable).with_name("uv")
MAX_MEGABYTES = 300


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def megabytes(folder):
    size = int(run("du", "-sm", folder).split()[0])
    print(f"{folder} takes {size} MB")
    return size


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a clone would hold if everything here were committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=Tests", "-c", "user.email=tests@example.org"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def sources(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--out-dir", folder, repository)  # By way of the source archive.
    return {"wheel": next(folder.glob("*.whl")).as_uri(), "git": f"git+{repository.as_uri()}"}


@pytest.fixture
def install(sources, tmp_path):
    """Returns the environment's folder. Neither gettext nor a compiler is on the path."""
    (programs := tmp_path / "programs").mkdir()
    for name in ("git", "basename", "sed", "uname"):  # The others are for `git submodule`.
        (programs / name).symlink_to(shutil.which(name))
    tools = {"UV_TOOL_DIR": str(tmp_path), "UV_TOOL_BIN_DIR": str(programs)}
    options = {"cwd": tmp_path, "env": os.environ | tools | {"PATH": str(programs)}}

    def install(installer, source, version, extras=""):
        folder, empty = tmp_path / "meshthreads", 0
        wanted = ["-c", ROOT / "requirements.txt", f"meshthreads{extras} @ {sources[source]}"]
        if installer == "uv":
            run(UV, "tool", "install", "--python", PYTHONS[version], *wanted, **options)
        else:
            run(PYTHONS[version], "-m", "venv", folder, **options)
            empty = megabytes(folder)  # pip itself.
            run(folder / "bin/pip", "install", *wanted, **options)
        assert megabytes(folder) - empty < MAX_MEGABYTES
        return folder

    return install


@pytest.fixture
def start(tmp_path, provider):
    """Starts a command, and at the end checks that it called only what its settings name."""
    (home := tmp_path / "home").mkdir()
    (trace := tmp_path / "network.log").touch()
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-A", "-o", trace, "-e", "signal=none"]
    strace += ["-D", "-s", "0", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    allowed = set()
    with ExitStack() as stack:

        def start(*command, **env):
            env |= provider.env
            allowed.update(urlsplit(env[name]).port for name in env if name.endswith("_URL"))
            process = Process([*strace, *command], home / f"{free_port()}.log", env)
            stack.callback(lambda: print(process.output[-3000:]))
            stack.callback(process.stop)
            return process

        start.stack = stack
        yield start
    called = set(
        re.findall(r'sa_family=AF_INET6?, \w+=htons\((\d+)\).*?"(.*?)"', trace.read_text())
    )
    assert called == {(str(port), HOST) for port in allowed}  # A look-up would show as port 53.


def do_the_main_job(link, open_tab, provider):
    url = link.partition("/setup/")[0]
    tab = open_tab("about:blank")
    page, replies = tab.page, []
    page.context.on("request", lambda request: replies.append((request.url, 0)))
    page.context.on("response", lambda reply: replies.append((reply.url, reply.status)))
    page.goto(link)
    page.get_by_label("Username").fill("ada")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    field.press("Enter")

    tab.live().choose("Attach files", {"Plan.txt": b"The code word is maple."})
    expect(page.locator("#uploads [data-path]")).to_be_visible()
    tab.send(prompt := provider.says("$x^2$\n\n```python\nimport this\n```")).ended()
    page.wait_for_url(f"{url}/chat/**")
    page.reload()

    expect(tab.live().answer.locator("math")).to_be_visible()
    expect(tab.answer.locator(".hljs-keyword")).to_be_visible()
    assert "maple" in str(provider.history(prompt))
    assert [(at, code) for at, code in replies if code >= 400 or not at.startswith(url)] == []
    with Person(url, **{"Accept-Language": "de"}) as german:
        assert "Anmelden" in german.get("/login").text
        assert "Benutzername" in german.get("/login").text  # From Django's own catalogue.


def first_link(up):
    up.wait_until(lambda: "/setup/" in up.output)
    return re.search(r"http\S+/setup/\S+", up.output)[0]


@pytest.mark.parametrize(
    ("installer", "source", "version"),
    [
        ("pip", "wheel", "3.11"),
        ("uv", "wheel", "3.13"),
        ("uv", "git", "3.11"),
        ("pip", "git", "3.13"),
    ],
)
def test_an_installed_package(install, start, open_tab, provider, installer, source, version):
    folder = install(installer, source, version)

    up = start(folder / "bin/meshthreads", "up", "--port", str(free_port()))
    do_the_main_job(first_link(up), open_tab, provider)

    assert (up.stop(), "Traceback" in up.output) == (0, False)
    megabytes(folder)
    [packages] = folder.glob(f"lib/python{version}/site-packages")
    assert os.access(packages / "harnesses/runtimes/launch", os.X_OK)
    assert not any((packages / name).exists() for name in ("templates", "static", "tests", "bench"))
    env = clean_environment(up.log.parent) | {"MESH_PUBLIC_URL": "https://chat.example.org"}
    run(folder / "bin/meshthreads", "check", "--deploy", "--fail-level", "WARNING", env=env)


def test_the_command_that_a_missing_extra_names_adds_it(install, tmp_path):
    check = [install("pip", "wheel", "3.13") / "bin/meshthreads", "check"]
    env = {"MESH_OIDC_ISSUER": f"https://{HOST}", "MESH_OIDC_CLIENT_ID": "mesh"}
    options = {"cwd": tmp_path, "env": clean_environment(tmp_path) | env}
    refused = subprocess.run(check, capture_output=True, text=True, **options)

    run(*shlex.split(re.search("Run (.*?), or", refused.stderr)[1]), cwd=tmp_path)

    assert "no issues" in run(*check, **options)


def test_a_fresh_clone(repository, start, open_tab, provider, tmp_path):
    run("git", "clone", repository, clone := tmp_path / "clone")
    run(clone / "bin/up", "--help", env=os.environ | {"MESH_DATA_DIR": str(tmp_path / "unused")})

    up = start(clone / "bin/up", "--port", str(free_port()))
    do_the_main_job(first_link(up), open_tab, provider)

    assert megabytes(clone / ".venv") < MAX_MEGABYTES  # With the bytecode that it has made.
    assert run("git", "status", "--porcelain", cwd=clone) == ""


@pytest.mark.needs("postgres", "redis")
def test_the_commands_of_the_compose_file(install, start, open_tab, provider, tmp_path):
    programs, port = install("uv", "wheel", "3.13", "[cluster]") / "bin", str(free_port())
    start.stack.callback((postgres := Postgres()).close)
    start.stack.callback((redis := Redis()).close)
    env = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
    env |= {"MESH_SECRET_KEY": "only for tests"}
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]

    def command(service):
        line = services[service]["command"].replace("0.0.0.0", HOST).replace("8000", port)
        program, *arguments = shlex.split(line)
        return [programs / program, *arguments]

    options = {"cwd": tmp_path, "env": clean_environment(tmp_path) | env}
    run(*command("migrate"), **options)
    # Containers share no folder.
    web, *others = [
        start(*command(name), **env, MESH_DATA_DIR=str(tmp_path / name))
        for name in ("web", "worker", "beat")
    ]
    link = run(programs / "meshthreads", "setuplink", **options).strip().replace("8000", port, 1)
    web.wait_until(lambda: is_healthy(f"http://{HOST}:{port}"))
    do_the_main_job(link, open_tab, provider)

    assert [each.stop() for each in (web, *others)] == [0, 0, 0]

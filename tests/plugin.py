"""Chooses the mode before Django loads, and leaves out what this machine cannot run."""

import os
import shutil
import tempfile
from contextlib import ExitStack

import pytest

from bench.rig.runtimes import CACHE, COPILOT
from bench.rig.services import Postgres, Redis, postgres_program
from bench.rig.site import MODES

MODEL_CACHE = CACHE / "meshthreads-small-model"
OIDC = CACHE / "meshthreads-oidc/node_modules/oidc-provider/lib/index.js"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("chrome")
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
PYTHONS = {
    v: next(CACHE.glob(f"meshthreads-python/{v}/bin/python3"), None) for v in ("3.11", "3.13")
}
# What a test can need: whether it is here, and how to get it.
PROGRAMS = {
    "postgres": (postgres_program("initdb"), "apt-get install postgresql"),
    "redis": (shutil.which("redis-server"), "apt-get install redis-server"),
    "chromium": (CHROMIUM, "apt-get install chromium"),
    "nginx": (NGINX, "apt-get install nginx-light"),
    "strace": (shutil.which("strace"), "apt-get install strace"),
    "pythons": (all(PYTHONS.values()), "bin/pythons"),
    "copilot": (COPILOT, "bin/copilot-runtime"),
    "oidc": (OIDC.exists(), "bin/oidc-provider"),
    "model": (any(MODEL_CACHE.glob("*.gguf")), ".venv/bin/uv run tests/providers/small_model.py"),
}
CLUSTER = ("postgres", "redis")
FOREIGN = ("OPENAI_", "ANTHROPIC_", "MESH_", "DATABASE_", "REDIS_", "CELERY_", "DJANGO_", "EMAIL_")

services = ExitStack()
left_out = {}


def pytest_addoption(parser):
    parser.addoption("--mode", choices=MODES, default="embedded", help="how the site runs")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    early_config.add_cleanup(services.close)
    for name in [*os.environ]:
        if name.startswith(FOREIGN) or name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            del os.environ[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "meshsite.settings"
    os.environ["MESH_DATA_DIR"] = services.enter_context(tempfile.TemporaryDirectory())
    if early_config.known_args_namespace.mode == "cluster" and not missing(CLUSTER):
        postgres, redis = Postgres(), Redis()
        services.callback(postgres.close)
        services.callback(redis.close)
        os.environ["DATABASE_URL"] = postgres.new_database()
        os.environ |= {"REDIS_URL": redis.url, "MESH_SECRET_KEY": "only for tests"}


def missing(programs):
    return [program for program in programs if not PROGRAMS[program][0]]


def pytest_collection_modifyitems(config, items):
    mode = config.getoption("mode")
    for_other_mode = [i for i in items if any(m.args != (mode,) for m in i.iter_markers("only"))]
    config.hook.pytest_deselected(items=for_other_mode)
    items[:] = [item for item in items if item not in for_other_mode]
    for item in items:
        needs = [program for marker in item.iter_markers("needs") for program in marker.args]
        needs += ["chromium"] if "browser" in item.fixturenames else []
        for program in missing([*needs, *(CLUSTER if mode == "cluster" else ())]):
            if os.environ.get("CI"):
                raise pytest.UsageError(f"CI skips nothing, and {program} is missing.")
            item.add_marker(pytest.mark.skip(f"needs {program}"))
            left_out.setdefault(program, []).append(item.location[0])


def pytest_terminal_summary(terminalreporter, config):
    say = terminalreporter.write_line
    for program, files in left_out.items():
        say(f"Left out {len(files)} that need {program}, in {', '.join(sorted(set(files)))}.")
        say(f"  To get it: {PROGRAMS[program][1]}")
    if config.getoption("mode") == "embedded":
        say("That was embedded mode. For PostgreSQL and Redis: bin/test --mode cluster")
        for program in missing(CLUSTER):
            say(f"  That needs {program}: {PROGRAMS[program][1]}")

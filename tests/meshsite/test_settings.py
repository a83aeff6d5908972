import re
import runpy
import subprocess
import sys
import traceback

import pytest
from django.core.exceptions import ImproperlyConfigured

from bench.rig.processes import clean_environment
from bench.rig.site import ROOT
from meshsite import environment

pytestmark = pytest.mark.only("embedded")

SETTINGS = ROOT / "meshsite/settings.py"
CLUSTER = {
    "DATABASE_URL": "postgresql://127.0.0.1/mesh",
    "REDIS_URL": "redis://127.0.0.1",
    "MESH_SECRET_KEY": "hunter2",
}


@pytest.fixture
def load(monkeypatch):
    def load(**env):
        monkeypatch.setattr(environment, "known", set())
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(str(SETTINGS))

    return load


def refusal(load, env):
    with pytest.raises(ImproperlyConfigured) as raised:
        load(**env)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))
    return str(raised.value)


@pytest.fixture
def python(tmp_path):
    def run(*arguments, **env):
        command, env = [sys.executable, *arguments], clean_environment(tmp_path) | env
        return subprocess.run(
            command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=120
        )

    return run


WRONG = {
    "MESH_STALL_SECONDS": ["hunter2", "0", "-1", "nan", "inf", "5s"],
    "MESH_TITLES": ["hunter2"],
    "MESH_SIGNUP": ["hunter2"],
    "MESH_TRUSTED_PROXIES": ["10.0.0.1, hunter2"],
    "MESH_PUBLIC_URL": [
        *("chat.example.org", "https://", "https://a b", "https://[::1", "https://a:hunter2"),
        *("https://ada:hunter2@a.org", "https://a.org/?hunter2", "https://a.org/../b"),
        *("https://a.org:70000", "https://*.a.org", "https://a..org"),
    ],
    "OPENAI_BASE_URL": ["localhost:11434", "http://a:99999/v1", "http://a/v1 hunter2"],
    "ANTHROPIC_BASE_URL": ["hunter2"],
    "OPENAI_API_KEY": ["hunter2\nmore", "“hunter2”"],
    "MESH_CLAUDE_CODE_URL": ["hunter2"],
    "MESH_COPILOT_URL": ["hunter2"],
    "MESH_COPILOT_RUNTIME": ["/hunter2", "/"],
    "MESH_OIDC_ISSUER": ["id.example.org"],
    "DATABASE_URL": [
        *("mysql://a/b", "postgresql://a", "postgresql://ada:hunter2/x@a/b"),
        *("postgresql://ada:1/hunter2@a/b", "postgresql://a:hunter2/b"),
    ],
    "DATABASE_REPLICA_URL": ["hunter2"],
    "REDIS_URL": ["127.0.0.1:6379", "redis://:hunter2/x@a", "redis://a/hunter2", "amqp://a"],
    "EMAIL_URL": ["hunter2://a", "smtp://", "smtp://ada:hunter2/x@a", "smtp://ada:1/hunter2@a"],
    "EMAIL_FROM": ["hunter2", "a@b\nc"],
}


@pytest.mark.parametrize("name, value", [(name, v) for name in WRONG for v in WRONG[name]])
def test_a_wrong_value_is_refused_by_its_name_alone(load, name, value):
    env = CLUSTER | {"EMAIL_URL": "smtp://127.0.0.1", name: value}

    assert refusal(load, env).startswith(f"{name} must be ")


@pytest.mark.parametrize(
    ("env", "said"),
    [
        (CLUSTER | {"REDIS_URL": ""}, "needs REDIS_URL"),
        (CLUSTER | {"DATABASE_URL": ""}, "needs DATABASE_URL"),
        (CLUSTER | {"MESH_SECRET_KEY": " "}, "needs MESH_SECRET_KEY"),
        ({"DATABASE_REPLICA_URL": "postgresql://a/b"}, "needs DATABASE_URL"),
        ({"MESH_OIDC_ISSUER": "https://a.org"}, "needs MESH_OIDC_CLIENT_ID"),
        ({"MESH_COPILOT_URL": "http://a/v1"}, "needs MESH_COPILOT_MODEL"),
        ({"MESH_DATA_DIR": f"{SETTINGS}/data"}, "MESH_DATA_DIR cannot be used"),
        ({"MESH_SECRET": "hunter2"}, "MESH_SECRET is not a setting. Did you mean MESH_SECRET_KEY?"),
        ({"MESH_PUBLICURL": "x"}, "Did you mean MESH_PUBLIC_URL?"),
        ({"MESH_signup": "open"}, "Did you mean MESH_SIGNUP?"),
        ({"MESH_DATABASE_URL": "x"}, "Did you mean DATABASE_URL?"),
        ({"MESH_OIDC_CLIENT_SECERT": "hunter2"}, "Did you mean MESH_OIDC_CLIENT_SECRET?"),
    ],
)
def test_what_is_missing_or_misspelt_is_named(load, env, said):
    assert said in refusal(load, env)


@pytest.mark.parametrize(
    ("env", "module", "extra"),
    [
        (CLUSTER, "psycopg", "cluster"),
        ({"MESH_OIDC_ISSUER": "https://a.org", "MESH_OIDC_CLIENT_ID": "a"}, "allauth", "sso"),
    ],
)
def test_a_missing_extra_is_named_with_its_command(load, monkeypatch, env, module, extra):
    monkeypatch.setitem(sys.modules, module, None)

    assert f"-m pip install 'meshthreads[{extra}]'" in refusal(load, env)


def test_what_kubernetes_sets_for_a_service_called_mesh_is_no_mistake(load):
    names = ["SERVICE_HOST", "SERVICE_PORT", "PORT", "PORT_80_TCP", "PORT_80_TCP_ADDR"]

    assert load(**{f"MESH_{name}": "x" for name in names})["MESH_SIGNUP"] == "closed"


@pytest.mark.parametrize(
    ("given", "origin", "host"),
    [
        ("HTTPS://Chat.Example.org:443/", "https://chat.example.org", "chat.example.org"),
        ("https://büro.example/chat", "https://xn--bro-hoa.example", "xn--bro-hoa.example"),
        ("http://[::1]:8000", "http://[::1]:8000", "[::1]"),
    ],
)
def test_the_public_address_is_written_as_browsers_do(load, given, origin, host):
    settings = load(MESH_PUBLIC_URL=given)

    assert (settings["CSRF_TRUSTED_ORIGINS"], settings["ALLOWED_HOSTS"][-1]) == ([origin], host)


def test_every_setting_is_always_known_and_in_the_manual(load):
    load()
    named = set(re.findall(r'"(MESH_[A-Z_]+)"', SETTINGS.read_text()))
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))

    assert named <= environment.known  # Or it would be refused as misspelt while it is unused.
    assert {name for name in environment.known if f"`{name}`" not in manual} == set()


@pytest.mark.parametrize(
    "command",
    [
        "manage.py up --port 0",
        "-m daphne -p 0 meshsite.asgi:application",
        "-m celery -A meshsite worker",
        "-m celery -A meshsite beat",
    ],
)
def test_no_process_starts_with_a_wrong_setting(python, command):
    done = python(*command.split(), MESH_MAX_STEPS="hunter2")

    assert done.returncode == 1
    assert "MESH_MAX_STEPS must be a number" in done.stderr.splitlines()[-1]
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("env", "warnings"),
    [
        ({"MESH_PUBLIC_URL": "https://chat.example.org"}, []),
        ({"MESH_PUBLIC_URL": "https://example.org/tools/chat"}, []),
        (CLUSTER | {"MESH_PUBLIC_URL": "https://chat.example.org"}, ["security.W009"]),  # The key.
    ],
)
def test_the_deployment_checks_find_only_what_is_weak(python, env, warnings):
    done = python("manage.py", "check", "--deploy", **env)

    assert (done.returncode, re.findall(r"\((\w+\.\w+)\)", done.stderr)) == (0, warnings)


def test_browsers_are_told_to_keep_to_https_only_where_the_host_is_the_sites_own(load, own_site):
    _, api = own_site(MESH_PUBLIC_URL="https://chat.example.org")

    public = api.get("/threads", headers={"Host": "chat.example.org"})

    assert public.headers["Strict-Transport-Security"] == "max-age=15552000"
    assert "Strict-Transport-Security" not in api.get("/threads").headers
    for shared in ("https://example.org/chat", "https://example.org:8443"):
        assert "SECURE_HSTS_SECONDS" not in load(MESH_PUBLIC_URL=shared)

"""Settings come from the environment. docs/settings.md describes each variable."""

import hashlib
import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import platformdirs
from celery.schedules import crontab
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from meshsite import environment
from meshsite.embedded.folder import generated_secret, private_file
from meshsite.environment import address, choice, needed, positive, switch, text

django_stubs_ext.monkeypatch()  # Lets annotated classes such as ModelAdmin[Thread] run.

PACKAGE = Path(__file__).resolve().parent
# Where templates/ and static/ are: a wheel has them inside the package, and a checkout beside it.
ASSETS = PACKAGE / "assets" if (PACKAGE / "assets").is_dir() else PACKAGE.parent


def postgresql(name: str) -> dict[str, Any]:
    database = environment.postgresql(name)
    given = database.get("OPTIONS", {})
    # A frozen process must not keep its row locks, nor anyone wait for them without end.
    limits = "-c idle_in_transaction_session_timeout=4s -c lock_timeout=8s"
    # Nor should a server that has dropped off the network be waited for.
    timeouts = {"connect_timeout": 5, "tcp_user_timeout": 10_000}
    timeouts |= {"keepalives_idle": 5, "keepalives_interval": 2}
    database["OPTIONS"] = {**timeouts, **given} | {
        "options": f"{limits} {given.get('options', '')}",
        "pool": {"min_size": 1, "max_size": 8, "timeout": 10, "reconnect_timeout": 2},
    }
    return database | {"ENGINE": "meshsite.postgresql"}


# The mode

CLUSTER = any([text("DATABASE_URL"), text("REDIS_URL")])
MESH_DATA_DIR = Path(text("MESH_DATA_DIR") or platformdirs.user_data_dir("meshthreads"))
MESH_DATA_DIR = MESH_DATA_DIR.expanduser().absolute()
MESH_GENERATES_SECRET = not text("MESH_SECRET_KEY")
DATABASES: dict[str, dict[str, Any]]
CHANNEL_LAYERS: dict[str, dict[str, Any]]

if CLUSTER:
    for required in ("DATABASE_URL", "REDIS_URL", "MESH_SECRET_KEY"):
        needed(required, by="Cluster mode")
    environment.extra("cluster", "channels_redis", "psycopg", "psycopg_pool", by="Cluster mode")
    SECRET_KEY = text("MESH_SECRET_KEY")
    DATABASES = {"default": postgresql("DATABASE_URL")}
    if text("DATABASE_REPLICA_URL"):
        DATABASES["replica"] = postgresql("DATABASE_REPLICA_URL")
    # Pub/sub ignores Redis's database numbers, so sites that share a server need names apart.
    site = hashlib.sha256(f"{SECRET_KEY} {DATABASES['default']['NAME']}".encode()).hexdigest()[:12]
    redis = {"address": text("REDIS_URL"), "socket_connect_timeout": 2}
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "meshsite.redis_layer.RedisLayer",
            "CONFIG": {"hosts": [redis], "prefix": site},
        }
    }
    CELERY_BROKER_URL = environment.redis_address("REDIS_URL")
    CELERY_TASK_DEFAULT_QUEUE = f"meshthreads-{site}"
    MESH_WRITER_THREADS = 3
elif text("DATABASE_REPLICA_URL"):
    raise ImproperlyConfigured("DATABASE_REPLICA_URL needs DATABASE_URL as well.")
else:
    try:
        SECRET_KEY = text("MESH_SECRET_KEY") or generated_secret(MESH_DATA_DIR)
        database_file = private_file(MESH_DATA_DIR / "meshthreads.sqlite3")
    except OSError as error:
        raise ImproperlyConfigured(f"MESH_DATA_DIR cannot be used: {error}") from None
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": database_file,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                # FULL: what was acknowledged survives a power cut too. Without the limit, the log
                # would stay as large as it ever was. It usually holds 4 MB.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
                " PRAGMA journal_size_limit=5000000",
            },
        }
    }
    CHANNEL_LAYERS = {"default": {"BACKEND": "meshsite.embedded.layer.InProcessLayer"}}
    CELERY_BROKER_URL = "memory://localhost/"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.5}  # No token waits for this.
    CELERY_DB_REUSE_MAX = 1000  # Tasks, for one connection: a new one parses the schema.
    CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
    MESH_WRITER_THREADS = 1  # SQLite has one writer at a time; more would only poll for its lock.

# Models and rounds

OPENAI_BASE_URL = address("OPENAI_BASE_URL")
OPENAI_API_KEY = environment.api_key("OPENAI_API_KEY")
ANTHROPIC_BASE_URL = address("ANTHROPIC_BASE_URL")
ANTHROPIC_API_KEY = environment.api_key("ANTHROPIC_API_KEY")
MESH_MODEL = text("MESH_MODEL")
MESH_MAX_ROUNDS = math.ceil(positive("MESH_MAX_ROUNDS", 2000))
MESH_ROUND_SECONDS = positive("MESH_ROUND_SECONDS", 30 * 60)
MESH_STALL_SECONDS = positive("MESH_STALL_SECONDS", 5 * 60)
MESH_SILENCE_SECONDS = positive("MESH_SILENCE_SECONDS", 60)
MESH_TOOL_SECONDS = positive("MESH_TOOL_SECONDS", 60)
MESH_MAX_STEPS = math.ceil(positive("MESH_MAX_STEPS", 100))
MESH_TITLES = switch("MESH_TITLES", True)
MESH_HISTORY_SECONDS = positive("MESH_HISTORY_SECONDS", 5)
MESH_COMPLETION_DAYS = positive("MESH_COMPLETION_DAYS", 30)
MESH_MAX_RUNTIMES = math.ceil(positive("MESH_MAX_RUNTIMES", 4))
MESH_CLAUDE_CODE_URL = address("MESH_CLAUDE_CODE_URL", "https://gateway.example.org")
MESH_CLAUDE_CODE_MODEL = text("MESH_CLAUDE_CODE_MODEL")
MESH_COPILOT_RUNTIME = environment.program("MESH_COPILOT_RUNTIME")
MESH_COPILOT_URL = address("MESH_COPILOT_URL")
MESH_COPILOT_MODEL = text("MESH_COPILOT_MODEL")
if MESH_COPILOT_URL:
    needed("MESH_COPILOT_MODEL", by="MESH_COPILOT_URL")

CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = 2  # Tasks are short. Rounds run on the event loop, not in the pool.
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BEAT_SCHEDULER = "meshsite.beat:Scheduler"
CELERY_BEAT_SCHEDULE = {
    # As if it were overdue, so that a site is ready as soon as it has started.
    "chores": {"task": "site.chores", "schedule": 5, "options": {"expires": 10}}
    | {"last_run_at": datetime.fromtimestamp(0, UTC)},
    "discover models": {"task": "harnesses.discover_models", "schedule": 5 * 60},
    # By the clock, since a beat that restarts often would never complete an interval.
    "empty bin": {"task": "nodes.empty_bin", "schedule": crontab(minute=17)},
    "expire completions": {"task": "threads.expire_completions", "schedule": crontab(minute=47)},
    "refresh MCP tools": {"task": "harnesses.refresh_mcp_tools", "schedule": crontab("*/15")},
    "resume deletions": {"task": "accounts.resume_deletions", "schedule": crontab("*/10")},
    "forget expired": {"task": "accounts.forget_expired", "schedule": crontab(minute=27)},
    "compact index": {"task": "nodes.compact_index", "schedule": crontab(minute=37, hour=3)},
}

# The web

MESH_ORIGIN, MESH_PREFIX = environment.public_address("MESH_PUBLIC_URL")
MESH_PUBLIC_URL = MESH_ORIGIN + MESH_PREFIX
public = urlsplit(MESH_ORIGIN)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS: list[str] = []
if MESH_ORIGIN:
    ALLOWED_HOSTS.append(split_domain_port(public.netloc)[0])
    CSRF_TRUSTED_ORIGINS.append(MESH_ORIGIN)
    SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{MESH_PREFIX}/"
SILENCED_SYSTEM_CHECKS = ["security.W002"]  # The content security policy forbids frames.
if public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    # What asks for the public host came through the proxy, which need not say so.
    SECURE_PROXY_SSL_HEADER = ("HTTP_HOST", public.netloc)
    # Only the proxy sees plain HTTP and can redirect it. Subdomains are not this site's to bind.
    SILENCED_SYSTEM_CHECKS += ["security.W008", "security.W005", "security.W021"]
    if MESH_PREFIX or public.port:
        SILENCED_SYSTEM_CHECKS += ["security.W004"]  # HSTS would bind the host's other sites too.
    else:
        SECURE_HSTS_SECONDS = 180 * 24 * 3600

DEBUG = False
ROOT_URLCONF = "meshsite.urls"
ASGI_APPLICATION = "meshsite.asgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 2**20
MESH_REQUESTS_PER_MINUTE = math.ceil(positive("MESH_REQUESTS_PER_MINUTE", 12_000))
MESH_CONNECTIONS_PER_USER = math.ceil(positive("MESH_CONNECTIONS_PER_USER", 3000))
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "meshsite",
    "threads",
    "harnesses",
    "nodes",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "meshsite.monitoring.middleware.monitor",
    "meshsite.middleware.own_hosts_only",
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "meshsite.middleware.ConnectionMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "meshsite.middleware.PageMiddleware",
    "nodes.api.later.middleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "nodes.templatetags.phrases",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
# The default is a cookie, which would not keep to the prefix.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
STATIC_URL = f"{MESH_PREFIX}/static/"
STATICFILES_DIRS = [ASSETS / "static"]
SERVESTATIC_USE_FINDERS = True  # So there is no collectstatic step.

AUTH_USER_MODEL = "meshsite.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "new-chat"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["meshsite.accounts.tokens.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [
        "rest_framework.permissions.IsAuthenticated",
        "meshsite.accounts.tokens.WithinScope",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "nodes.api.schema.Operation",
    "EXCEPTION_HANDLER": "nodes.api.base.error_response",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "MeshThreads",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": f"{MESH_PREFIX}/api/v1",
    "APPEND_COMPONENTS": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    "COMPONENT_SPLIT_PATCH": False,
    "POSTPROCESSING_HOOKS": [],
    "SORT_OPERATION_PARAMETERS": False,
}

# Accounts

PASSWORD_RESET_TIMEOUT = 24 * 3600
MESH_SIGNUP = choice("MESH_SIGNUP", "closed", "sso", "open")
MESH_TRUSTED_PROXIES = environment.networks("MESH_TRUSTED_PROXIES", "127.0.0.1, ::1")

if MESH_SENDS_MAIL := bool(text("EMAIL_URL")):
    vars().update(environment.mail_server("EMAIL_URL"))
    EMAIL_TIMEOUT = 10
    sender = environment.mailbox("EMAIL_FROM")
    DEFAULT_FROM_EMAIL = sender or f"meshthreads@{public.hostname or 'localhost'}"

MESH_OIDC_ISSUER = address("MESH_OIDC_ISSUER", "https://id.example.org/realms/staff").rstrip("/")
label = text("MESH_OIDC_LABEL") or "SSO"
MESH_OIDC_LABEL = MESH_OIDC_ISSUER and label
MESH_OIDC_GROUPS_CLAIM = text("MESH_OIDC_GROUPS_CLAIM") or "groups"
MESH_OIDC_REQUIRED_GROUP = text("MESH_OIDC_REQUIRED_GROUP")
client = {
    "provider_id": "sso",
    "client_id": text("MESH_OIDC_CLIENT_ID"),
    "secret": text("MESH_OIDC_CLIENT_SECRET"),
    "settings": {
        "server_url": MESH_OIDC_ISSUER,
        "scope": (text("MESH_OIDC_SCOPES") or "openid profile email").split(),
        "oauth_pkce_enabled": True,
    },
}
if MESH_OIDC_ISSUER:
    needed("MESH_OIDC_CLIENT_ID", by="Single sign-on")
    environment.extra("sso", "allauth", by="Single sign-on")
    INSTALLED_APPS += ["allauth", "allauth.account", "allauth.socialaccount"]
    INSTALLED_APPS += ["allauth.socialaccount.providers.openid_connect"]
    MIDDLEWARE += ["allauth.account.middleware.AccountMiddleware"]
    SOCIALACCOUNT_ADAPTER = "meshsite.accounts.sso.protocol.Adapter"
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "APPS": [client],
            "provider_class": "meshsite.accounts.sso.protocol.Provider",
        }
    }

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("de", "Deutsch")]
LOCALE_PATHS = [PACKAGE / "locale"]
TIME_ZONE = "UTC"

MESH_METRICS_TOKEN = text("MESH_METRICS_TOKEN")
MESH_LOG_LEVEL = choice("MESH_LOG_LEVEL", "info", "debug", "warning", "error").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "meshsite.monitoring.logs.JsonLines"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},  # A refused request is no news.
        **{own: {"level": MESH_LOG_LEVEL} for own in ("meshsite", "threads", "harnesses", "nodes")},
        # It would log a traceback every second that Redis is down. Publishing reports that once.
        "channels_redis.pubsub": {"level": "CRITICAL"},
        # They quote their runtimes, and take each Stop for a crash.
        **{sdk: {"level": "CRITICAL"} for sdk in ("claude_agent_sdk", "copilot")},
        # They quote what an MCP server sent. Its failures reach the model and the admin anyway.
        "mcp.client": {"level": "CRITICAL"},
        "client": {"level": "CRITICAL"},
    },
}

# Last, since it knows the names that were read. So read each one whatever the others say.
environment.refuse_misspelt()

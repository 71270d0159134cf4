"""Django's settings, for every process of the server. What may vary is read from PACELINE_* variables."""

import hashlib
import os
from typing import Any

import environ
from django.http.request import split_domain_port

from paceline_server.data_folder import DataFolder
from paceline_server.operations.addresses import read_url

env = environ.Env()
env.prefix = "PACELINE_"

DATA_FOLDER = DataFolder.find()
DATA_FOLDER.create()

DEBUG = False
SECRET_KEY = os.environ.get("PACELINE_SECRET_KEY") or DATA_FOLDER.secret_key()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("ALLOWED_HOSTS", default=[])]

PUBLIC_URL = ""
if public := read_url("PACELINE_PUBLIC_URL", "https", "http", origin_only=True):
    PUBLIC_URL = f"{public.scheme}://{public.netloc}".lower()
    ALLOWED_HOSTS += [split_domain_port(public.netloc)[0]]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    if public.scheme == "https":  # Production: a proxy in front does the encryption.
        CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = True
        SECURE_HSTS_SECONDS = 365 * 24 * 3600
        SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
        SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, public.netloc
        # Programs on the server's own machine go round the proxy. A redirect would come too late to guard a token.
        SECURE_REDIRECT_EXEMPT = ["^api/", "^(healthz|identity|metrics)$"]

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "paceline_server.accounts",
    "paceline_server.dashboard",
    "paceline_server.dispatch_modes",
    "paceline_server.experiments",
]
MIDDLEWARE = [
    "paceline_server.operations.metrics.time_requests",
    "django.middleware.security.SecurityMiddleware",
    "paceline_server.accounts.headers.browser_policies",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "paceline_server.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Serves the installed packages' files where they lie, with no collectstatic.
TIME_ZONE = "UTC"
USE_I18N = False

DATABASES: dict[str, Any] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_FOLDER.database,
        "OPTIONS": {
            # A deferred transaction that goes on to write fails at once if another writer came first.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        },
    }
}
if postgres := read_url("PACELINE_DATABASE_URL", "postgres", "postgresql", needs=("psycopg", "psycopg_pool")):
    DATABASES["default"] = env.db_url_config(postgres.geturl()) | {"CONN_HEALTH_CHECKS": True}
    # Under ASGI each request has a thread of its own, and without a pool each would open a connection.
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 24, "timeout": 15}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTHENTICATION_BACKENDS = ["paceline_server.accounts.throttle.ThrottledBackend"]
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"  # A message may hold a login link.
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]

# Browsers share cookies between ports, so two servers behind localhost would sign each other out.
SERVER_ID = hashlib.sha256(f"server-id:{SECRET_KEY}".encode()).hexdigest()[:8]
SESSION_COOKIE_NAME = f"paceline_session_{SERVER_ID}"
CSRF_COOKIE_NAME = f"paceline_csrf_{SERVER_ID}"
CSRF_COOKIE_HTTPONLY = True

DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 32
MAX_SUBMISSION_BYTES = 128 * 2**20  # For a spec with its datasets.
SPEC_CHECK_SECONDS = env.float("SPEC_CHECK_SECONDS", default=60)

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "paceline_server.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PAGINATION_CLASS": "paceline_server.paging.NewestFirst",
    "DEFAULT_PARSER_CLASSES": [
        "paceline_server.json_bodies.JSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["paceline_server.accounts.roles.ViewersOnlyRead"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "paceline_server.openapi.Schema",
    "EXCEPTION_HANDLER": "paceline_server.refusals.handle",
    "UNICODE_JSON": False,  # YAML can spell a lone surrogate, which only an escape can send back.
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Paceline",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "REDOC_DIST": "SIDECAR",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": REST_FRAMEWORK["DEFAULT_PERMISSION_CLASSES"],
}

if redis := read_url("PACELINE_REDIS_URL", "redis", "rediss", needs=("redis",)):
    CELERY_BROKER_URL = redis.geturl()
    CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # The worker waits for Redis, however long it is away.
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "paceline_server.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(DATA_FOLDER.broker),
        "data_folder_out": str(DATA_FOLDER.broker),
        "control_folder": str(DATA_FOLDER.broker / "control"),
        "polling_interval": 0.1,
    }
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_CONCURRENCY = 2
CELERY_WORKER_ENABLE_REMOTE_CONTROL = bool(redis)  # For the health check's ping.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_REDIRECT_STDOUTS = False  # Ray needs the real file descriptors.

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "paceline_server": {"level": "INFO"},
        # Django takes every 503 for an error, but /healthz says that at each start.
        "django.request": {"filters": [lambda record: record.args != ("Service Unavailable", "/healthz")]},
    },
}

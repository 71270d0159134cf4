import json
import os
import re
import subprocess

import pytest
from django.core.exceptions import ImproperlyConfigured

from benchmarks.served import PACELINE
from paceline_server.operations.addresses import read_url
from tests.server.deployment import DOCKER, LASTING, SERVICES

PRODUCTION = {
    "PACELINE_PUBLIC_URL": "https://paceline.example.org",
    "PACELINE_DATABASE_URL": "postgres://paceline:secret@127.0.0.1:1/paceline",
    "PACELINE_REDIS_URL": "redis://127.0.0.1:1/0",
}


def paceline(*arguments, **env):
    return subprocess.run([PACELINE, *arguments], env=os.environ | env, capture_output=True, text=True)


def test_djangos_deployment_check_is_clean_in_production():
    done = paceline("manage", "check", "--deploy", "--fail-level=WARNING", **PRODUCTION)
    assert done.stdout.strip() == "System check identified no issues (0 silenced).", done.stderr


def test_in_production_pages_move_to_https_and_health_checks_do_not():
    program = """if True:
        from django.test import Client
        visitor = Client(headers={"Host": "paceline.example.org"})
        page = visitor.get("/admin/login/", secure=True)
        print(visitor.get("/runs/1").url, visitor.get("/metrics").status_code)
        print(page["Strict-Transport-Security"].split(";")[0], *(cookie["secure"] for cookie in page.cookies.values()))
    """
    done = paceline("manage", "shell", "--no-imports", "-c", program, **PRODUCTION)
    assert done.stdout.splitlines() == ["https://paceline.example.org/runs/1 401", "max-age=31536000 True"], done.stderr


def test_a_wrong_variable_is_a_plain_error_that_keeps_its_password():
    done = paceline("service", "migrate", PACELINE_DATABASE_URL="mysql://paceline:hunter2@127.0.0.1/paceline")
    assert (done.returncode, done.stderr) == (
        2,
        "PACELINE_DATABASE_URL: expected a URL such as postgres://host:port.\n",
    )


@pytest.mark.parametrize("url", ["example.org", "https://", "https://a:port", "https://[", "https://example.org/rl"])
def test_a_public_url_must_be_an_origin(monkeypatch, url):
    monkeypatch.setenv("WHERE", url)
    with pytest.raises(ImproperlyConfigured, match="WHERE: "):
        read_url("WHERE", "https", origin_only=True)


def test_no_service_is_root_or_open_to_the_network_and_each_is_checked():
    assert {name for name, service in SERVICES.items() if "healthcheck" in service} == {*LASTING, "postgres", "redis"}
    assert {service["user"] for service in SERVICES.values()} == {"paceline", "postgres", "redis"}
    assert [port.split(":")[0] for service in SERVICES.values() for port in service.get("ports", [])] == ["127.0.0.1"]
    assert "\nUSER paceline\n" in (DOCKER / "Dockerfile").read_text()


def test_no_secret_has_a_default():
    uses = re.findall(r"\$\{(\w*(?:PASSWORD|SECRET|TOKEN)\w*)(..)", (DOCKER / "compose.yaml").read_text())
    assert set(uses) == {("POSTGRES_PASSWORD", ":?"), ("REDIS_PASSWORD", ":?")}


def test_compose_accepts_the_files():
    if subprocess.run("docker compose version", shell=True, capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed")
    command = ["docker", "compose", "-f", "compose.yaml", "-f", "compose.gpu.yaml", "config", "--format=json"]
    env = os.environ | {"POSTGRES_PASSWORD": "a", "REDIS_PASSWORD": "b"}
    services = json.loads(subprocess.check_output(command, cwd=DOCKER, env=env))["services"]
    assert services["ray"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert services["worker"]["environment"]["PACELINE_REDIS_URL"] == "redis://:b@redis:6379/0"

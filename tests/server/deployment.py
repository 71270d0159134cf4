"""The services of docker/compose.yaml as plain processes: the file's own commands and health checks."""

import os
import subprocess
from pathlib import Path

import httpx
from ruamel.yaml import YAML

from benchmarks.served import PACELINE, PATIENCE_SECONDS, Server, eventually
from tests.throwaway import free_port

DOCKER = Path(__file__).parents[2] / "docker"
SERVICES = YAML(typ="safe").load(DOCKER / "compose.yaml")["services"]
LASTING = ["ray", "web", "worker", "reconciler"]


class Deployment(Server):
    def __init__(self, folder, env):
        self.folder, self.port, self.processes = folder, free_port(), {}
        self.env = os.environ | env | {"PACELINE_DATA_DIR": str(folder)}
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.paceline(*self._arguments("migrate", SERVICES["migrate"]["command"]))
        self.headers = {"Authorization": f"Bearer {self.token()}"}
        self.api = httpx.Client(
            base_url=f"{self.url}/api/v1", headers=self.headers, timeout=PATIENCE_SECONDS, trust_env=False
        )
        try:
            self.start(*LASTING)
            eventually(self.is_up)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.api.close()
        for name in reversed(LASTING):
            process = self.processes[name]
            process.terminate()
            try:
                process.wait(PATIENCE_SECONDS)
            finally:
                process.kill()

    def paceline(self, *arguments):
        return subprocess.check_output([PACELINE, *map(str, arguments)], env=self.env, text=True).strip()

    def token(self, *options):
        return self.paceline("token", *options)

    def start(self, *names):
        for name in names:
            command = [PACELINE, *self._arguments(name, SERVICES[name]["command"])]
            self.processes[name] = subprocess.Popen(command, env=self.env)

    def kill(self, *names):
        for name in names:
            self.processes[name].kill()
        for name in names:
            self.processes[name].wait()

    def is_healthy(self, name):
        _, *command = SERVICES[name]["healthcheck"]["test"]
        return subprocess.run([PACELINE, *self._arguments(name, command)], env=self.env).returncode == 0

    def is_up(self):
        try:
            return self.api.get(f"{self.url}/healthz").is_success
        except httpx.TransportError:
            return False

    def _arguments(self, name, command):
        assert command[0] == "paceline"
        return [*command[1:], *(["--host=127.0.0.1", f"--port={self.port}"] if name == "web" else [])]

"""Which server to call and with which token, and the calls themselves."""

import hmac
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import httpx

from paceline.client.errors import ReplyLost, ServerError, ServerUnreachable
from paceline.discovery import LocalServer, find_data_dir

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

T = TypeVar("T")
Json = dict[str, Any]

URL_VARIABLE, TOKEN_VARIABLE = "PACELINE_URL", "PACELINE_TOKEN"
PATIENCE_SECONDS = 300.0
"""How long a wait goes on while the server is away."""
# Long, because the server answers a submission or an export only once it has done the work.
_TIMEOUT = httpx.Timeout(300, connect=10)
_PROOF_TIMEOUT = 30
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def patiently(call: Callable[[], T], seconds: float = PATIENCE_SECONDS) -> T:
    """Return what `call` returns, and try again for this long while the server cannot be reached."""
    deadline, pause = time.monotonic() + seconds, 0.05
    while True:
        try:
            return call()
        except ServerUnreachable:
            if (left := deadline - time.monotonic()) <= 0:
                raise
        time.sleep(pause := min(2 * pause, 2, left))


def _checked_url(url: str) -> str:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url := url.strip().rstrip("/").removesuffix("/api/v1"))
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return url
    raise ServerError(f"{url!r} is not a server's URL, such as http://127.0.0.1:8000.")


class Connection:
    def __init__(self, url: str | None, token: str | None, data_dir: str | os.PathLike[str] | None) -> None:
        named = _checked_url(os.environ[URL_VARIABLE]) if os.environ.get(URL_VARIABLE) else None
        self._url = _checked_url(url) if url else None if data_dir else named
        if not token and named in (None, self._url):  # The environment's token is for the environment's server.
            token = os.environ.get(TOKEN_VARIABLE)
        self._token = (token or "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise ServerError("The token holds characters that no token has. Copy it again.")
        self._data_dir = find_data_dir(data_dir)
        self._local = not (self._url and self._token)
        self._direct = self._local or httpx.URL(self._url or "").host in _LOOPBACK
        # Loading the certificates takes longer than a call, and plain HTTP has no use for them.
        secure = httpx.URL(self._url or "").scheme == "https"
        self._http = httpx.Client(timeout=_TIMEOUT, trust_env=not self._direct, verify=secure)

    @property
    def url(self) -> str:
        return self._url or self._local_server().url

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, route: str, **options: Any) -> Any:
        """Return the JSON that a route under /api/v1/ answers with, if any."""
        with self._response(method, route, **options) as response:
            try:
                return response.json() if response.read() else None
            except ValueError:
                raise ServerError(f"{self.url} does not answer as a Paceline server does.") from None

    def rows(self, route: str, **query: Any) -> Iterator[Json]:
        """Yield the results of every page of a list."""
        page = self.call("GET", route, params=query)
        yield from page["results"]
        while page["next"]:
            # The query alone: behind a proxy or a tunnel, the server may not know its own address.
            page = self.call("GET", route, params=httpx.URL(page["next"]).params)
            yield from page["results"]

    def download(self, route: str, file: Path, **query: Any) -> None:
        """Save a route's answer. The file appears whole or not at all."""
        with self._response("GET", route, params=query) as response:
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_name(f"{file.name}.partial")
            try:
                with partial.open("wb") as output:
                    output.writelines(response.iter_bytes())
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)

    def socket(self, path: str) -> "ClientConnection":
        from websockets.exceptions import InvalidHandshake, InvalidStatus
        from websockets.sync.client import connect

        url, headers = self._credentials()
        try:
            address = httpx.URL(url + path)
            return connect(
                str(address.copy_with(scheme=address.scheme.replace("http", "ws"))),
                additional_headers=headers,
                max_size=None,
                close_timeout=1,
                proxy=None if self._direct else True,
            )
        except (OSError, InvalidHandshake) as error:
            lasting = isinstance(error, InvalidStatus) and error.response.status_code < 500
            raise (ServerError if lasting else ServerUnreachable)(f"{url} opens no WebSocket: {error}.") from None

    @contextmanager
    def _response(
        self, method: str, route: str, headers: dict[str, str] | None = None, **options: Any
    ) -> Iterator[httpx.Response]:
        url, credentials = self._credentials()
        headers = credentials | (headers or {})
        try:
            with self._http.stream(method, f"{url}/api/v1/{route}", headers=headers, **options) as response:
                if not response.is_success:
                    raise _refusal(response, url)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise ServerUnreachable(f"Cannot reach {url}: {error}.") from None
        except httpx.TransportError as error:
            raise ReplyLost(f"Lost the connection to {url}: {error}") from None

    def _credentials(self) -> tuple[str, dict[str, str]]:
        """Return the server's URL, and the header that signs in. A local server may have started again since."""
        url, token = self._url or "", self._token
        if self._local:
            server = self._local_server()
            self._check_identity(server)
            url, token = server.url, token or server.token
        return url, {"Authorization": f"Bearer {token}"}

    def _local_server(self) -> LocalServer:
        server = LocalServer.read(self._data_dir)
        if self._url and not (server and server.url in (self._url, self._url.replace("//localhost:", "//127.0.0.1:"))):
            raise ServerError(f"{self._url} needs a token. Make one in its dashboard, and set {TOKEN_VARIABLE}.")
        if server is None:
            raise ServerUnreachable(
                f"No server is running in {self._data_dir}. Start one with `paceline up`, name another folder with "
                f"--data-dir, or set {URL_VARIABLE} and {TOKEN_VARIABLE}."
            )
        return server

    def _check_identity(self, server: LocalServer) -> None:
        challenge, stopped = secrets.token_hex(16), f"The server of {self._data_dir} is not running at {server.url}"
        try:
            reply = self._http.get(f"{server.url}/identity", params={"challenge": challenge}, timeout=_PROOF_TIMEOUT)
        except httpx.RequestError:
            raise ServerUnreachable(f"{stopped}. Start it with `paceline up`.") from None
        with suppress(ValueError, LookupError, TypeError):
            if hmac.compare_digest(reply.json()["proof"], server.proof(challenge)):
                return
        raise ServerUnreachable(f"{stopped}: another program answers there, and was sent no token.")


def _refusal(response: httpx.Response, url: str) -> ServerError:
    response.read()
    status = response.status_code
    with suppress(ValueError, LookupError, TypeError):
        return ServerError(response.json()["detail"], status, response.json().get("problems", ()))
    detail = f"{url} answered {status} {response.reason_phrase}."
    if response.has_redirect_location:
        return ServerError(f"{detail} It points to {response.headers['location']}: check the URL.", status)
    # These are how a proxy says that the server behind it is away.
    return (ReplyLost if status in (502, 503, 504) else ServerError)(detail, status)

"""The server's half of `paceline.discovery`."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from paceline.discovery import LocalServer
from paceline_server.accounts.models import Token, first_account


@contextmanager
def published(url: str) -> Iterator[None]:
    """Let whoever can read the data folder use the server at `url` as its first account."""
    _withdraw()  # What a crash left behind.
    LocalServer(url, Token.issue(first_account(), name="paceline up")).write(settings.DATA_FOLDER.root)
    try:
        yield
    finally:
        _withdraw()


def _withdraw() -> None:
    if server := LocalServer.read(settings.DATA_FOLDER.root):
        Token.matching(server.token).delete()
    LocalServer.remove(settings.DATA_FOLDER.root)


@require_safe
def identity(request: HttpRequest) -> JsonResponse:
    """Prove to a client on this machine that this is the server which its data folder names."""
    server = LocalServer.read(settings.DATA_FOLDER.root)
    if server is None:
        return JsonResponse({"detail": "This server was not started by `paceline up`."}, status=404)
    return JsonResponse({"proof": server.proof(request.GET.get("challenge", ""))})

"""Who may open a socket."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from channels.db import database_sync_to_async
from channels.middleware import BaseMiddleware

from paceline_server.accounts.models import Token

Scope = dict[str, Any]
Channel = Callable[..., Awaitable[Any]]


async def refuse(scope: Scope, receive: Channel, send: Channel) -> None:
    """Answer the handshake with 403."""
    await receive()
    await send({"type": "websocket.close"})


class SocketLogin(BaseMiddleware):
    """Lets in a token, or a browser's login if the page is one of ours."""

    async def __call__(self, scope: Scope, receive: Channel, send: Channel) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        if "authorization" in headers:
            user = await database_sync_to_async(Token.user_for)(headers["authorization"])
        else:
            # Browsers send our cookie from pages on other ports too. Comparing with Host holds through any tunnel.
            same_origin = urlsplit(headers.get("origin", "")).netloc == headers.get("host")
            user = scope["user"] if same_origin else None
        application = self.inner if user and user.is_authenticated else refuse
        await application({**scope, "user": user}, receive, send)

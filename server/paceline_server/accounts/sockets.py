"""Who may open a socket, and keep it open."""

import asyncio
from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any

from channels.db import database_sync_to_async
from channels.middleware import BaseMiddleware
from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore

from paceline_server.accounts.models import Token

Scope = dict[str, Any]
Channel = Callable[..., Awaitable[Any]]

RECHECK_SECONDS = 3.0
SIGNED_OUT = 4401


async def refuse(scope: Scope, receive: Channel, send: Channel) -> None:
    """Answer the handshake with 403."""
    await receive()
    await send({"type": "websocket.close"})


class SocketLogin(BaseMiddleware):
    """Lets in a token, or a browser's login if the page is one of ours, for as long as that stays valid."""

    async def __call__(self, scope: Scope, receive: Channel, send: Channel) -> None:
        user = await _user_of(scope)
        if user is None:
            await refuse(scope, receive, send)
            return
        closed = False

        async def send_while_open(message: dict[str, Any]) -> None:
            nonlocal closed
            if not closed:
                closed = message["type"] == "websocket.close"
                await send(message)

        serving = asyncio.ensure_future(self.inner({**scope, "user": user}, receive, send_while_open))
        try:
            # The database is asked, because any process may have revoked the token or disabled the account.
            while not (await asyncio.wait([serving], timeout=RECHECK_SECONDS))[0]:
                if await _user_of(scope) is None and not serving.done():
                    await send_while_open({"type": "websocket.close", "code": SIGNED_OUT, "reason": "Signed out."})
            await serving
        finally:
            serving.cancel()


@database_sync_to_async
def _user_of(scope: Scope) -> User | None:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    if "authorization" in headers:
        return Token.user_for(headers["authorization"])
    # Browsers send our cookie from pages on other ports too. Comparing with Host holds through any tunnel.
    if headers.get("origin", "").partition("://")[2] != headers.get("host"):
        return None
    # A new store, because the scope's own remembers what it read at the handshake.
    request: Any = SimpleNamespace(session=SessionStore(scope["session"].session_key))
    user = auth.get_user(request)
    return user if isinstance(user, User) else None

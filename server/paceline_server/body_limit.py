"""Django writes a whole request to disk before any view can look at its size or its sender. This looks first."""

import json
from typing import Any

from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async
from channels.middleware import BaseMiddleware
from django.conf import settings
from django.urls import reverse

from paceline_server.accounts.models import Token


async def _refuse(send: Any, status: int, detail: str) -> None:
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": json.dumps({"detail": detail}).encode()})


class BodyLimit(BaseMiddleware):
    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        has_files = headers.get(b"content-type", b"").startswith(b"multipart/form-data")
        may_hold_datasets = has_files and scope["path"] == reverse("experiment-list")
        size, usual = int(headers.get(b"content-length", 0)), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        limit = settings.MAX_SUBMISSION_BYTES if may_hold_datasets else usual
        if b"transfer-encoding" in headers:
            await _refuse(send, 411, "Send the body with a Content-Length.")
        elif size > limit:
            await _refuse(send, 413, f"The request is larger than {limit // 2**20} MiB.")
        elif size > usual:
            await AuthMiddlewareStack(self._if_signed_in)(scope, receive, send)
        else:
            await self.inner(scope, receive, send)

    async def _if_signed_in(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        header = dict(scope["headers"]).get(b"authorization")
        user = await database_sync_to_async(Token.user_for)(header.decode("latin-1")) if header else scope["user"]
        if user and user.is_authenticated:
            await self.inner(scope, receive, send)
        else:
            await _refuse(send, 401, "Sign in, or send a token, before a large upload.")

"""Django writes a whole request to disk before any view can look at its size or its sender. This looks first."""

import json
from typing import Any

from channels.middleware import BaseMiddleware
from django.conf import settings
from django.urls import reverse


class BodyLimit(BaseMiddleware):
    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        has_files = headers.get(b"content-type", b"").startswith(b"multipart/form-data")
        may_hold_datasets = has_files and scope["path"] == reverse("experiment-list")
        limit = settings.MAX_SUBMISSION_BYTES if may_hold_datasets else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if b"transfer-encoding" in headers:
            status, detail = 411, "Send the body with a Content-Length."
        elif int(headers.get(b"content-length", 0)) > limit:
            status, detail = 413, f"The request is larger than {limit // 2**20} MiB."
        else:
            await self.inner(scope, receive, send)
            return
        await send(
            {"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]}
        )
        await send({"type": "http.response.body", "body": json.dumps({"detail": detail}).encode()})

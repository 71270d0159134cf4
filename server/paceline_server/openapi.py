"""What the OpenAPI schema says of every route."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

from paceline_server.refusals import RefusalSerializer


class Schema(AutoSchema):
    def get_operation(self, *arguments: Any, **options: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*arguments, **options)
        if operation is not None:
            refusal = {"application/json": {"schema": self.resolve_serializer(RefusalSerializer(), "response").ref}}
            operation["responses"]["4XX"] = {"description": "Refused. `detail` says why.", "content": refusal}
        return operation

"""Gives every error of the API one shape: `detail`, and `problems` where fields are at fault."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions, serializers, status, views
from rest_framework.response import Response
from rest_framework.settings import api_settings

from paceline.spec import Problem, SpecError
from paceline_server.experiments.models import Conflict
from paceline_server.experiments.permissions import CodeNotAllowed
from paceline_server.text import storable


class ProblemSerializer(serializers.Serializer):
    path = serializers.CharField(help_text="The field, such as params.learning_rate. Empty for the input as a whole.")
    message = serializers.CharField()


class RefusalSerializer(serializers.Serializer):
    detail = serializers.CharField()
    problems = ProblemSerializer(many=True, required=False)


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    """Return the reply to an error that is the client's fault, and None for any other."""
    if isinstance(error, exceptions.ValidationError):
        error = SpecError(*_flatten(error.detail))
    if isinstance(error, SpecError):
        problems = [{"path": storable(path), "message": storable(message)} for path, message in error.problems]
        code = status.HTTP_403_FORBIDDEN if isinstance(error, CodeNotAllowed) else status.HTTP_400_BAD_REQUEST
        return Response({"detail": storable(str(error)), "problems": problems}, code)
    if isinstance(error, Conflict):
        return Response({"detail": storable(str(error))}, status.HTTP_409_CONFLICT)
    if isinstance(error, SuspiciousOperation):  # Too many fields or files, which Django would answer in HTML.
        error = exceptions.ParseError(str(error))
    response = views.exception_handler(error, context)
    if response is not None:
        response.data = {"detail": storable(str(response.data["detail"]))}
    return response


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    detail = "There is no such route. /api/v1/docs/ lists them."
    return JsonResponse({"detail": detail}, status=status.HTTP_404_NOT_FOUND)


def _flatten(detail: Any, path: tuple[str, ...] = ()) -> Iterator[Problem]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _flatten(inner, path if key == api_settings.NON_FIELD_ERRORS_KEY else (*path, str(key)))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _flatten(inner, path)
    else:
        yield Problem(".".join(path), str(detail))

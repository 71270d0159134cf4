from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from paceline_server.accounts.models import LoginLink


@require_GET
@never_cache
def follow_login_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := LoginLink.redeem(secret):
        login(request, user)
    if not request.user.is_authenticated:
        return HttpResponseRedirect("/?link=spent")
    page = request.GET.get("next", "")
    ours = page.startswith("/") and url_has_allowed_host_and_scheme(page, allowed_hosts=None)
    return HttpResponseRedirect(page if ours else "/")


class AccountSerializer(serializers.Serializer):
    username = serializers.CharField()
    is_staff = serializers.BooleanField()
    csrf_token = serializers.SerializerMethodField(help_text="A browser sends this as X-CSRFToken with each change.")

    def get_csrf_token(self, user: object) -> str:
        return get_token(self.context["request"])


class AccountView(APIView):
    @extend_schema(responses=AccountSerializer)
    def get(self, request: Request) -> Response:
        """Say who is signed in."""
        return Response(AccountSerializer(request.user, context={"request": request}).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Sign the browser out."""
        logout(request)
        return Response(status=status.HTTP_204_NO_CONTENT)

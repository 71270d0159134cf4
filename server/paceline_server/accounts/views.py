from django.contrib.auth import login, logout, update_session_auth_hash
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.permissions import AllowAny, IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from paceline_server.accounts import serializers as shapes
from paceline_server.accounts.models import LoginLink, Token
from paceline_server.json_bodies import JSONParser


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


class AccountView(APIView):
    permission_classes = [IsAuthenticated]

    @extend_schema(responses=shapes.AccountSerializer)
    def get(self, request: Request) -> Response:
        """Say who is signed in."""
        return Response(shapes.AccountSerializer(request.user, context={"request": request}).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Sign the browser out."""
        logout(request)
        return Response(status=status.HTTP_204_NO_CONTENT)


class LoginView(APIView):
    authentication_classes = []
    permission_classes = [AllowAny]
    # A page of another site cannot send JSON, so it cannot sign a visitor in as somebody else.
    parser_classes = [JSONParser]

    @extend_schema(request=shapes.LoginSerializer, responses=shapes.AccountSerializer)
    def post(self, request: Request) -> Response:
        """Sign a browser in. Five wrong passwords for one name from one address get 429 for up to 15 minutes."""
        form = shapes.LoginSerializer(data=request.data, context={"request": request})
        form.is_valid(raise_exception=True)
        login(request._request, form.validated_data)
        return Response(shapes.AccountSerializer(form.validated_data, context={"request": request._request}).data)


class PasswordView(APIView):
    permission_classes = [IsAuthenticated]
    parser_classes = [JSONParser]

    @extend_schema(request=shapes.PasswordSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Change one's own password. Other browsers are signed out, and tokens stay."""
        form = shapes.PasswordSerializer(data=request.data, context={"request": request})
        form.is_valid(raise_exception=True)
        request.user.set_password(form.validated_data["new_password"])
        request.user.save(update_fields=["password"])  # type: ignore[call-arg]
        if request.session.session_key:
            update_session_auth_hash(request, request.user)  # type: ignore[arg-type]
        return Response(status=status.HTTP_204_NO_CONTENT)


class TokenViewSet(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """One's own API tokens. A token has its account's role, and deleting it revokes it."""

    queryset = Token.objects.none()
    permission_classes = [IsAuthenticated]

    def get_queryset(self) -> QuerySet[Token]:
        return Token.objects.filter(user_id=self.request.user.pk)

    def get_serializer_class(self) -> type[Serializer]:
        return shapes.NewTokenSerializer if self.action == "create" else shapes.TokenSerializer

from django.contrib.auth import authenticate
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.middleware.csrf import get_token
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import Throttled
from rest_framework.request import Request

from paceline_server.accounts import roles
from paceline_server.accounts.models import Token
from paceline_server.accounts.throttle import LockedOut


class AccountSerializer(serializers.Serializer):
    username = serializers.CharField()
    role = serializers.SerializerMethodField()
    may_run_code = serializers.SerializerMethodField()
    is_staff = serializers.BooleanField()
    has_password = serializers.BooleanField(source="has_usable_password")
    csrf_token = serializers.SerializerMethodField(help_text="A browser sends this as X-CSRFToken with each change.")

    @extend_schema_field(serializers.ChoiceField(roles.Role.choices))
    def get_role(self, user: User) -> str:
        return roles.role_of(user)

    def get_may_run_code(self, user: User) -> bool:
        return roles.may_run_code(user)

    def get_csrf_token(self, user: User) -> str:
        return get_token(self.context["request"])


class LoginSerializer(serializers.Serializer):
    username = serializers.CharField(max_length=150)
    password = serializers.CharField(max_length=1024, trim_whitespace=False)

    def validate(self, attrs: dict[str, str]) -> AbstractBaseUser:
        user = _check_password(self.context["request"], User.normalize_username(attrs["username"]), attrs["password"])
        if user is None:
            raise serializers.ValidationError("Wrong name or password.")
        return user


class PasswordSerializer(serializers.Serializer):
    current_password = serializers.CharField(
        max_length=1024, trim_whitespace=False, allow_blank=True, default="", help_text="Unless the account has none."
    )
    new_password = serializers.CharField(max_length=1024, trim_whitespace=False)

    def validate_current_password(self, password: str) -> str:
        request = self.context["request"]
        if request.user.has_usable_password() and not _check_password(request, request.user.username, password):
            raise serializers.ValidationError("This is not your password.")
        return password

    def validate_new_password(self, password: str) -> str:
        validate_password(password, self.context["request"].user)
        return password


class TokenSerializer(serializers.ModelSerializer):
    class Meta:
        model = Token
        fields = ["id", "name", "created_at", "last_used_at"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="The secret. It is never shown again.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]

    def create(self, validated_data: dict[str, str]) -> Token:
        secret = Token.issue(self.context["request"].user, **validated_data)
        token = Token.matching(secret).get()
        token.token = secret
        return token


def _check_password(request: Request, username: str, password: str) -> AbstractBaseUser | None:
    try:
        return authenticate(request, username=username[:150], password=password)
    except LockedOut as lockout:
        error = Throttled(detail=lockout.message)
        error.wait = lockout.seconds  # type: ignore[attr-defined]  # Sent as Retry-After.
        raise error from None

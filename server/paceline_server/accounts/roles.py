"""What an account may do. A role is read from Django's own flags and permissions, so it cannot disagree with them."""

from typing import Any, cast

from django.contrib.auth.models import AnonymousUser, Permission, User
from django.db import models
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request

SUBMIT = "experiments.add_experiment"
RUN_CODE = "experiments.run_code"

Visitor = User | AnonymousUser


class Role(models.TextChoices):
    VIEWER = "viewer", "Viewer: sees every run"
    MEMBER = "member", "Member: also submits runs, and changes their own"
    ADMIN = "admin", "Admin: also changes every run, manages accounts and runs code"


def role_of(user: Visitor) -> Role:
    if user.is_superuser:
        return Role.ADMIN
    return Role.MEMBER if user.has_perm(SUBMIT) else Role.VIEWER


def may_change(user: Visitor, owner_id: int | None) -> bool:
    """Whether `user` may change what the account `owner_id` submitted."""
    return user.is_superuser or (user.pk == owner_id and user.has_perm(SUBMIT))


def may_run_code(user: Visitor) -> bool:
    return user.has_perms([SUBMIT, RUN_CODE])


def assign(user: User, role: Role | str, run_code: bool = False) -> None:
    """Give a saved account exactly this role."""
    role = Role(role)
    user.is_superuser = user.is_staff = role == Role.ADMIN
    user.save(update_fields=["is_superuser", "is_staff"])
    granted = [SUBMIT, *[RUN_CODE] * run_code] if role == Role.MEMBER else []
    user.user_permissions.set([_permission(name) for name in granted])
    user.groups.clear()


def _permission(name: str) -> Permission:
    app, codename = name.split(".")
    return Permission.objects.get(content_type__app_label=app, codename=codename)


class ViewersOnlyRead(IsAuthenticated):
    """The default for every route. Whose run it is, the view asks `may_change`."""

    message = "A viewer can only look. Ask an admin to make you a member."

    def has_permission(self, request: Request, view: Any) -> bool:
        signed_in = super().has_permission(request, view)
        return signed_in and (request.method in SAFE_METHODS or role_of(cast(User, request.user)) != Role.VIEWER)

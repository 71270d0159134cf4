from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group, User
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from paceline_server.accounts import roles
from paceline_server.accounts.forms import AccountForm, NewAccountForm
from paceline_server.accounts.models import LoginAttempt, LoginLink, Token

admin.site.unregister([Group, User])


@admin.register(User)
class AccountAdmin(UserAdmin):
    form = AccountForm
    add_form = NewAccountForm
    add_fieldsets = [(None, {"fields": ["username", "role", "run_code", "usable_password", "password1", "password2"]})]
    fieldsets = [
        (None, {"fields": ["username", "password", "role", "run_code", "is_active"]}),
        ("Person", {"fields": ["first_name", "last_name", "email", "last_login", "date_joined"]}),
    ]
    readonly_fields = ["last_login", "date_joined"]
    list_display = ["username", "current_role", "runs_code", "is_active", "last_login"]
    list_filter = ["is_active"]
    actions = ["make_login_links"]

    @admin.display(description="Role")
    def current_role(self, user: User) -> str | None:
        return roles.role_of(user).value if user.is_active else None

    @admin.display(description="May run code", boolean=True)
    def runs_code(self, user: User) -> bool:
        return roles.may_run_code(user)

    @admin.action(description="Make a one-time login link for each", permissions=["change"])
    def make_login_links(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users.filter(is_active=True):
            self.message_user(request, f"{user}: {request.build_absolute_uri(f'/login/{LoginLink.issue(user)}')}")

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        roles.assign(form.instance, form.cleaned_data["role"], form.cleaned_data["run_code"])

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return super().has_delete_permission(request, obj) and obj != request.user


class DeleteOnlyAdmin(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(Token)
class TokenAdmin(DeleteOnlyAdmin):
    """Deleting a token revokes it."""

    list_display = ["id", "user", "name", "created_at", "last_used_at"]
    list_select_related = ["user"]
    search_fields = ["user__username", "name"]


@admin.register(LoginAttempt)
class LoginAttemptAdmin(DeleteOnlyAdmin):
    """Deleting these ends a lockout."""

    list_display = ["username", "address", "made_at"]
    search_fields = ["username", "address"]

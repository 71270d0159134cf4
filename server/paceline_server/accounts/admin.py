from django.contrib import admin
from django.http import HttpRequest

from paceline_server.accounts.models import Token


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin):
    """Deleting a token revokes it."""

    list_display = ["id", "user", "created_at"]
    readonly_fields = ["user", "created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

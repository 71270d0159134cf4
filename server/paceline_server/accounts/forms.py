"""The admin's forms for an account, with a role in place of Django's flags, groups and permissions."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AdminUserCreationForm, UserChangeForm
from django.contrib.auth.models import User

from paceline_server.accounts import roles
from paceline_server.accounts.roles import Role


class RoleFields(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.VIEWER, widget=forms.RadioSelect)
    run_code = forms.BooleanField(
        label="May run their own code",
        required=False,
        help_text="For members. Such code runs as the server's user and can read everything that the server can.",
    )


class NewAccountForm(RoleFields, AdminUserCreationForm):
    pass


class AccountForm(RoleFields, UserChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Django grants a disabled account nothing. The form shows what it would have if it were enabled again.
        enabled = User(pk=self.instance.pk, is_superuser=self.instance.is_superuser)
        code = roles.may_run_code(enabled) and not enabled.is_superuser
        self.initial = {**self.initial, "role": roles.role_of(enabled), "run_code": code}

    def clean(self) -> dict[str, Any]:
        super().clean()
        admins = User.objects.filter(is_superuser=True, is_active=True).values_list("pk", flat=True)
        stays_admin = self.cleaned_data.get("role") == Role.ADMIN and self.cleaned_data.get("is_active")
        if list(admins) == [self.instance.pk] and not stays_admin:
            raise forms.ValidationError("This is the only admin. Make another one first.")
        return self.cleaned_data

"""Slows password guessing, in the one place that both the dashboard's login and the admin's go through.

Failures count against a name and an address together, so a stranger's guesses lock out only that stranger.
"""

import ipaddress
import math
from datetime import timedelta
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.base_user import AbstractBaseUser
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils import timezone

from paceline_server.accounts.models import LoginAttempt

LIMIT = 5
WINDOW = timedelta(minutes=15)


class LockedOut(ValidationError):
    """A form's error, so that the admin's login page shows it."""

    def __init__(self, wait: timedelta) -> None:
        self.seconds = max(1, math.ceil(wait.total_seconds()))
        super().__init__(f"Too many wrong passwords. Try again in {math.ceil(self.seconds / 60)} min.")


class ThrottledBackend(ModelBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **kwargs: Any
    ) -> AbstractBaseUser | None:
        source = {"username": username or "", "address": _address(request)}
        now = timezone.now()
        LoginAttempt.objects.filter(made_at__lt=now - WINDOW).delete()
        # Stored before it is counted or checked, so that guesses sent all at once see each other.
        attempt = LoginAttempt.objects.create(**source)
        attempts = LoginAttempt.objects.filter(**source)
        others = list(attempts.exclude(pk=attempt.pk).order_by("made_at"))
        if len(others) >= LIMIT:
            attempt.delete()  # Asking again does not lengthen the wait.
            raise LockedOut(others[0].made_at + WINDOW - now)
        user = super().authenticate(request, username, password, **kwargs)
        if user:
            attempts.delete()
        return user


def _address(request: HttpRequest | None) -> str:
    try:
        address = ipaddress.ip_address(request.META.get("REMOTE_ADDR", "") if request else "")
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        # One subscriber has a whole /64.
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)

import contextlib
import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import OperationalError, models
from django.utils import timezone


def first_account() -> User:
    """Return the oldest admin. A server that has none gets one, with no password: it signs in by link."""
    admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    if admin:
        return admin
    demoted = User.objects.filter(username="admin").exists()
    return User.objects.create_superuser(f"admin-{secrets.token_hex(2)}" if demoted else "admin")


class Credential(models.Model):
    """A random secret that stands for a user. Only its hash is kept."""

    user = models.ForeignKey(User, on_delete=models.CASCADE)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk} of {self.user}"

    @classmethod
    def issue(cls, user: User, **fields: Any) -> str:
        """Return a new secret for `user`. It cannot be read again."""
        secret = secrets.token_hex(24)
        cls(user=user, digest=cls._hash(secret), **fields).save()
        return secret

    @classmethod
    def matching(cls, secret: str) -> models.QuerySet:
        return cls._default_manager.filter(digest=cls._hash(secret), user__is_active=True).select_related("user")

    @staticmethod
    def _hash(secret: str) -> str:
        # 192 random bits need neither a salt nor a slow hash.
        return hashlib.sha256(secret.encode()).hexdigest()


class Token(Credential):
    """Signs in programs until it is deleted."""

    # A use is noted this rarely, so that reading through the API hardly ever writes.
    USE_RESOLUTION = timedelta(minutes=10)

    name = models.CharField(max_length=100, blank=True, help_text="What it is for.")
    last_used_at = models.DateTimeField(null=True, editable=False, help_text="To within ten minutes.")

    @classmethod
    def user_for(cls, authorization: str) -> User | None:
        """Return the user whom the value of an Authorization header stands for."""
        scheme, _, secret = authorization.partition(" ")
        token = cls.matching(secret.strip()).first() if scheme.lower() == "bearer" else None
        if token is None:
            return None
        token.note_use()
        return token.user

    def note_use(self) -> None:
        now = timezone.now()
        if self.last_used_at is None or now - self.last_used_at > self.USE_RESOLUTION:
            with contextlib.suppress(OperationalError):  # On a full disk, people must still be able to look.
                Token.objects.filter(pk=self.pk).update(last_used_at=now)


class LoginLink(Credential):
    """Signs in one browser, once."""

    LIFETIME = timedelta(days=1)

    @classmethod
    def redeem(cls, secret: str) -> User | None:
        fresh = cls.matching(secret).filter(created_at__gt=timezone.now() - cls.LIFETIME)
        link = fresh.first()
        # Of two requests at once, only one deletes the row.
        return link.user if link and link.delete()[0] else None


class LoginAttempt(models.Model):
    """A password that was wrong, or is being checked."""

    username = models.CharField(max_length=150)
    address = models.CharField(max_length=64)
    made_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        verbose_name = "failed login"
        indexes = [models.Index(fields=["username", "address"], name="attempts_by_source")]

    def __str__(self) -> str:
        return f"{self.username} from {self.address}"

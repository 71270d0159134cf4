import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import models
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
    def issue(cls, user: User) -> str:
        """Return a new secret for `user`. It cannot be read again."""
        secret = secrets.token_hex(24)
        cls(user=user, digest=cls._hash(secret)).save()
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

    @classmethod
    def user_for(cls, authorization: str) -> User | None:
        """Return the user whom the value of an Authorization header stands for."""
        scheme, _, secret = authorization.partition(" ")
        token = cls.matching(secret.strip()).first() if scheme.lower() == "bearer" else None
        return token.user if token else None


class LoginLink(Credential):
    """Signs in one browser, once."""

    LIFETIME = timedelta(days=1)

    @classmethod
    def redeem(cls, secret: str) -> User | None:
        fresh = cls.matching(secret).filter(created_at__gt=timezone.now() - cls.LIFETIME)
        link = fresh.first()
        # Of two requests at once, only one deletes the row.
        return link.user if link and link.delete()[0] else None

"""Reads the variables that say where the server and its services are."""

import os
from importlib.util import find_spec
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured


def read_url(
    variable: str, *schemes: str, needs: tuple[str, ...] = (), origin_only: bool = False
) -> SplitResult | None:
    """Return the URL in `variable`, or None if it is unset. An error never quotes it, as it may hold a password."""
    if not (text := os.environ.get(variable, "").strip()):
        return None
    try:
        url = urlsplit(text)
        valid = url.scheme in schemes and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ImproperlyConfigured(f"{variable}: expected a URL such as {schemes[0]}://host:port.")
    if origin_only and (url.path.strip("/") or url.query or url.username):
        raise ImproperlyConfigured(f"{variable}: give only the scheme, host and port. Paceline cannot be under a path.")
    if not all(map(find_spec, needs)):
        raise ImproperlyConfigured(f"{variable} needs more packages: pip install 'paceline[production]'")
    return url

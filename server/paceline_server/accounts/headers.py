"""Tells browsers what our pages may load and do. Django's own middleware sends the other usual headers."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

POLICIES = {
    # Scripts come only from our files. Styles may be inline, because the API's docs page writes its own.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; "
    "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    "Cross-Origin-Resource-Policy": "same-origin",
}

Handler = Callable[[HttpRequest], HttpResponseBase]


def browser_policies(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        for name, value in POLICIES.items():
            response.setdefault(name, value)
        return response

    return respond

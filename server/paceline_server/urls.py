from channels.auth import AuthMiddlewareStack
from channels.routing import URLRouter
from django.contrib import admin
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from paceline_server import refusals
from paceline_server.accounts import urls as accounts
from paceline_server.accounts.sockets import SocketLogin, refuse
from paceline_server.dashboard import urls as dashboard
from paceline_server.discovery import identity
from paceline_server.dispatch_modes import urls as dispatch_modes
from paceline_server.experiments import urls as experiments
from paceline_server.experiments.consumers import RunConsumer
from paceline_server.exporting import urls as exporting
from paceline_server.importing import urls as importing
from paceline_server.insights import urls as insights
from paceline_server.operations import urls as operations

admin.site.site_header = admin.site.site_title = "Paceline"

api = [
    *accounts.api,
    *dashboard.api,
    *dispatch_modes.api,
    *experiments.api,
    *exporting.api,
    *importing.api,
    *insights.api,
    *operations.api,
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(metadata_class=None)),  # It has no page for OPTIONS.
    re_path("^.*/$", refusals.no_such_route),  # Django first adds a missing slash, and so finds a route that there is.
]

urlpatterns = [
    *accounts.pages,
    *dashboard.pages,
    *experiments.pages,
    *operations.pages,
    path("identity", identity),
    path("api/v1/", include(api)),
    path("admin/", admin.site.urls),
]

socket_routes = [path("ws/runs/<int:pk>/", RunConsumer.as_asgi()), re_path("", refuse)]  # type: ignore[arg-type]
sockets = AuthMiddlewareStack(SocketLogin(URLRouter(socket_routes)))

from channels.auth import AuthMiddlewareStack
from channels.routing import URLRouter
from django.contrib import admin
from django.templatetags.static import static
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from paceline_server.accounts import views as accounts
from paceline_server.accounts.sockets import SocketLogin, refuse
from paceline_server.dashboard import views as dashboard
from paceline_server.dispatch_modes import views as dispatch
from paceline_server.experiments import views as experiments
from paceline_server.experiments.consumers import RunConsumer

admin.site.site_header = admin.site.site_title = "Paceline"

router = SimpleRouter()
router.register("dispatch-modes", dispatch.DispatchModeViewSet)
router.register("dispatch-profiles", dispatch.DispatchProfileViewSet)
router.register("experiments", experiments.ExperimentViewSet)
router.register("runs", experiments.RunViewSet)

api = [
    *router.urls,
    path("account/", accounts.AccountView.as_view()),
    path("catalog/", dashboard.CatalogView.as_view()),
    path("schema/", SpectacularAPIView.as_view()),
]

urlpatterns = [
    path("", dashboard.page),
    path("new", dashboard.page),
    path("runs/<int:pk>", dashboard.page),
    path("login/<slug:secret>", accounts.follow_login_link),
    path("favicon.ico", RedirectView.as_view(url=static("dashboard/logo.svg"))),  # For the admin's pages.
    path("healthz", experiments.healthz),
    path("api/v1/", include(api)),
    path("admin/", admin.site.urls),
]

socket_routes = [path("ws/runs/<int:pk>/", RunConsumer.as_asgi()), re_path("", refuse)]  # type: ignore[arg-type]
sockets = AuthMiddlewareStack(SocketLogin(URLRouter(socket_routes)))

from django.urls import path
from rest_framework.routers import SimpleRouter

from paceline_server.accounts import views

router = SimpleRouter()
router.register("tokens", views.TokenViewSet)
api = [
    path("account/", views.AccountView.as_view()),
    path("account/login/", views.LoginView.as_view()),
    path("account/password/", views.PasswordView.as_view()),
    *router.urls,
]
pages = [path("login/<slug:secret>", views.follow_login_link)]

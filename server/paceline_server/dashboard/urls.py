from django.templatetags.static import static
from django.urls import path
from django.views.generic import RedirectView

from paceline_server.dashboard import views

api = [path("catalog/", views.CatalogView.as_view())]
pages = [
    path("", views.page),
    path("new", views.page),
    path("compare", views.page),
    path("account", views.page),
    path("runs/<int:pk>", views.page),
    path("runs/<int:pk>/<slug:tab>", views.page),
    path("favicon.ico", RedirectView.as_view(url=static("dashboard/logo.svg"))),  # For the admin's pages.
]

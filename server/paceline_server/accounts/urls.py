from django.urls import path

from paceline_server.accounts import views

api = [path("account/", views.AccountView.as_view())]
pages = [path("login/<slug:secret>", views.follow_login_link)]

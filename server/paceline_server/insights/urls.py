from django.urls import path

from paceline_server.insights import views

api = [
    path("compare/", views.CompareView.as_view()),
    path("runs/<int:pk>/diagnoses/", views.DiagnosesView.as_view()),
    path("runs/<int:pk>/videos/", views.VideosView.as_view()),
    path("runs/<int:pk>/videos/<slug:name>.mp4", views.VideoView.as_view(), name="run-video"),
]

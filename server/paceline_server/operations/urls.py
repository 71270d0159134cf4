from django.urls import URLPattern, path

from paceline_server.operations.views import MetricsView

api: list[URLPattern] = []
pages = [path("metrics", MetricsView.as_view())]

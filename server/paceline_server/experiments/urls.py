from django.urls import path
from rest_framework.routers import SimpleRouter

from paceline_server.downloads import AnyAccept
from paceline_server.experiments.views.cluster import ClusterView, healthz
from paceline_server.experiments.views.experiments import ExperimentViewSet
from paceline_server.experiments.views.files import FileViewSet
from paceline_server.experiments.views.records import RecordViewSet
from paceline_server.experiments.views.runs import RunViewSet, TagViewSet

router = SimpleRouter()
router.register("experiments", ExperimentViewSet)
router.register("runs", RunViewSet)
router.register("runs", RecordViewSet, basename="records")
router.register("runs", FileViewSet, basename="files")
downloading = {"content_negotiation_class": AnyAccept}
api = [
    path("cluster/", ClusterView.as_view()),
    path("tags/", TagViewSet.as_view({"get": "index"})),
    path("runs/export.csv", RunViewSet.as_view({"get": "export"}, **downloading)),
    path("runs/<int:pk>/reports.csv", RecordViewSet.as_view({"get": "export"}, **downloading)),
    path("runs/<int:pk>/files/<path:path>", FileViewSet.as_view({"get": "download"}, **downloading)),
    *router.urls,
]
pages = [path("healthz", healthz)]

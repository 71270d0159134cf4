from django.urls import path
from rest_framework.routers import SimpleRouter

from paceline_server.experiments import views

router = SimpleRouter()
router.register("experiments", views.ExperimentViewSet)
router.register("runs", views.RunViewSet)
api = router.urls
pages = [path("healthz", views.healthz)]

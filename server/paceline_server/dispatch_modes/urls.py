from rest_framework.routers import SimpleRouter

from paceline_server.dispatch_modes import views

router = SimpleRouter()
router.register("dispatch-modes", views.DispatchModeViewSet)
router.register("dispatch-profiles", views.DispatchProfileViewSet)
api = router.urls

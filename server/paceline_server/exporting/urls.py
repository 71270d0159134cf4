from django.urls import path

from paceline_server.exporting.views import ExportView

api = [path("runs/<int:id>/export/<str:kind>/", ExportView.as_view())]

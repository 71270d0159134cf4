from django.urls import path

from paceline_server.importing.views import ImportView

api = [path("import/", ImportView.as_view())]

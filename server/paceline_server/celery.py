"""The Celery app. Start its worker with the threads pool: prefork hangs on the filesystem broker."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "paceline_server.settings")

app = Celery("paceline", include=["paceline_server.experiments.tasks"])
app.autodiscover_tasks(["paceline_server.insights"])
app.config_from_object("django.conf:settings", namespace="CELERY")

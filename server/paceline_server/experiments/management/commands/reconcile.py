import signal
from typing import Any

from django.core.management.base import BaseCommand

from paceline_server.experiments.reconciler import Reconciler
from paceline_server.experiments.tasks import join_cluster


class Command(BaseCommand):
    help = (
        "Start queued runs and store what they report. SIGINT has them checkpoint first; SIGTERM leaves them running."
    )
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        join_cluster()
        reconciler = Reconciler()
        signal.signal(signal.SIGINT, lambda *_: setattr(reconciler, "shutting_down", True))
        reconciler.run()

import signal
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from filelock import FileLock

from paceline_server.experiments.reconciler import Reconciler
from paceline_server.experiments.tasks import join_cluster


class Command(BaseCommand):
    help = "Start queued runs and store what they report. SIGINT or SIGTERM has them checkpoint and wait in the queue."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        with FileLock(settings.DATA_FOLDER.root / "reconciler.lock"):  # A second one stands by.
            join_cluster()
            reconciler = Reconciler()
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: setattr(reconciler, "shutting_down", True))
            reconciler.run()

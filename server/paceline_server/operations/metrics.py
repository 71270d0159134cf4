"""What Prometheus is told. All but the web process's own figures are read from the database at each scrape."""

import shutil
import time
from collections.abc import Callable, Iterator
from http import HTTPMethod

from django.conf import settings
from django.db.models import Count
from django.http import HttpRequest, HttpResponseBase
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from paceline.spec import Status
from paceline_server.experiments.models import Cluster, Run

Handler = Callable[[HttpRequest], HttpResponseBase]


class ServerCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _cluster()
        yield from _runs()
        free = shutil.disk_usage(settings.DATA_FOLDER.runs).free
        yield GaugeMetricFamily("paceline_disk_free_bytes", "Free space for checkpoints.", free)


def _cluster() -> Iterator[Metric]:
    cluster = Cluster.summary()
    yield GaugeMetricFamily("paceline_up", "Whether the reconciler and Ray are working.", cluster["up"])
    for name, unit in (("cpus", "cpus"), ("gpus", "gpus"), ("memory", "memory_bytes")):
        yield GaugeMetricFamily(f"paceline_cluster_{unit}", "What the cluster has.", cluster[name])
        yield GaugeMetricFamily(f"paceline_reserved_{unit}", "What running runs hold.", cluster[f"used_{name}"])


def _runs() -> Iterator[Metric]:
    counts = dict(Run.objects.order_by().values_list("status").annotate(Count("pk")))
    runs = GaugeMetricFamily("paceline_runs", "Runs in each status.", labels=["status"])
    for status in Status:
        runs.add_metric([status.value], counts.get(status, 0))
    # Only running runs have series of their own, so the number of series stays small.
    steps = CounterMetricFamily("paceline_run_env_steps", "Env steps, or generated tokens.", labels=["run"])
    attempts = CounterMetricFamily("paceline_run_attempts", "Starts, with resumes and recoveries.", labels=["run"])
    score = GaugeMetricFamily("paceline_run_score", "The newest return or reward.", labels=["run"])
    for run in Run.objects.filter(status=Status.RUNNING).only("env_steps", "epoch", "last_score"):
        steps.add_metric([str(run.pk)], run.env_steps)
        attempts.add_metric([str(run.pk)], run.epoch)
        if run.last_score is not None:
            score.add_metric([str(run.pk)], run.last_score)
    yield from (runs, steps, attempts, score)


registry = CollectorRegistry()
registry.register(ServerCollector())
ProcessCollector(registry=registry)
request_seconds = Histogram(
    "paceline_http_request_seconds", "Time until an answer begins.", ["view", "method", "status"], registry=registry
)


def time_requests(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponseBase:
        began = time.perf_counter()
        response = get_response(request)
        # No label is the caller's own text, or anybody could make series without end.
        view = request.resolver_match.view_name.rpartition(".")[2] if request.resolver_match else "other"
        method = request.method if request.method in HTTPMethod.__members__ else "other"
        request_seconds.labels(view, method, response.status_code).observe(time.perf_counter() - began)
        return response

    return respond

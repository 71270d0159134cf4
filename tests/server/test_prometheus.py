import pytest
from prometheus_client.parser import text_string_to_metric_families

from paceline_server.experiments.models import Cluster, Run


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_metrics_tell_the_cluster_the_queue_and_each_running_run(api, run, queue_run):
    assert scrape(api)["paceline_up",] == 0
    Cluster.objects.create(cpus=8, gpus=1)
    waiting = queue_run(cpus=4)
    Run.objects.filter(pk=run.pk).update(env_steps=500, last_score=21.5)
    found = scrape(api)
    assert [found[f"paceline_{name}",] for name in ("up", "cluster_cpus", "reserved_cpus")] == [1, 8, 1]
    assert [found["paceline_runs", status] for status in ("running", "queued", "failed")] == [1, 1, 0]
    assert (found["paceline_run_env_steps_total", str(run.pk)], found["paceline_run_score", str(run.pk)]) == (500, 21.5)
    assert ("paceline_run_env_steps_total", str(waiting.pk)) not in found


def test_requests_are_counted_by_view_and_not_by_what_the_caller_wrote(api, run):
    key = ("paceline_http_request_seconds_count", "GET", "200", "run-detail")
    before = scrape(api).get(key, 0)
    api.get(f"/api/v1/runs/{run.pk}/")
    api.generic("INVENTED", "/invented")
    found = scrape(api)
    assert found[key] == before + 1
    assert "invented" not in str(found).lower()


@pytest.mark.parametrize("accepted", ["text/plain", "application/openmetrics-text; version=1.0.0"])
def test_both_of_prometheuss_formats_are_served_to_a_token_only(api, client, accepted):
    assert api.get("/metrics", headers={"Accept": accepted})["Content-Type"].startswith(accepted)
    assert client.get("/metrics", headers={"Accept": accepted}).status_code == 401

import random

import pytest

from paceline_server.experiments.listing import ORDERINGS
from paceline_server.experiments.models import Experiment, Run
from tests.server.replies import follow, refused, table


@pytest.fixture
def add(queue_run):
    def add_run(**fields):
        run = queue_run()
        run.edit(**{"algorithm": "dqn", "subject": "CartPole-v1"} | fields)
        return run

    return add_run


def ids(api, query):
    return [run["id"] for run in follow(api, f"/api/v1/runs/?{query}")]


def test_filters_narrow_the_list(api, add, make_user):
    one = add(name="Wide net", tags=["base", "paper"], status="failed")
    two = add(name="100%_narrow", tags=["base"], algorithm="ppo", notes="diverged")
    three = add(subject="Acrobot-v1", status="paused")
    Experiment.objects.filter(runs=three).update(owner=make_user("ada"))
    expected = {
        "": [three, two, one],
        "search=&status=&tag=": [three, two, one],
        "status=failed,paused": [three, one],
        "status=failed&status=paused": [three, one],
        "algorithm=PPO": [two],
        "tag=base": [two, one],
        "tag=base,paper": [one],
        "owner=ada": [three],
        f"experiment={two.experiment_id}": [two],
        f"ids={one.pk},{three.pk}": [three, one],
        "search=net+WIDE": [one],
        "search=acro": [three],
        "search=diverged+bas": [two],
        "search=%25": [two],
        f"search=%23{three.pk}": [three],
        f"search={10**30}": [],
        "tag=base&status=paused": [],
    }
    assert {query: ids(api, query) for query in expected} == {
        query: [run.pk for run in runs] for query, runs in expected.items()
    }


def test_every_ordering_pages_through_ties_with_nulls_last(api, add):
    rng = random.Random(0)
    choices = {"name": ["a", "B", "c", "A"], "status": ["failed", "queued"], "env_steps": [0, 5, 2**40]}
    choices |= dict.fromkeys(["last_score", "best_score"], (None, -1.5, 0.1 + 0.2, 0.0))
    runs = [add(**{field: rng.choice(values) for field, values in choices.items()}) for _ in range(14)]
    for ordering in ORDERINGS:
        field, descending = ordering.removeprefix("-"), ordering.startswith("-")
        values = {run.pk: run.name.lower() if field == "name" else getattr(run, field) for run in runs}
        known = sorted(((value, pk) for pk, value in values.items() if value is not None), reverse=descending)
        nulls = sorted((pk for pk, value in values.items() if value is None), reverse=descending)
        assert ids(api, f"ordering={ordering}&limit=3") == [pk for _, pk in known] + nulls, ordering


def test_new_and_deleted_runs_do_not_shift_the_next_page(api, add):
    runs = [add(best_score=score) for score in (5, 4, 3, 2)]
    page = api.get("/api/v1/runs/?ordering=-best_score&limit=2").json()
    add(best_score=9)
    runs[1].remove()
    assert [run["id"] for run in follow(api, page["next"])] == [runs[2].pk, runs[3].pk]
    assert refused(api.get(page["next"].replace("-best_score", "name"))) == ["cursor"]


def test_a_page_takes_as_few_queries_as_one_run(member, add, django_assert_max_num_queries):
    for _ in range(20):
        add(tags=["a", "b"])
    with django_assert_max_num_queries(8):
        assert len(member.get("/api/v1/runs/").json()["results"]) == 20


def test_tags_and_experiments_are_listed_with_their_counts(api, add):
    first, second, third = add(tags=["b", "a"]), add(tags=["b"]), add()
    Run.objects.filter(pk=third.pk).update(experiment=first.experiment)
    third.experiment.delete()
    assert follow(api, "/api/v1/tags/") == [{"name": "a", "runs": 1}, {"name": "b", "runs": 2}]
    listed = follow(api, "/api/v1/experiments/?limit=1")
    assert [(one["id"], one["run_count"]) for one in listed] == [(second.experiment_id, 1), (first.experiment_id, 2)]


def test_the_export_has_the_lists_runs_with_their_settings_and_metrics(api, add):
    low = add(best_score=-2.5, point={"network.hidden": [8, 8]}, notes='a "b",\nc é', tags=["x", "y"])
    high = add(best_score=1, metrics={"loss/q": 0.25, "dispatch/learner_0/rows": 1})
    add(status="failed")
    first, second = table(api, "/api/v1/runs/export.csv?status=queued&ordering=best_score")
    assert [first["id"], second["id"]] == [str(low.pk), str(high.pk)]
    assert (first["best_score"], first["notes"], first["tags"]) == ("-2.5", 'a "b",\nc é', "x,y")
    assert list(first.items())[-2:] == [("sweep.network.hidden", "[8, 8]"), ("loss/q", "")]
    assert second["loss/q"] == "0.25"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1"])
def test_a_spreadsheet_takes_no_text_for_a_formula(api, add, text):
    add(name=text, notes=text, tags=[text], point={"name": text}, metrics={text: -1})
    (row,) = table(api, "/api/v1/runs/export.csv")
    assert {row[column] for column in ("name", "notes", "tags", "sweep.name")} == {f"'{text}"}
    assert row[f"'{text}"] == "-1"

"""Schemathesis against every route of the schema, on the real application under uvicorn."""

import shutil

import pytest
import requests
import schemathesis
from drf_spectacular.generators import SchemaGenerator
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from paceline.spec.events import Result, Status
from paceline_server.accounts.models import Token
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import Experiment, Run
from tests.server.events import buffer_stats, reports, samples

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]

SCHEMA = schemathesis.openapi.from_dict(SchemaGenerator().get_schema(public=True))
OPERATIONS = [result.ok() for result in SCHEMA.get_all_operations()]


@pytest.fixture
def fuzzer(make_user):
    """A member who may not run code, so that no made-up spec can import or read anything."""
    return make_user("fuzzer")


@pytest.fixture
def own_run(fuzzer, run):
    Experiment.objects.update(owner=fuzzer)
    shutil.rmtree(run.folder, ignore_errors=True)
    metrics = {"episode/return_mean": 1, "loss/q": float("nan")}
    ingest(run, [*reports(1, 30, **metrics), samples(30), buffer_stats(30), Result(status=Status.SUCCEEDED)])
    return Run.objects.get()


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(operation, host, fuzzer, own_run):
    cases = st.one_of(*(operation.as_strategy(mode) for mode in schemathesis.GenerationMode))
    statuses = []

    @settings(max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(cases, st.integers(0, 3))
    def fuzz(case, draw):
        if draw < 3 and "id" in case.path_parameters:  # A made-up id finds nothing, and so tests little.
            case.path_parameters["id"] = own_run.experiment_id if "/experiments/" in case.path else own_run.pk
        headers = {"Authorization": f"Bearer {Token.issue(fuzzer)}"}
        response = case.call(f"http://{host}", session, headers, timeout=120)
        statuses.append(response.status_code)
        case.validate_response(
            response, checks=[not_a_server_error, status_code_conformance, response_schema_conformance]
        )

    with requests.Session() as session:
        session.trust_env = False
        fuzz()
    assert set(statuses) - {401, 403}

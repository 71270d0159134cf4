import json

import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile

from paceline.spec import parse_spec, read_document
from paceline_server.dashboard.catalog import examples
from paceline_server.dispatch_modes.models import DispatchMode, DispatchProfile
from paceline_server.experiments.models import Cluster, CodeFile, Experiment, Run

URL = "/api/v1/experiments/"
PPO = {"algorithm": "ppo", "env": "CartPole-v1"}
GRPO = {"algorithm": "grpo", "model": "some/model", "dataset": "sums.csv", "rewards": ["exact_match"]}


def post(client, spec, **code):
    if not code:
        return client.post(URL, spec, content_type="application/json")
    files = [SimpleUploadedFile(f"{name}.py", text.encode()) for name, text in code.items()]
    return client.post(URL, {"spec": json.dumps(spec), "code": files})


def post_dataset(client, spec, name="sums.csv", content=b"prompt,answer\n1+1,2\n"):
    return client.post(URL, {"spec": json.dumps(spec), "dataset": SimpleUploadedFile(name, content)})


def refusal(response, status=400):
    assert response.status_code == status
    assert not Experiment.objects.exists()
    return {problem["path"]: problem["message"] for problem in response.json()["problems"]}


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/yaml", "{params: {learning_rate: 3e-4}, stop: {env_steps: 1e6, iterations: 100_000}, "),
        ("application/json", '{"params": {"learning_rate": 3e-04}, "stop": {"env_steps": 1e6, "iterations": 1e5}, '),
    ],
)
def test_numbers_are_numbers_however_they_are_written(api, content_type, body):
    response = api.post(URL, body + json.dumps(PPO)[1:], content_type=content_type)
    assert response.status_code == 201
    spec = Run.objects.get(pk=response.json()["runs"][0]["id"]).spec
    assert spec["params"]["learning_rate"] == 0.0003
    assert (spec["stop"]["env_steps"], spec["stop"]["iterations"]) == (1_000_000, 100_000)


def test_each_seed_at_each_point_of_a_sweep_is_a_queued_run(api):
    runs = post(api, PPO | {"seeds": [4, 5], "sweep": {"num_envs": [1, 2]}}).json()["runs"]
    assert [run["status"] for run in runs] == ["queued"] * 4
    assert [(run.spec["num_envs"], run.spec["seed"]) for run in Run.objects.all()] == [(1, 4), (1, 5), (2, 4), (2, 5)]


def test_every_bad_field_is_named(api):
    problems = refusal(post(api, PPO | {"seed": -1, "params": {"lerning_rate": 1}}))
    assert problems.keys() == {"seed", "params.lerning_rate"}
    assert "learning_rate" in problems["params.lerning_rate"]


@pytest.mark.parametrize("body", [b"", b"[1]", b"a: [", b"\xff\xfe\x00", b"a: " + b"[" * 500, b"#" * 100_000])
def test_a_body_that_is_no_spec_is_refused(api, body):
    assert refusal(api.post(URL, body, content_type="application/yaml")).keys() == {""}


def test_one_unsuitable_env_in_a_sweep_queues_nothing(api):
    spec = {"algorithm": "dqn", "env": "CartPole-v1", "sweep": {"env": ["CartPole-v1", "Pendulum-v1"]}}
    assert "Pendulum-v1" in refusal(post(api, spec))["env"]


@pytest.mark.parametrize(
    ("asks", "problem"),
    [
        ({"device": "cuda"}, {"device": "the run needs 1 GPU, but the cluster has 0."}),
        ({"workers": {"rollout": 2}}, {"workers": "the run needs 1.25 CPUs, but the cluster has 1."}),
    ],
)
def test_a_run_that_can_never_fit_is_refused_with_both_figures(api, asks, problem):
    Cluster.objects.create(memory=10**11, cpus=1, gpus=0)
    assert refusal(post(api, PPO | {"threads": 1} | asks)) == problem


@pytest.mark.parametrize(
    ("cluster", "reserved"),
    [
        ({"gpus": 0}, [(0, 0), (0, 0)]),
        ({"gpus": 0.5}, [(0.5, 0.5), (0, 0)]),
        ({"gpus": 1}, [(0.5, 0.5), (1, 0)]),
        ({"gpus": 1, "remote_gpus": 1}, [(0, 0), (1, 0)]),
    ],
)
def test_auto_reserves_the_gpus_that_there_are_for_whoever_learns(api, cluster, reserved):
    Cluster.objects.create(memory=10**11, cpus=64, **cluster)
    wide = {"network": {"hidden": [2048, 2048]}, "workers": {"gpus_per_learner": 0.5}}
    post(api, PPO | wide | {"sweep": {"workers.learners": [1, 2]}})
    assert list(Run.objects.values_list("gpus", "own_gpus")) == reserved


def test_one_learner_cannot_use_another_nodes_gpu(api):
    Cluster.objects.create(memory=10**11, cpus=64, gpus=8, remote_gpus=8)
    assert refusal(post(api, PPO | {"device": "cuda"})) == {
        "device": "the run needs 1 GPU, but the server's own node has 0."
    }


def test_a_run_keeps_the_recipes_that_it_was_submitted_with(api):
    DispatchProfile.objects.get(is_default=True).bindings.update(mode=DispatchMode.objects.get(name="round-robin"))
    post(api, PPO | {"sweep": {"dispatch": ["default", "balanced", {"update": {"remainder": "pad"}}]}})
    DispatchProfile.objects.get(name="balanced").delete()
    DispatchMode.objects.update(split="contiguous", remainder="error")
    runs = [api.get(f"/api/v1/runs/{run.pk}/").json() for run in Run.objects.all()]
    assert [run["dispatch_profile"] for run in runs] == ["standard", "balanced", ""]
    recipes = [run["spec"]["dispatch"]["update"] for run in runs]
    assert [recipe["split"] for recipe in recipes] == ["round_robin", "balanced", "contiguous"]
    assert [recipe["remainder"] for recipe in recipes] == ["uneven", "uneven", "pad"]


@pytest.mark.parametrize("asks", [{"dispatch": "long-contxt"}, {"sweep": {"dispatch": ["padded", "long-contxt"]}}])
def test_an_unknown_profile_is_refused_with_the_nearest_name(api, asks):
    DispatchProfile.objects.create(name="long-context")
    assert refusal(post(api, PPO | asks)) == {"dispatch": "unknown profile 'long-contxt'. Did you mean long-context?"}


def test_a_buffer_larger_than_memory_is_refused_with_both_figures(api):
    spec = {"algorithm": "dqn", "env": "CartPole-v1", "buffer": {"size": 10**12}}
    assert refusal(post(api, spec))["buffer.size"].count(" GB") == 2


@pytest.mark.parametrize(
    "asks",
    [
        {"env": "telltale:Env-v0"},
        {"env": {"id": "CartPole-v1", "wrappers": ["telltale:Wrapper"]}},
        {"sweep": {"env": ["CartPole-v1", "telltale:Env-v0"]}},
    ],
)
def test_nothing_is_imported_for_an_account_that_may_not_run_code(member, asks, tmp_path, monkeypatch):
    (tmp_path / "telltale.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    [(path, message)] = refusal(post(member, PPO | asks), 403).items()
    assert path.startswith("env") and "permission" in message
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize("value", ["/srv/robot.xml", "robot.xml", "~", ["a", {"file": "a/b"}]])
def test_an_account_that_may_not_run_code_cannot_name_a_file(member, value):
    for asks in ({"env": {"id": "Ant-v5", "kwargs": {"xml_file": value}}}, {"sweep": {"env.kwargs.xml_file": [value]}}):
        assert "may name a file" in refusal(post(member, PPO | asks), 403)["env.kwargs.xml_file"]


def test_any_account_may_pass_plain_words_and_numbers_to_an_env(member):
    env = {"id": "FrozenLake-v1", "kwargs": {"desc": ["SF", "HG"], "success_rate": 0.5}}
    assert post(member, PPO | {"env": env}).status_code == 201


def test_the_permission_lets_a_member_upload_code(member):
    spec = PPO | {"code": ["mine.py"]}
    assert refusal(post(member, spec, mine="print('noise')"), 403).keys() == {"code"}
    User.objects.get().user_permissions.add(Permission.objects.get(codename="run_code"))
    assert post(member, spec, mine="print('noise')").status_code == 201
    assert bytes(CodeFile.objects.get(name="mine.py").content) == b"print('noise')"


@pytest.mark.parametrize("asks", [{"code": [__file__]}, {"sweep": {"code": [["../manage.py"]]}}])
def test_code_is_never_a_path_on_the_server(api, asks):
    assert "was not uploaded" in refusal(post(api, PPO | asks))["code"]


def test_code_keeps_the_small_limit(api):
    assert "4 MiB" in refusal(post(api, PPO | {"code": ["big.py"]}, big="#" * 5 * 2**20))["code"]


@pytest.mark.parametrize(
    ("asks", "field"),
    [
        ({"dataset": "/srv/sums.csv"}, "dataset.path"),
        ({"sweep": {"dataset": ["sums.csv", "../1/sums.csv"]}}, "dataset.path"),
        ({"dataset": {"path": "sums.csv", "held_out": "b.csv"}, "evaluation": {"every_steps": 1}}, "dataset.held_out"),
    ],
)
def test_a_dataset_is_never_a_path_on_the_server(api, asks, field):
    assert "was not uploaded" in refusal(post_dataset(api, GRPO | asks))[field]


def test_code_cannot_be_uploaded_as_a_dataset(member):
    assert "ends in .jsonl" in refusal(post_dataset(member, GRPO | {"dataset": "a.py"}, "a.py"))["dataset"]


def test_any_account_may_upload_a_dataset_and_hears_of_its_bad_row(member):
    response = post_dataset(member, GRPO, content=b"prompt,answer\n1+1,2\n,3\n")
    assert "sums.csv: line 3 needs a prompt" in refusal(response)["dataset"]


@pytest.mark.parametrize("model", ["/srv/model", "../runs", "a/..", ".", "~", "a/b/c", "sums.csv", "beside-the-logs"])
def test_an_account_that_may_not_run_code_cannot_name_a_models_folder(member, model, settings):
    (settings.DATA_FOLDER.logs / "beside-the-logs").mkdir(exist_ok=True)
    for asks in ({"model": model}, {"sweep": {"model": [model]}}):
        assert "not a Hugging Face id" in refusal(post_dataset(member, GRPO | asks), 403)["model"]


def test_a_reward_of_ones_own_needs_the_permission(member):
    assert "permission" in refusal(post_dataset(member, GRPO | {"rewards": ["mine:score"]}), 403)["rewards.0"]


def test_code_that_hangs_is_refused(api, settings):
    settings.SPEC_CHECK_SECONDS = 0.5
    response = post(api, PPO | {"code": ["slow.py"]}, slow="import time; time.sleep(600)")
    assert refusal(response) == {"env": "took more than 0.5 s to build."}


def test_code_that_ends_its_process_is_refused(api):
    response = post(api, PPO | {"code": ["fatal.py"]}, fatal="import os; os.write(2, b'no licence'); os._exit(7)")
    assert refusal(response) == {"env": "building it ended the process with status 7.\nno licence"}


def test_the_examples_are_valid_specs():
    specs = [parse_spec(read_document(example.text)) for example in examples()]
    assert [spec.algorithm for spec in specs] == ["dqn", "ppo", "ppo", "grpo"]

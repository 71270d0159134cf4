import pytest

from paceline.spec import read_document

TEXT = "Acrobot-v1: {n_timesteps: 500, n_steps: 8, target_kl: 0.1}"


def post(client, **body):
    return client.post("/api/v1/import/", body, content_type="application/json")


def test_a_pasted_config_comes_back_as_a_spec_with_its_account(viewer):
    reply = post(viewer, text=TEXT, filename="ppo.yml", env="", drop_unsupported=True).json()
    assert read_document(reply["yaml"]) == reply["spec"]
    assert reply["account"][2] == {"key": "n_steps", "fate": "mapped", "note": "params.rollout_length: 8"}
    assert reply["account"][3]["fate"] == "unsupported"


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ({"text": TEXT, "algorithm": "ppo"}, "target_kl"),
        ({"text": TEXT}, "--algorithm"),
        ({"text": ""}, ""),
        ({}, "text"),
    ],
)
def test_what_is_refused_is_named(api, body, path):
    reply = post(api, **body)
    assert (reply.status_code, reply.json()["problems"][0]["path"]) == (400, path)


def test_a_key_that_is_not_text_is_answered_all_the_same(api):
    reply = post(api, text='A-v0: {n_timesteps: 1, "\\ud800": 1}', algorithm="ppo", drop_unsupported=True)
    assert reply.status_code in (200, 400)

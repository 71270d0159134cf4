import json
from pathlib import Path

import numpy as np
import pytest

from paceline.client.parcel import Parcel
from paceline.spec import SpecError


@pytest.fixture
def project(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return write


def test_code_is_found_beside_the_spec_with_the_neighbours_that_it_imports(project):
    files = {"envs/maze.py": "import numpy, walls", "envs/walls.py": "from maze import *", "envs/unused.py": ""}
    folder = project(files | {"specs/a.yaml": "algorithm: ppo\ncode: ../envs/maze.py\nparams: {gamma: 9e-1}"})
    parcel = Parcel(folder / "specs/a.yaml", {"seed": np.int64(3)})
    assert json.loads(parcel.text()) == {"algorithm": "ppo", "code": "maze.py", "params": {"gamma": 0.9}, "seed": 3}
    assert parcel.code == {"maze.py": folder / "envs/maze.py", "walls.py": folder / "envs/walls.py"}


def test_datasets_get_plain_and_distinct_names_also_in_a_sweep(project, monkeypatch):
    monkeypatch.chdir(folder := project({"train/données.jsonl": "", "test/données.jsonl": "", "b.csv": "", "lm/a": ""}))
    dataset = {"path": Path("train/données.jsonl"), "held_out": "test/données.jsonl", "prompt_column": "question"}
    parcel = Parcel({"model": "lm", "dataset": dataset, "sweep": {"dataset.path": ["b.csv"], "model": ["org/name"]}})
    assert parcel.document == {
        "model": str(folder / "lm"),
        "dataset": {"path": "donn_es.jsonl", "held_out": "_donn_es.jsonl", "prompt_column": "question"},
        "sweep": {"dataset.path": ["b.csv"], "model": ["org/name"]},
    }
    assert [path.parent.name for path in parcel.datasets.values()] == ["train", "test", folder.name]


@pytest.mark.parametrize(
    ("code", "message"), [(["gone.py"], "code: there is no file"), (["a/env.py", "b/env.py"], "have one name")]
)
def test_files_that_cannot_be_sent_are_named(code, message, project, monkeypatch):
    monkeypatch.chdir(project({"a/env.py": "", "b/env.py": ""}))
    with pytest.raises(SpecError, match=message):
        Parcel({"code": code})

import sys

import pytest

import paceline
from paceline.envs.user_code import import_code, read_code
from paceline.spec.events import Report

ENV = """
import gymnasium, pay
from tests.tiny_envs import Constant

class Mine(Constant):
    def step(self, action):
        return self.position, pay.REWARD, True, False, {}

gymnasium.register("Paying-v0", Mine)
"""
pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")


def project(folder, reward):
    folder.mkdir()
    (folder / "pay.py").write_text(f"REWARD = {reward}")
    (folder / "paying.py").write_text(ENV)
    return {"algorithm": "a2c", "env": "Paying-v0", "code": [folder / "paying.py"], "stop": {"iterations": 2}}


def test_projects_with_the_same_names_do_not_mix_in_one_process(tmp_path):
    a, b = project(tmp_path / "a", 1), project(tmp_path / "b", 100)
    results = [paceline.train(spec, tmp_path / str(i)) for i, spec in enumerate([a, b, a])]
    assert [result.metrics["episode/return_mean"] for result in results] == [1, 100, 1]


def test_editing_a_file_does_not_reach_a_run_that_is_under_way(tmp_path):
    spec = project(tmp_path / "a", 1) | {"evaluation": {"every_steps": 200, "episodes": 1}}

    def edit(event):
        if isinstance(event, Report):
            spec["code"][0].write_text("def half_typed(")

    assert paceline.train(spec, tmp_path / "run", on_event=edit).metrics["eval/return_mean"] == 1


def test_a_file_that_another_has_imported_runs_once(tmp_path):
    (tmp_path / "top.py").write_text("import bottom")
    (tmp_path / "bottom.py").write_text("class Thing: pass")
    import_code(read_code([tmp_path / "top.py", tmp_path / "bottom.py"]))
    assert sys.modules["top"].bottom is sys.modules["bottom"]


def test_files_need_not_exist_on_this_machine_and_shadow_no_library(tmp_path):
    import_code({tmp_path / "gone/first.py": b"from second import X", tmp_path / "gone/second.py": b"X = 4"})
    assert sys.modules["first"].X == 4
    import_code({tmp_path / "json.py": b"X = 5"})
    assert hasattr(sys.modules["json"], "dumps")
    with pytest.raises(ImportError, match="another module is already called json"):
        import_code({tmp_path / "json.py": b"ENTRY = 'json:Mine'"})

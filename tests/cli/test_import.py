from typer.testing import CliRunner

from paceline.cli import app
from paceline.spec import read_document

ENTRY = "Pendulum-v0: {n_timesteps: 500, verbose: 1, target_kl: 0.1}"


def test_the_spec_goes_to_standard_output_and_the_account_to_standard_error(tmp_path):
    (file := tmp_path / "ppo.yml").write_text(ENTRY)
    result = CliRunner().invoke(app, ["import", str(file), "--drop-unsupported"])
    assert (result.exit_code, read_document(result.stdout)["env"]) == (0, "Pendulum-v1")
    assert [line.split()[:2] for line in result.stderr.splitlines()[1:]] == [
        ["env", "mapped"],
        ["n_timesteps", "mapped"],
        ["verbose", "no"],
        ["target_kl", "unsupported"],
    ]


def test_a_refused_file_prints_no_spec(tmp_path):
    (file := tmp_path / "mine.yml").write_text(ENTRY)
    result = CliRunner().invoke(app, ["import", str(file), "--algorithm", "PPO"])
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("target_kl: unsupported")
    assert CliRunner().invoke(app, ["import", str(tmp_path / "absent.yml")]).exit_code == 2

from itertools import pairwise

import av
import gymnasium
import numpy as np
import pytest

import paceline
from paceline.policy.video import CannotRender, record_episode
from paceline.spec import Report
from paceline.storage.snapshots import SnapshotKeeper, kept_policies
from tests.tiny_envs import Count, env


class Brightening(Count):
    """Draws its position as a shade of grey, in a picture with odd sides."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}

    def __init__(self, render_mode=None, broken=False):
        super().__init__(length=4)
        self.render_mode, self.broken = render_mode, broken

    def render(self):
        if self.broken:
            raise OSError("no display")
        return np.full((33, 47, 3), 50 * self.position[0], np.uint8)


gymnasium.register("Brightening-v0", Brightening)


def policy_in(settings, out):
    paceline.train({"algorithm": "a2c", "env": settings, "compile": False, "stop": {"iterations": 1}}, out)
    return paceline.load_policy(out)


def shades(path):
    with av.open(str(path)) as video:
        stream = video.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 5)
        return [frame.to_ndarray(format="rgb24").mean() for frame in video.decode(stream)]


def test_a_video_has_a_frame_for_each_observation_up_to_the_limit(tmp_path):
    policy = policy_in("Brightening-v0", tmp_path / "run")
    assert record_episode(policy, tmp_path / "whole.mp4", seed=0) == (4, 4)
    assert shades(tmp_path / "whole.mp4") == pytest.approx([0, 50, 100, 150, 200], abs=4)
    assert record_episode(policy, tmp_path / "cut.mp4", seed=0, max_frames=2) == (4, 4)
    assert len(shades(tmp_path / "cut.mp4")) == 2


@pytest.mark.parametrize(
    ("settings", "reason"),
    [(env("Count"), "no render mode rgb_array"), ({"id": "Brightening-v0", "kwargs": {"broken": True}}, "no display")],
)
def test_an_env_that_cannot_draw_gives_a_reason_and_no_file(tmp_path, settings, reason):
    with pytest.raises(CannotRender, match=reason):
        record_episode(policy_in(settings, tmp_path / "run"), tmp_path / "video.mp4", seed=0)
    assert not (tmp_path / "video.mp4").exists()


def offer(keeper, seqs, seconds_apart=1000):
    for seq in seqs:
        report = Report(seq=seq, iteration=seq, env_steps=10 * seq, updates=0, seconds=seconds_apart * seq, metrics={})
        keeper.offer(report, lambda: lambda folder: (folder / "policy").touch(), last=seq == seqs[-1])


@pytest.mark.parametrize("reports", [7, 100, 819, 3000])
def test_few_snapshots_are_kept_and_they_span_the_run(tmp_path, reports):
    offer(SnapshotKeeper(tmp_path, 0), range(1, reports + 1))
    seqs = [kept.seq for kept in kept_policies(tmp_path)]
    assert 5 <= len(seqs) <= 9 and (seqs[0], seqs[-1]) == (1, reports)
    assert max(later - earlier for earlier, later in pairwise(seqs)) <= reports / 4 + 1


def test_snapshots_are_skipped_rather_than_slow_a_quick_run(tmp_path):
    offer(SnapshotKeeper(tmp_path, 0), range(1, 101), seconds_apart=1e-6)
    assert [kept.seq for kept in kept_policies(tmp_path)] == [1, 100]


def test_a_rewound_run_drops_later_snapshots_and_never_reuses_their_names(tmp_path):
    offer(SnapshotKeeper(tmp_path, 0), range(1, 7))
    before = kept_policies(tmp_path)
    keeper = SnapshotKeeper(tmp_path, 3)
    assert kept_policies(tmp_path) == [kept for kept in before if kept.seq <= 3]
    offer(keeper, range(4, 7))
    assert (after := kept_policies(tmp_path)[-1]).seq == 6 and after.folder != before[-1].folder


def test_a_runs_last_snapshot_is_its_final_policy(tmp_path):
    final = policy_in("CartPole-v1", tmp_path)
    kept = paceline.load_policy(kept_policies(tmp_path)[-1].folder)
    assert all(np.array_equal(kept.weights[name], array) for name, array in final.weights.items())

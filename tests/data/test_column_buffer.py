import numpy as np
import pytest
import torch

from paceline.data import ColumnBuffer, SampleBatch
from paceline.data.middleware import staleness_check, use_time_check


def steps(count, **changes):
    columns = {"obs": np.ones((count, 3), np.float32), "actions": np.arange(count, dtype=np.uint8)} | changes
    return {key: value for key, value in columns.items() if value is not None}


@pytest.mark.parametrize(
    ("batch", "meta", "message"),
    [
        (steps(2, obs=np.ones((2, 4))), None, r"'obs' holds rows of shape \(3,\), not \(4,\)"),
        (steps(2, obs=np.ones((2, 1), np.float32)), None, r"shape \(3,\), not \(1,\)"),
        (steps(2, actions=np.zeros(1, np.uint8)), None, "'actions' has 1 rows, but the first has 2"),
        (steps(2, actions=[0.5, 1]), None, "'actions' holds uint8"),
        (steps(2, actions=[1, 256]), None, "'actions' holds uint8"),
        (steps(2, actions=["up", "down"]), None, "'actions' holds uint8"),
        (steps(2, actions=None), None, "missing columns: actions"),
        (steps(2, extra=[1, 2]), None, "unknown columns: extra"),
        (steps(2, obs=1.0), None, "use push"),
        (SampleBatch(steps(2)).compress(bulk=True), None, "'obs' is compressed"),
        (steps(2), {"score": [1, 2, 3]}, "meta 'score' has 3 values for 2 rows"),
    ],
)
def test_a_bad_batch_names_its_cause_and_changes_nothing(batch, meta, message):
    buffer = ColumnBuffer(2)
    buffer.extend(steps(2, obs=np.zeros((2, 3), np.float32)))
    with pytest.raises(ValueError, match=message):
        buffer.extend(batch, meta)
    assert [(row.data["obs"].sum(), row.data["actions"]) for row in buffer] == [(0, 0), (0, 1)]
    assert buffer.stats()["pushed"] == 2


@pytest.mark.parametrize("change", [{"obs": 1.0}, {"obs": np.ones(1, np.float32)}, {"actions": 0.5}, {"actions": -1}])
def test_a_pushed_row_is_never_broadcast_or_truncated(change):
    buffer = ColumnBuffer(3)
    buffer.extend(steps(1))
    with pytest.raises(ValueError, match=next(iter(change))):
        buffer.push({"obs": np.ones(3), "actions": 1} | change)
    assert buffer.count() == 1


def test_a_refused_first_batch_fixes_no_columns():
    buffer = ColumnBuffer(2).use(staleness_check(max_staleness=1))
    with pytest.raises(ValueError, match="train_iter_data_collected"):
        buffer.extend(steps(1))
    buffer.extend({"other": [5]}, {"train_iter_data_collected": 0})
    assert buffer.get(0).data == {"other": 5}


def test_later_rows_take_the_types_of_the_first_in_any_key_order():
    buffer = ColumnBuffer(3)
    buffer.extend(steps(1))
    buffer.push({"actions": 9, "obs": [1, 2, 3]})
    data = buffer.sample(1, sample_range=slice(1, None)).data
    assert (data["obs"].dtype, data["actions"].dtype) == (np.float32, np.uint8)
    assert (data["obs"].tolist(), data["actions"].tolist()) == ([[1, 2, 3]], [9])


def test_nested_and_text_columns_survive_saving(tmp_path):
    buffer, restored = ColumnBuffer(1000), ColumnBuffer(1000)
    buffer.extend({"obs": {"pair": (np.array([1, 2]), np.eye(2))}, "text": ["a", "b"]}, {"prompt": ["p", "q"]})
    buffer.save_data(tmp_path / "buffer")
    assert (tmp_path / "buffer").stat().st_size < 4000
    restored.load_data(tmp_path / "buffer")
    index = restored.push({"text": "a longer one", "obs": {"pair": (3, [5, 6])}}, {"prompt": "r"})
    drawn = restored.sample(indices=[restored.get(1).index, index])
    assert [leaf.tolist() for leaf in drawn.data["obs"]["pair"]] == [[2, 3], [[0, 1], [5, 6]]]
    assert (drawn.data["text"].tolist(), drawn.meta["prompt"].tolist()) == (["b", "a longer one"], ["q", "r"])


def test_a_batch_larger_than_the_buffer_leaves_its_newest_rows():
    buffer = ColumnBuffer(3)
    buffer.extend({"x": np.arange(8)}, {"y": np.arange(8) * 10})
    assert [(row.data["x"], row.meta["y"]) for row in buffer] == [(5, 50), (6, 60), (7, 70)]


def test_a_sample_is_a_copy():
    buffer = ColumnBuffer(1)
    buffer.extend(steps(1))
    buffer.sample(1).data["obs"][:] = 7
    assert buffer.get(0).data["obs"].tolist() == [1, 1, 1]


def test_columns_come_back_as_they_came(device):
    buffer = ColumnBuffer(2)
    values = torch.tensor([1.5, 2.5], device=device, requires_grad=True)
    buffer.extend({"tensor": values.bfloat16(), "array": np.arange(2)})
    index = buffer.push({"tensor": 3.5, "array": torch.tensor(9)})
    data = buffer.sample(indices=[buffer.get(0).index, index]).data
    torch.testing.assert_close(data["tensor"], torch.tensor([2.5, 3.5], dtype=torch.bfloat16, device=device))
    assert not data["tensor"].requires_grad
    assert (type(data["array"]), data["array"].tolist()) == (np.ndarray, [1, 9])


def test_a_buffer_on_a_device_draws_the_same_rows_as_tensors(device, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (4, 2, 16, 16), np.uint8)
    plain, placed, restored = ColumnBuffer(6, 0), ColumnBuffer(6, 0, device), ColumnBuffer(6, 1, device)
    for buffer in plain, placed, plain, placed:
        buffer.extend(steps(4, image=images, done=np.arange(4) == 3))
    placed.save_data(tmp_path / "buffer")
    restored.load_data(tmp_path / "buffer")
    expected = dict(plain.sample(5).data.to_device(device))
    torch.testing.assert_close(dict(placed.sample(5).data), expected)
    torch.testing.assert_close(dict(restored.sample(5).data), expected)


def test_an_unknown_device_is_refused_at_once():
    with pytest.raises(ValueError, match="device 'abacus'"):
        ColumnBuffer(1, device="abacus")


def test_rows_may_be_whole_trajectories():
    buffer = ColumnBuffer(4).use(staleness_check(max_staleness=1)).use(use_time_check(max_use=1))
    batch = SampleBatch(obs=np.zeros((3, 20, 4)), state_in_0=np.arange(3.0)[:, None])
    buffer.extend(batch, {"train_iter_data_collected": [0, 2, 1]})
    drawn = buffer.sample(2, train_iter_sample_data=2)
    assert drawn.data["obs"].shape == (2, 20, 4)
    assert sorted(zip(drawn.data["state_in_0"].ravel(), drawn.meta["staleness"], strict=True)) == [(1, 0), (2, 1)]
    assert buffer.count() == 0

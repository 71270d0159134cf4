import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from paceline.data import SampleBatch, is_compressed


def lists(batch, key="x"):
    return batch[key].tolist()


@pytest.fixture(params=[np.asarray, torch.as_tensor], ids=["numpy", "torch"])
def sequences(request):
    """Rows x = 1, 2, ... in sequences of these lengths. A sequence's state is its first x."""

    def make(*lengths):
        x = np.arange(1, sum(lengths) + 1)
        columns = {"x": x, "seq_lens": np.array(lengths), "state_in_0": x[np.cumsum(lengths) - lengths]}
        batch = SampleBatch({key: request.param(value) for key, value in columns.items()})
        batch["deep"] = {"pair": (request.param(np.stack([x, -x], 1)), True)}
        return batch

    return make


def test_a_batch_keeps_its_arrays_and_is_ragged_until_validated():
    x = np.arange(3)
    batch = SampleBatch(x=x, nested={"y": [1, 2]})
    assert batch["x"] is x
    with pytest.raises(ValueError, match="'nested/y' has 2 rows, but needs 3"):
        batch.validate()


def test_validate_checks_states_against_sequences(sequences):
    batch = sequences(2, 1).validate()
    batch["state_in_1"] = [1, 2, 3]
    with pytest.raises(ValueError, match="'state_in_1' has 3 rows, but needs 2"):
        batch.validate()
    with pytest.raises(ValueError, match="positive integers"):
        SampleBatch(x=[1], seq_lens=[2, -1]).validate()


def test_only_reading_a_column_counts_as_access():
    batch = SampleBatch(x=[1], y=[2], z=[3], unread=[4])
    list(batch.keys()), list(batch.values()), list(batch.items()), len(batch), batch[:1], batch.concat(batch)
    batch["x"], batch.get("y"), batch.get("absent"), batch.columns(["z"])
    assert batch.accessed_keys == {"x", "y", "z"}


def test_slices_are_views_and_may_be_empty_or_strided():
    batch = SampleBatch(x=np.arange(5), flag=True)
    assert (len(batch[:0]), lists(batch[::2]), lists(batch.slice(-2, None))) == (0, [0, 2, 4], [3, 4])
    assert np.shares_memory(batch[1:3]["x"], batch["x"])
    assert batch[1:]["flag"] is True


def test_both_ends_of_a_slice_snap_down_to_a_sequence(sequences):
    batch = sequences(2, 3, 1, 2)
    part = batch[3:7]
    assert (lists(part), lists(part, "seq_lens"), lists(part, "state_in_0")) == ([3, 4, 5, 6], [3, 1], [3, 6])
    assert len(batch[:0]) == len(batch[6:2]) == len(batch[:0][:]) == 0
    with pytest.raises(ValueError, match="step would cut sequences"):
        batch[::2]


def test_a_padded_batch_is_sliced_by_stored_rows_and_counted_by_timesteps(sequences):
    batch = sequences(*[16] * 6, 2, 2, 14, 14).right_zero_pad(16)
    tail = batch[128:].validate()
    assert (len(batch), len(tail["x"]), lists(tail, "seq_lens"), len(tail)) == (128, 32, [14, 14], 28)


def test_padding_can_be_redone_but_never_cuts(sequences):
    batch = sequences(1, 2).right_zero_pad(4).right_zero_pad(2)
    with pytest.raises(ValueError, match="the longest sequence has 2"):
        batch.right_zero_pad(1)
    assert batch["deep"]["pair"][0].tolist() == [[1, -1], [0, 0], [2, -2], [3, -3]]
    assert (lists(batch, "state_in_0"), batch.max_seq_len) == ([1, 2], 2)


def test_rows_skip_padding_and_carry_the_state_of_their_sequence(sequences):
    for batch in sequences(2, 1), sequences(2, 1).right_zero_pad(3):
        rows = [(row["x"], row["state_in_0"], *row["seq_lens"], row["deep"]["pair"][1]) for row in batch.rows()]
        assert rows == [(1, 1, 1, True), (2, 1, 1, True), (3, 3, 1, True)]


@pytest.mark.parametrize("rng", [None, np.random.default_rng(0)])
def test_minibatches_use_every_row_once(rng):
    parts = list(SampleBatch(x=np.arange(10), y={"z": -torch.arange(10)}).minibatches(4, rng))
    joined = SampleBatch.concat_samples(parts)
    assert [len(part) for part in parts] == [4, 4, 2]
    assert sorted(lists(joined)) == list(range(10))
    assert lists(joined) == (-joined["y"]["z"]).tolist()
    assert (lists(joined) == list(range(10))) == (rng is None)


@pytest.mark.parametrize("width", [0, 7])
@pytest.mark.parametrize("size", [1, 5, 14, 99])
def test_minibatches_keep_sequences_whole(sequences, size, width):
    batch = sequences(3, 1, 7, 2, 2, 4)
    batch = batch.right_zero_pad(width) if width else batch
    found = []
    for part in batch.minibatches(size, np.random.default_rng(size)):
        assert len(part.validate()["x"]) <= size or len(part["seq_lens"]) == 1
        starts = zip(lists(part, "state_in_0"), lists(part, "seq_lens"), strict=True)
        assert [x for x in lists(part) if x] == [first + at for first, length in starts for at in range(length)]
        found += filter(None, lists(part))
    assert sorted(found) == list(range(1, 20))


def test_shuffle_moves_whole_sequences_and_leaves_views_alone(sequences):
    batch = sequences(2, 2, 2, 2, 2)
    view = batch[:]
    assert lists(batch.shuffle(1))[::2] == lists(batch, "state_in_0") != [1, 3, 5, 7, 9]
    assert lists(view) == list(range(1, 11))


def test_take_gathers_rows_but_never_part_of_a_sequence(sequences):
    plain = SampleBatch(x=[5, 6, 7])
    assert [lists(plain.take(rows)) for rows in ([2, 0, 2], [], [True, False, True])] == [[7, 5, 7], [], [5, 7]]
    assert lists(sequences(2, 1).take([2, 0, 1]), "state_in_0") == [3, 1]
    with pytest.raises(ValueError, match="cut a sequence"):
        sequences(2, 1).take([1, 2])


def test_timeslices_by_size_or_by_number():
    batch = SampleBatch(x=np.arange(7))
    assert [lists(part) for part in batch.timeslices(3)] == [[0, 1, 2], [3, 4, 5], [6]]
    assert [len(part) for part in batch.timeslices(num_slices=3)] == [2, 2, 3]


@pytest.mark.parametrize(
    "marks", [{"eps_id": [7, 7, 3, 7]}, {"terminateds": [0, 1, 0, 0], "truncateds": [False, False, True, True]}]
)
def test_episodes_split_at_a_new_id_or_after_an_end(marks):
    batch = SampleBatch(x=[1, 2, 3, 4], **marks)
    assert [lists(episode) for episode in batch.split_by_episode()] == [[1, 2], [3], [4]]
    assert batch[:0].split_by_episode() == []


def test_episodes_split_between_sequences_only(sequences):
    batch = sequences(1, 2, 1)
    batch["eps_id"] = [4, 4, 4, 5]
    assert [lists(episode) for episode in batch.right_zero_pad(2).split_by_episode()] == [[1, 0, 2, 3], [4, 0]]
    with pytest.raises(ValueError, match="inside a sequence"):
        batch.split_by_episode("x")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"x": [2]}, "only some of the batches have flag"),
        ({"x": [2], "flag": True, "y": [1]}, "only some of the batches have y"),
        ({"x": [[2]], "flag": True}, "column 'x'"),
        ({"x": [2], "flag": False}, "column 'flag': it is a constant"),
    ],
)
def test_concat_names_the_column_that_differs(other, message):
    with pytest.raises(ValueError, match=message):
        SampleBatch(x=[1], flag=True).concat(SampleBatch(other))


def test_concat_skips_empty_batches_and_keeps_padding(sequences):
    joined = SampleBatch.concat_samples([SampleBatch(), sequences(1).right_zero_pad(2), sequences(2).right_zero_pad(2)])
    assert (lists(joined), lists(joined[2:])) == ([1, 0, 1, 2], [1, 2])
    with pytest.raises(ValueError, match="padded to different lengths"):
        joined.concat(sequences(2))


@pytest.mark.parametrize("bulk", [False, True])
@pytest.mark.parametrize("column", [np.ones((4, 500))[:, ::2], torch.ones(4, 500).bfloat16()], ids=["numpy", "torch"])
def test_compression_restores_the_column(column, bulk):
    batch = SampleBatch(obs=column, new_obs=[1, 2, 3, 4]).compress(bulk)
    assert (is_compressed(batch["obs"]), len(batch)) == (True, 4)
    assert batch.size_bytes() < 400
    batch = pickle.loads(pickle.dumps(batch.compress(bulk))).decompress_if_needed()
    batch["obs"][0] *= 1
    assert type(batch["obs"]) is type(column)
    torch.testing.assert_close(batch["obs"], column)
    assert lists(batch, "new_obs") == [1, 2, 3, 4]


def test_only_a_column_compressed_by_row_can_be_sliced():
    assert lists(SampleBatch(obs=[1, 2, 3]).compress()[1:].decompress_if_needed(), "obs") == [2, 3]
    with pytest.raises(ValueError, match="decompress_if_needed"):
        SampleBatch(obs=[1, 2, 3]).compress(bulk=True)[1:]


@pytest.mark.parametrize("value", ["text", b"bytes", np.array(["text"], object), np.zeros(0), None])
def test_ordinary_values_are_not_compressed(value):
    assert not is_compressed(value)


def test_to_device_moves_numbers_only(device):
    frozen = np.arange(3)
    frozen.flags.writeable = False
    batch = SampleBatch(x=frozen, y={"z": np.arange(3)[::-1]}, text=["a", "b", "c"]).to_device(device)
    assert batch["x"].device.type == batch["y"]["z"].device.type == device
    assert lists(batch.take([2]).to_numpy()["y"], "z") == [0]
    assert lists(batch, "text") == ["a", "b", "c"]


def test_pickling_passes_columns_outside_the_stream(sequences):
    batch, buffers = sequences(5000, 4000).right_zero_pad(5000), []
    stream = pickle.dumps(batch, protocol=5, buffer_callback=buffers.append)
    received = pickle.loads(stream, buffers=buffers)
    assert len(stream) < 1000
    assert np.shares_memory(np.asarray(received["x"]), np.asarray(batch["x"]))
    assert (type(received["x"]), received.padded_to, len(received)) == (type(batch["x"]), 5000, 9000)


def test_a_pickled_slice_of_a_tensor_leaves_the_rest_behind():
    assert len(pickle.dumps(SampleBatch(x=torch.zeros(100_000))[:2])) < 1000


def test_a_copy_shares_arrays_only_if_shallow(sequences):
    batch = sequences(2)
    batch.copy()["deep"]["pair"][0][0] = 8
    batch.copy(shallow=True)["x"][0] = 9
    assert (batch["deep"]["pair"][0][0, 0], batch["x"][0]) == (1, 9)


@pytest.mark.slow
def test_ray_hands_out_the_columns_in_its_shared_memory():
    program = """
import numpy as np, ray
from paceline.data import SampleBatch
from paceline.dispatch.cluster import ensure_ray
ensure_ray()
stored = ray.put(SampleBatch(obs={"x": np.ones(1_000_000)}))
first, second = ray.get(stored), ray.get(stored)
print(type(first).__name__, np.shares_memory(first["obs"]["x"], second["obs"]["x"]))
"""
    assert "SampleBatch True" in subprocess.check_output([sys.executable, "-c", program], text=True)

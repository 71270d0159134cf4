import numpy as np
import pytest

from paceline.data import ColumnBuffer, frames

FRAME = 32 * 32
VIDEOS = np.random.default_rng(0).integers(0, 256, (3, 120, 32, 32), np.uint8)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(frames, "_CHUNK_BYTES", 10 * FRAME)


def play(buffer, times):
    """Push a row for each of three envs at each time, with a stack of 4 and a next observation 3 steps ahead."""
    for t in times:
        stacks = {"obs": VIDEOS[:, t : t + 4], "new_obs": VIDEOS[:, t + 3 : t + 7]}
        buffer.extend(stacks | {"env": np.arange(3), "t": np.full(3, t)})


def assert_intact(buffer):
    for row in buffer.sample(buffer.count()).data.rows():
        video = VIDEOS[row["env"], row["t"] :]
        assert np.array_equal(row["obs"], video[:4])
        assert np.array_equal(row["new_obs"], video[3:7])


def test_each_frame_is_stored_once_and_freed_with_its_last_row():
    buffer = ColumnBuffer(90)
    play(buffer, range(110))
    assert_intact(buffer)
    distinct = 3 * (30 + 6)
    assert distinct * FRAME <= buffer.stats()["bytes"] < (distinct + 10) * FRAME


def test_cleared_and_deleted_rows_give_their_frames_back():
    buffer = ColumnBuffer(90)
    play(buffer, range(30))
    before = buffer.stats()["bytes"]
    buffer.clear()
    play(buffer, range(40, 70))
    buffer.delete([row.index for row in buffer])
    play(buffer, range(80, 110))
    assert_intact(buffer)
    assert buffer.stats()["bytes"] < before + 3 * FRAME


def test_a_restored_buffer_keeps_sharing_frames(tmp_path):
    buffer, restored = ColumnBuffer(90), ColumnBuffer(90)
    play(buffer, range(50))
    buffer.delete([buffer.get(at).index for at in range(9)])
    buffer.save_data(tmp_path / "buffer")
    assert (tmp_path / "buffer").stat().st_size < 125 * FRAME
    restored.load_data(tmp_path / "buffer")
    assert_intact(restored)
    for each in buffer, restored:
        play(each, range(50, 100))
    assert_intact(restored)
    assert restored.stats()["bytes"] == buffer.stats()["bytes"]


@pytest.mark.parametrize("shape", [(32, 32), (32, 32, 3), (2, 32, 32, 3), (5, 4, 32, 32)])
def test_images_of_any_layout_are_shared_between_columns(shape):
    images = np.random.default_rng(1).integers(0, 256, (21, *shape), np.uint8)
    buffer = ColumnBuffer(20)
    index = buffer.extend({"obs_1": images[:-1], "new_obs_1": images[1:]})
    assert np.array_equal(buffer.sample(indices=index).data["new_obs_1"], images[1:])
    assert buffer.stats()["bytes"] < 1.05 * images.nbytes

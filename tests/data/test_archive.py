import tracemalloc

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from paceline.data import SampleBatch, archive
from paceline.data.archive import load_tree, save_tree

VALUES = [
    [None, True, 2**100, 0.1, -np.inf, np.nan, "text", b"\0bytes", np.random.default_rng(0).bit_generator.state],
    {3: (), (1, "a"): [], "dict": {"array": "not a tag"}, "": {}},
    [
        np.float32(0.1),
        np.float64(2),
        np.bool_(True),
        np.array(3),
        np.zeros((0, 2)),
        np.arange(12).reshape(3, 4).T[::-1],
    ],
    [np.array(["a", "bc"]), np.array([1j]), np.array([{"a": 1}, None], object), np.array([], "U1")],
    [torch.tensor(1), torch.arange(6).reshape(2, 3).T, torch.ones(2).bfloat16(), torch.zeros(0), torch.tensor([True])],
    {"a/b": np.ones(1), "a": {"b": np.zeros(1)}, "__tree__": np.ones(2), "__metadata__": np.ones(3)},
    np.arange(3),
]


@pytest.mark.parametrize("most_named", [0, 100])
@pytest.mark.parametrize("tree", VALUES)
def test_a_tree_comes_back_with_its_types(tree, most_named, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_MOST_NAMED_ARRAYS", most_named)
    save_tree(tmp_path / "tree", tree)
    assert repr(load_tree(tmp_path / "tree")) == repr(tree)


def test_a_padded_batch_comes_back_as_one(tmp_path):
    save_tree(tmp_path / "tree", SampleBatch(x=[1, 2], seq_lens=[1, 1]).right_zero_pad(2))
    assert load_tree(tmp_path / "tree")[2:]["x"].tolist() == [2, 0]


def test_arrays_load_writable_and_other_tools_find_them_by_path(tmp_path):
    save_tree(tmp_path / "tree", {"layers": [np.ones(2)]})
    load_tree(tmp_path / "tree")["layers"][0][:] = 5
    assert load_file(tmp_path / "tree")["layers/0"].tolist() == [1, 1]


def test_a_large_array_is_not_copied_to_be_saved(tmp_path):
    large = np.ones(2_000_000)
    tracemalloc.start()
    save_tree(tmp_path / "tree", {"large": large})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.nbytes / 10


def test_what_needs_pickle_is_refused_and_the_old_file_stays(tmp_path):
    save_tree(tmp_path / "tree", "old")
    with pytest.raises(TypeError, match="the set at rows/1"):
        save_tree(tmp_path / "tree", {"rows": [1, {2}]})
    assert [load_tree(path) for path in tmp_path.iterdir()] == ["old"]


def test_other_files_are_refused(tmp_path):
    save_file({"x": np.ones(1)}, tmp_path / "foreign")
    with pytest.raises(ValueError, match="save_tree did not write it"):
        load_tree(tmp_path / "foreign")
    save_tree(tmp_path / "cut", np.ones(100))
    (tmp_path / "cut").write_bytes((tmp_path / "cut").read_bytes()[:-9])
    with pytest.raises(ValueError, match="damaged"):
        load_tree(tmp_path / "cut")
    with pytest.raises(FileNotFoundError):
        load_tree(tmp_path / "absent")

import pytest
import torch

from paceline.data import ColumnBuffer, DequeBuffer


@pytest.fixture(params=[DequeBuffer, ColumnBuffer])
def kind(request):
    return request.param


@pytest.fixture
def filled(kind):
    """Make a buffer of each kind whose rows are {"x": 0}, {"x": 1}, ... Keywords are columns of meta."""

    def make(count, *middleware, size=None, **meta):
        buffer = kind(size or count, seed=0)
        for member in middleware:
            buffer.use(member)
        for x in range(count):
            buffer.push({"x": x}, {key: values[x] for key, values in meta.items()})
        return buffer

    return make


@pytest.fixture
def xs():
    """Read the x of each row in a sample of either kind, with None for a blank; of a grouped sample, a list a group."""

    def read(sample):
        if isinstance(sample, list):
            return [read(row) if isinstance(row, list) else row.data and row.data["x"] for row in sample]
        if sample.group_sizes is not None:
            return [read(group) for group in sample.groups()]
        return [None if index < 0 else int(sample.data["x"][at]) for at, index in enumerate(sample.index)]

    return read


@pytest.fixture(
    params=["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]
)
def device(request):
    return request.param

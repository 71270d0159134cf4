"""A step on a GPU, recorded once and then launched with one call."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_WARM_UP_CALLS = 3


def captured(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> Callable[[], None]:
    """Return a function that replays `function` on these very tensors. Capturing leaves them unchanged."""
    # cuBLAS and cuDNN set themselves up in their first calls, which a graph must not record.
    stream, scratch = torch.cuda.Stream(), [tensor.clone() for tensor in inputs]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UP_CALLS):
            function(*scratch)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        function(*inputs)
    return graph.replay

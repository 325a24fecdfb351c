"""Sparing a GPU the wait for Python: the network is so small that starting its kernels takes longest."""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

Work: TypeAlias = Callable[[dict[str, Tensor]], None]


def replayed(work: Work, device: torch.device) -> Work:
    """On a GPU, `work` recorded as a CUDA graph for each shape of its input.

    It must put all that it computes into tensors that existed before, and never wait for a value.
    """
    if device.type != "cuda":
        return work
    recorded: dict[tuple[torch.Size, ...], tuple[dict[str, Tensor], torch.cuda.CUDAGraph]] = {}
    pool, aside = torch.cuda.graph_pool_handle(), torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def run(inputs: dict[str, Tensor]) -> None:
        shapes = tuple(values.shape for values in inputs.values())
        if shapes in recorded:
            places, graph = recorded[shapes]
            for name, place in places.items():
                place.copy_(inputs[name])
            graph.replay()
            return
        places, graph = {name: values.clone() for name, values in inputs.items()}, torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(aside):
            work(places)  # recording computes nothing, and the libraries must have chosen their kernels
        with torch.cuda.graph(graph, pool, aside, capture_error_mode="thread_local"):
            work(places)
        recorded[shapes] = places, graph

    return run

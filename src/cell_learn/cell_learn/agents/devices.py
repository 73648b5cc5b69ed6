"""Where the updates run. All that differs between a CPU and a CUDA GPU is here."""

import gc
from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from cell_core.errors import UserError
from cell_learn.agents.encoders import Tensors, as_tensors
from cell_learn.experience import Arrays

CPU = torch.device("cpu")
REHEARSALS = 3
"""Plain calls before a recording. In them Adam makes its moments, and cuBLAS its workspace."""
ALIGNMENT = 16
"""Bytes, which the widest loads of a GPU need."""

Step = Callable[[Tensors], Tensors]


def open_device(name: str) -> torch.device:
    """The device that a recipe names, once it has been seen to work."""
    if name == "cpu":
        return CPU
    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        raise UserError(
            f"device is {name}, but this PyTorch was built without CUDA. Install a build with it, "
            "or set device to cpu."
        )
    try:
        # A GPU may be absent, full, or too old for this build of PyTorch.
        probe = torch.ones(2, 2, device=name)
        (probe @ probe).sum().item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise UserError(
            f"device is {name}, but no GPU works: {reason}. Mend that, or set device to cpu."
        ) from error
    return probe.device


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def upload(arrays: Arrays, device: torch.device) -> Tensors:
    return {name: each.to(device, non_blocking=True) for name, each in as_tensors(arrays).items()}


def download(tensors: Mapping[str, Tensor]) -> Arrays:
    """Copies. It waits for a GPU once, however many they are."""
    copies = {name: each.detach().to(CPU, non_blocking=True) for name, each in tensors.items()}
    if any(each.is_cuda for each in tensors.values()):
        # Any other wait spins, on a core that a collector could use.
        done = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
        done.record()
        done.synchronize()
    return {name: each.numpy().copy() for name, each in copies.items()}


def repeated(step: Step, device: torch.device, *, recordable: bool) -> Callable[[Arrays], Tensors]:
    """`step`, for arrays whose names and shapes never change. A result lasts until the next call.

    A `recordable` step runs the same operations each time, keeps all that changes in tensors that
    it alters in place, and never reads one into Python.
    """
    if recordable and device.type == "cuda":
        return _Recording(step, device)
    return lambda arrays: step(upload(arrays, device))


class _Recording:
    """A CUDA graph. Launching an update's small kernels one by one takes longer than they run."""

    def __init__(self, step: Step, device: torch.device) -> None:
        self._step, self._device = step, device
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self._graph = torch.cuda.CUDAGraph()
        self._calls = 0
        self._spans: dict[str, slice] = {}
        self._inputs: Tensors = {}
        self._outputs: Tensors = {}

    def __call__(self, arrays: Arrays) -> Tensors:
        self._load(arrays)
        self._calls += 1
        if self._calls <= REHEARSALS:
            # The default stream cannot be recorded, and workspaces belong to a stream.
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._outputs = self._step(self._inputs)
            torch.cuda.current_stream().wait_stream(self._stream)
            return self._outputs
        if self._calls == REHEARSALS + 1:
            gc.collect()  # freeing an earlier run's graph during the recording would spoil it
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._outputs = self._step(self._inputs)
        self._graph.replay()
        return self._outputs

    def _load(self, arrays: Arrays) -> None:
        """Fills the graph's inputs by one transfer, and does not wait for it."""
        if not self._inputs:
            self._allot(as_tensors(arrays))
        # PyTorch reuses pinned memory only once its transfer has ended.
        staged = torch.empty(len(self._block), dtype=torch.uint8, pin_memory=True)
        view = staged.numpy()
        for name, span in self._spans.items():
            view[span] = arrays[name].ravel().view("u1")
        self._block.copy_(staged, non_blocking=True)

    def _allot(self, examples: Tensors) -> None:
        start = 0
        for name, each in examples.items():
            self._spans[name] = slice(start, start + each.nbytes)
            start += each.nbytes + -each.nbytes % ALIGNMENT
        self._block = torch.empty(start, dtype=torch.uint8, device=self._device)
        for name, each in examples.items():
            self._inputs[name] = self._block[self._spans[name]].view(each.dtype).view(each.shape)

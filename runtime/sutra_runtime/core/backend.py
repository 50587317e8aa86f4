"""The few array operations in which numpy and torch differ.

The algebra is written once over these. Each works on the kind of array that it is given, so that
a tensor stays on its device and in its graph of gradients.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sutra_runtime.faults import Fault

ARRAYS: set[type] = {np.ndarray}  # and torch's tensor, once that backend is open


def _torch() -> Any:
    import torch

    return torch


def library(array: Any) -> Any:
    """For what both name alike: `where`, `roll`, `concatenate`, `stack`, `exp` and `fft`."""
    return np if isinstance(array, np.ndarray) else _torch()


def on_host(array: Any) -> Any:
    """As numpy. On the CPU that copies nothing."""
    return array if isinstance(array, np.ndarray) else array.detach().cpu().numpy()


def like(array: Any, other: Any) -> Any:
    """`array` where `other` is."""
    if isinstance(other, np.ndarray):
        return on_host(array)
    return _tensor(array, other.device)


def _tensor(array: Any, device: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return array.to(device)
    return _torch().as_tensor(array if array.flags.writeable else array.copy(), device=device)


def take(array: Any, positions: Any, axis: int) -> Any:
    if isinstance(array, np.ndarray):
        return array.take(positions, axis=axis)
    return array.index_select(axis, like(positions, array))


def take_along(array: Any, positions: Any) -> Any:
    """Each row's components in that row's order."""
    if isinstance(array, np.ndarray):
        return np.take_along_axis(array, positions, axis=1)
    return array.take_along_dim(like(positions, array), 1)


def concatenate(parts: Sequence[Any], axis: int = 0) -> Any:
    first = next((part for part in parts if not isinstance(part, np.ndarray)), None)
    if first is None:
        return np.concatenate(parts, axis)
    return _torch().cat([like(part, first) for part in parts], axis)


class Backend:
    """Where a program keeps its vectors."""

    def __init__(self, name: str = "numpy", device: str | None = None) -> None:
        self.is_torch = name == "torch"
        self.accelerator: Any = None  # torch's device, unless that is the CPU
        if name not in ("numpy", "torch", "spiking"):
            raise Fault("usage", f"there is no backend `{name}`", "choose numpy, torch or spiking")
        if not self.is_torch:
            if device not in (None, "cpu"):
                raise Fault("usage", f"{name} cannot use `{device}`", "add `--backend torch`")
            return
        torch = _torch()
        try:
            self._device = torch.ones(1, device=device or "cpu").cpu().to(device or "cpu").device
        except RuntimeError, AssertionError, ImportError, TypeError:
            help = "choose cpu, or cuda or mps on a machine that has one"
            raise Fault("usage", f"torch cannot use the device `{device}` here", help) from None
        ARRAYS.add(torch.Tensor)
        self.accelerator = None if self._device.type == "cpu" else self._device

    def array(self, array: Any) -> Any:
        """One of numpy's or torch's, as this backend's own."""
        return _tensor(array, self._device) if self.is_torch else on_host(array)

    def admit(self, value: Any) -> Any:
        """A caller's real tensor as float32, if this backend takes it as it is. Otherwise None."""
        if not self.is_torch or not isinstance(value, (torch := _torch()).Tensor):
            return None
        if value.is_complex() or value.dtype == torch.bool:
            return None
        return value.as_subclass(torch.Tensor).to(self._device, torch.float32)

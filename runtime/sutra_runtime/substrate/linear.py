"""Faster linear layers on AMD processors, where torch's usual library leaves AVX-512 unused."""

from functools import partial
from typing import Any


def _apply(layer: Any, inputs: Any) -> Any:
    import torch

    return torch.ops.mkldnn._linear_pointwise(inputs, layer.weight, layer.bias, "none", [], "")


def hasten(model: Any) -> None:
    """Run a float32 model's layers through oneDNN. That is a private name, so it is tried first."""
    import torch

    layers = [module for module in model.modules() if type(module) is torch.nn.Linear]
    try:
        abilities = torch.cpu.get_capabilities()
        if not layers or "AMD" not in abilities["cpu_name"] or not abilities["avx512_f"]:
            return
        with torch.inference_mode():
            sample = torch.ones(2, 3, layers[0].in_features)
            if not torch.allclose(_apply(layers[0], sample), layers[0](sample), atol=1e-4):
                return
    except (AttributeError, KeyError, RuntimeError):
        return
    for layer in layers:
        layer.forward = partial(_apply, layer)  # type: ignore[method-assign]

"""The paper's encoder: a residual network, trained on cross-entropy and squared error."""

from typing import Any

import numpy as np

from sutra_runtime.core import host
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.progress import progress
from sutra_runtime.probe import model
from sutra_runtime.probe.encoders import Arrays, Encoder

_BATCH, _PATIENCE, _HELD_OUT = 256, 10, 0.15


def _network(inputs: int, width: int, outputs: int) -> Any:
    from torch import nn

    def block() -> Any:
        return nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width), nn.Dropout(0.5)
        )

    first = nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width), nn.GELU())
    last = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs), nn.Tanh())
    return nn.ModuleList([first, block(), block(), last])


def _forward(network: Any, states: Any) -> Any:
    first, *blocks, last = network
    hidden = first(states)
    for block in blocks:
        hidden = hidden + block(hidden)
    return last(hidden)


@host.running_a_model()
def fit(states: Floats, targets: Floats, width: int, epochs: int) -> Encoder:
    """Train until the held-out loss stops falling. A tie in a target's sign counts as a half."""
    import torch
    from torch.nn import functional

    device, halved = model.device(), model.bfloat16_is_fast()
    inputs = torch.tensor(states, device=device)
    signs = torch.as_tensor(np.sign(targets).astype(np.int8), device=device)

    def loss(rows: Any) -> Any:
        with torch.autocast(device, torch.bfloat16, enabled=halved):
            outputs = _forward(network, inputs[rows])
        outputs, wanted = outputs.float(), signs[rows].float()
        entropy = functional.binary_cross_entropy_with_logits(outputs, (wanted + 1) / 2)
        return entropy + 0.1 * functional.mse_loss(outputs, wanted)

    with (
        torch.random.fork_rng(),
        torch.enable_grad(),
        progress("training the encoder", epochs, "epoch") as advance,
    ):
        torch.manual_seed(0)
        network = _network(states.shape[1], width, targets.shape[1]).to(device)
        optimiser = torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=1e-4, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
        order: Any = torch.randperm(len(states))
        held, taught = order.tensor_split([max(1, int(_HELD_OUT * len(states)))])
        least, best_epoch, best = np.inf, 0, {}
        for epoch in range(epochs):
            network.train()
            for rows in taught[torch.randperm(len(taught))].split(_BATCH):
                optimiser.zero_grad()
                loss(rows).backward()
                optimiser.step()
            schedule.step()
            network.eval()
            with torch.no_grad():
                error = sum(float(loss(rows)) * len(rows) for rows in held.split(_BATCH))
            if error < least:
                least, best_epoch = error, epoch
                best = {name: w.cpu().numpy().copy() for name, w in network.state_dict().items()}
            advance(1)
            if epoch - best_epoch >= _PATIENCE:
                break
    return Encoder("mlp", best)


@host.running_a_model()
def apply(arrays: Arrays, states: Floats) -> Floats:
    import torch

    width, inputs = arrays["0.0.weight"].shape
    with torch.device("meta"):
        network = _network(inputs, width, len(arrays["3.1.bias"])).eval()
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    network.load_state_dict(weights, assign=True)
    with torch.inference_mode():
        outputs: Floats = _forward(network, torch.from_numpy(states)).numpy()
    return outputs

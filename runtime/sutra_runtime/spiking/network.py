"""A fruit fly's mushroom body, simulated in Brian2.

Each component of a vector drives an ON and an OFF projection neuron. Each Kenyon cell hears a few
of those, and one inhibitory neuron hears all the cells and quiets them, so that only a few fire.
"""

import signal
import sys
import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sutra_runtime.core.arrays import Doubles, Floats, Indices
from sutra_runtime.core.concurrency import Lock
from sutra_runtime.faults import SetupFault

CELLS, INPUTS, MILLISECONDS = 2000, 7, 200
_HERTZ = 60  # of a projection neuron, for a component of the usual size
_UNSTEADY = 0.1  # how far that varies from one trial to the next
_EXCITATION, _FEEDBACK, _INHIBITION = 0.22, 0.25, 0.22

_running = Lock()  # Brian2 has one clock and one device for a process


class Spikes(NamedTuple):
    """Those of the Kenyon cells, for a batch of vectors."""

    rows: Indices
    cells: Indices
    milliseconds: Doubles


@cache
def brian() -> Any:
    """Importing it takes over Ctrl-C and the report of errors, which are given back."""
    hook, handler = sys.excepthook, signal.getsignal(signal.SIGINT)
    try:
        import brian2
    except ImportError:
        title, help = "the spiking back end needs Brian2", "`pip install '.[spiking]'` adds it"
        raise SetupFault("usage", title, help) from None
    sys.excepthook = hook
    if handler and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)
    return brian2


@np.errstate(all="ignore")
def simulate(units: Floats, seed: int, trial: int) -> Spikes:
    """One copy of the network for each vector. The `seed` wires it, and the `trial` adds noise."""
    b, (count, width) = brian(), units.shape
    heard = np.random.default_rng([seed, 0]).integers(2 * width, size=(CELLS, INPUTS))
    noise = np.random.default_rng([seed, 1 + trial])
    drive = np.hstack([units, -units]).clip(0) * width**0.5 * noise.normal(1, _UNSTEADY, 2 * width)
    own = {"dt": b.ms, "codeobj_class": b.NumpyCodeObject, "namespace": {}}
    firing = {"threshold": "v >= 1", "method": "euler", **own}

    def connected(source: Any, target: Any, effect: str, pre: Indices, post: Indices) -> Any:
        synapses = b.Synapses(source, target, on_pre=effect, **own)
        synapses.connect(i=pre, j=post)
        return synapses

    with _running:
        b.prefs.codegen.target = "numpy"  # it needs no compiler
        b.prefs.logging.warn_for_unused_objects = False  # or each run collects all garbage first
        inputs = b.NeuronGroup(drive.size, "dv/dt = rate : 1\nrate : Hz", reset="v -= 1", **firing)
        inputs.rate, inputs.v = (
            drive.ravel() * _HERTZ * b.Hz,
            np.tile(noise.random(2 * width), count),
        )
        cells = b.NeuronGroup(count * CELLS, "dv/dt = -v / (20 * ms) : 1", reset="v = 0", **firing)
        quieting = b.NeuronGroup(count, "dv/dt = -v / (10 * ms) : 1", reset="v = 0", **firing)
        every = np.arange(count * CELLS)
        senders = (heard + 2 * width * np.arange(count)[:, None, None]).ravel()
        monitor = b.SpikeMonitor(cells, codeobj_class=b.NumpyCodeObject)
        network = b.Network(
            inputs,
            cells,
            quieting,
            connected(inputs, cells, f"v_post += {_EXCITATION}", senders, every.repeat(INPUTS)),
            connected(cells, quieting, f"v_post += {_FEEDBACK}", every, every // CELLS),
            connected(quieting, cells, f"v_post -= {_INHIBITION}", every // CELLS, every),
            monitor,
        )
        network.run(MILLISECONDS * b.ms, namespace={})
        rows, fired = np.divmod(np.asarray(monitor.i, np.intp), CELLS)
        return Spikes(rows, fired, np.asarray(monitor.t / b.ms))

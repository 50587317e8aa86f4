"""Sutra: vector-symbolic programs over frozen text embeddings."""

from sutra.api import compile, load
from sutra.diagnostics import Diagnostic, SutraError
from sutra.driver import Program
from sutra_runtime.faults import SutraWarning
from sutra_runtime.memory.matches import Match

__all__ = ["Diagnostic", "Match", "Program", "SutraError", "SutraWarning", "compile", "load"]

"""The inner loops of search, compiled by numba. Only `compiled` imports this, as that is slow.

They check nothing: callers give contiguous arrays of the right shapes, and positions in range.
numba keeps the machine code until a kernel's own file changes, so touch those after editing `simd`.
"""

# ruff: noqa: F401
from .products import CODES_A_BLOCK, QUERIES_A_PASS, byte_products, quantise
from .rows import gathered_dots, leaders, listed, sum_rows
from .signs import SIGNS_A_BLOCK, sign_estimates, sign_guesses

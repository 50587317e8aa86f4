"""Kernels for products of vectors that are rounded to bytes."""

from typing import Any

import numpy as np
from numba import types

from sutra_runtime.search.kernels.jit import NEW_ROWS, ROWS, VALUES, kernel, reads, writes
from sutra_runtime.search.kernels.simd import BYTES, broadcast, load, multiply_add, store, zeros

CODES_A_BLOCK = BYTES // 2
QUERIES_A_PASS = 4
_CODES_A_RUN = 11 * CODES_A_BLOCK  # their sums stay in the nearest caches
# The product of two codes' lengths must fit in 16 bits, and so must that of two pairs of bytes.
_LONGEST_CODE, _LARGEST_BYTE = 181, 62


@kernel(ROWS, VALUES, VALUES, writes(types.int8, 2), NEW_ROWS)
def quantise(rows: Any, dither: Any, other_dither: Any, codes: Any, out: Any) -> None:
    """Write each unit row as `(code - dither) * step`, with dithers from -1/2 to 1/2.

    `out` gets the steps, and what the other side's dither adds to a product with each row.
    """
    shared = np.float32(0)
    for j in range(len(dither)):
        shared += dither[j] * other_dither[j] / np.float32(2)
    for i in range(len(rows)):
        row, code, largest = rows[i], codes[i], np.int32(1)
        bits = row.view(np.int32)  # these compare as the magnitudes do, and faster
        for j in range(len(row)):
            largest = max(largest, np.int32(bits[j] & 0x7FFFFFFF))
        peak = max(np.int32(largest).view(np.float32), 1e-9)
        scale = np.float32(min(_LONGEST_CODE - 3, _LARGEST_BYTE / peak))
        while True:
            square = bias = np.float32(0)
            for j in range(len(row)):
                whole = np.rint(row[j] * scale + dither[j])
                code[j] = np.int32(whole)
                square += whole * whole
                bias += whole * other_dither[j]
            if square <= _LONGEST_CODE**2:
                break
            scale *= np.float32(0.95)
        out[0, i], out[1, i] = 1 / scale, bias - shared


@kernel(reads(types.int8, 2), ROWS, reads(types.uint8, 4), ROWS, types.intp, NEW_ROWS)
def byte_products(codes: Any, scales: Any, blocks: Any, theirs: Any, start: int, out: Any) -> None:
    """Queries' codes times those of the entries from `start`.

    Those are laid out as (block, pair of components, entry, 2), with 64 added to be unsigned.
    Sums wrap in 16 bits, but the true one fits.
    """
    width, pairs = codes.shape[1], codes.shape[1] // 2
    added, doubled = np.empty(len(codes), np.int16), np.empty((len(codes), pairs), np.uint32)
    for i in range(len(codes)):
        code, total = codes[i], np.int16(0)
        for j in range(width):
            total = np.int16(total + code[j])
        added[i], twice, once = 64 * total, doubled[i], code.view(np.uint16)
        for j in range(pairs):
            twice[j] = once[j] * 0x10001
    sums = np.empty((len(codes), _CODES_A_RUN), np.int16)
    for first in range(0, out.shape[1], _CODES_A_RUN):
        count = min(_CODES_A_RUN, out.shape[1] - first)
        for column in range(0, count, CODES_A_BLOCK):
            block = (start + first + column) // CODES_A_BLOCK
            for i in range(0, len(out), QUERIES_A_PASS):
                a = b = c = d = zeros()
                for j in range(pairs):
                    entries, at = load(blocks, (block * pairs + j) * BYTES), i * pairs + j
                    a = multiply_add(a, entries, broadcast(doubled, at))
                    b = multiply_add(b, entries, broadcast(doubled, at + pairs))
                    c = multiply_add(c, entries, broadcast(doubled, at + 2 * pairs))
                    d = multiply_add(d, entries, broadcast(doubled, at + 3 * pairs))
                at = i * _CODES_A_RUN + column
                store(sums, at, a)
                store(sums, at + _CODES_A_RUN, b)
                store(sums, at + 2 * _CODES_A_RUN, c)
                store(sums, at + 3 * _CODES_A_RUN, d)
        steps, biases = theirs[0, start + first :], theirs[1, start + first :]
        for i in range(len(out)):
            row, own, extra = out[i, first:], sums[i], added[i]
            step, bias = scales[0, i], scales[1, i]
            for column in range(count):
                whole = np.float32(np.int16(own[column] - extra))
                row[column] = (whole - bias - biases[column]) * step * steps[column]

"""Kernels that count agreeing signs. A plane holds one component's sign for 512 entries."""

from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros

from sutra_runtime.search.kernels.jit import (
    NEW_ROWS,
    NEW_VALUES,
    ROWS,
    helper,
    kernel,
    reads,
    writes,
)
from sutra_runtime.search.kernels.simd import BYTES, broadcast, load, store, zeros

SIGNS_A_BLOCK = BYTES * 8
# A count of agreeing signs must fit in seven bits.
_MOST_COUNTED = 120
_EACH_BYTE = 0x0101010101010101
_PLANES = reads(types.uint8, 3)


@helper
def _add(a: Any, b: Any, c: Any) -> Any:
    """A full adder on every bit: the carries and the sums."""
    either = a ^ b
    return (a & b) | (either & c), either ^ c


@helper
def _add_planes(ones: Any, planes: Any, base: int, chosen: Any, flips: Any, i: int) -> Any:
    a = load(planes, (base + chosen[np.uintp(i)]) * BYTES) ^ broadcast(flips, i)
    b = load(planes, (base + chosen[np.uintp(i + 1)]) * BYTES) ^ broadcast(flips, i + 1)
    return _add(ones, a, b)


@helper
def _count(planes: Any, chosen: Any, flips: Any, size: int, counts: Any) -> None:
    """For every entry, how many of the first `size` chosen planes have its bit, after `flips`."""
    for extra in range(size, size + 8):
        chosen[extra], flips[extra] = planes.shape[1] - 1, 0  # a blank plane
    flips[-1] = 0x01010101
    for block in range(len(planes)):
        base = block * planes.shape[1]
        n1 = n2 = n4 = n8 = n16 = n32 = n64 = zeros()  # the binary digits of the counts
        for i in range(0, size, 8):
            a2, n1 = _add_planes(n1, planes, base, chosen, flips, i)
            b2, n1 = _add_planes(n1, planes, base, chosen, flips, i + 2)
            a4, n2 = _add(n2, a2, b2)
            a2, n1 = _add_planes(n1, planes, base, chosen, flips, i + 4)
            b2, n1 = _add_planes(n1, planes, base, chosen, flips, i + 6)
            b4, n2 = _add(n2, a2, b2)
            carry, n4 = _add(n4, a4, b4)
            carry, n8 = n8 & carry, n8 ^ carry
            carry, n16 = n16 & carry, n16 ^ carry
            carry, n32 = n32 & carry, n32 ^ carry
            n64 = n64 ^ carry
        lowest = broadcast(flips, len(flips) - 1)
        for bit in range(8):
            total = zeros()
            for digit in (n64, n32, n16, n8, n4, n2, n1):
                total = (total << 1) | ((digit >> bit) & lowest)
            store(counts, (block * 8 + bit) * BYTES, total)


@helper
def _choose(query: Any, least: float, most: float, chosen: Any, flips: Any) -> int:
    """List the components whose magnitudes are in this range, and give how many there are."""
    for j in range(len(query)):
        flips[j] = (abs(query[j]) > np.float32(least)) & (abs(query[j]) <= np.float32(most))
    size = 0
    for j in range(len(query)):
        chosen[np.uintp(size)] = j
        size += flips[j]
    for k in range(size):
        flips[k] = -np.int32(query[np.uintp(chosen[k])] >= 0)
    return size


@kernel(ROWS, _PLANES, NEW_ROWS, NEW_VALUES)
def sign_estimates(queries: Any, planes: Any, out: Any, deviations: Any) -> None:
    """Each cosine as the signs suggest it, and its error if the components are like normal draws.

    Large components count for more than middling ones, and small ones are left out.
    """
    width = queries.shape[1]
    chosen, flips = np.empty(width + 9, np.intp), np.empty(width + 9, np.int32)
    part, part_flips = np.empty(_MOST_COUNTED + 9, np.intp), np.empty(_MOST_COUNTED + 9, np.int32)
    counts = np.empty(len(planes) * SIGNS_A_BLOCK, np.uint8)
    totals, typical = np.empty(out.shape[1], np.int16), width**-0.5
    for i in range(len(queries)):
        query, row, along, power, offset = queries[i], out[i], 1e-9, 0, 0
        for j in range(len(row)):
            totals[j] = 0
        for weight, least, most in ((2, 1.2 * typical, 2.0), (1, 0.5 * typical, 1.2 * typical)):
            size = _choose(query, least, most, chosen, flips)
            for k in range(size):
                along += weight * abs(query[chosen[k]])
            power, offset = power + size * weight**2, offset + size * weight
            for start in range(0, size, _MOST_COUNTED):
                some = min(size - start, _MOST_COUNTED)
                for k in range(some):
                    part[k], part_flips[k] = chosen[start + k], flips[start + k]
                _count(planes, part, part_flips, some, counts)
                for j in range(len(row)):
                    totals[j] += 2 * weight * counts[j]
        slope = along * np.sqrt(2 * width / np.pi)
        scale, shift = np.float32(1 / slope), np.float32(offset)
        for j in range(len(row)):
            row[j] = (np.float32(totals[j]) - shift) * scale
        deviations[i] = np.sqrt(max(power - 2 / np.pi * along**2, 1)) / slope


@kernel(ROWS, _PLANES, ROWS, types.float32, types.intp, writes(types.intp, 2), NEW_ROWS)
def sign_guesses(
    queries: Any, planes: Any, rows: Any, large: float, margin: int, best: Any, scores: Any
) -> None:
    """The best of the entries whose signs agree with a query's `large` components nearly most."""
    width = queries.shape[1]
    chosen, flips = np.empty(width + 9, np.intp), np.empty(width + 9, np.int32)
    counts = np.empty(len(planes) * SIGNS_A_BLOCK, np.uint8)
    words = counts.view(np.int64)
    for i in range(len(queries)):
        query, least, size = queries[i], large, 0
        for _ in range(4):
            size = _choose(query, least, np.inf, chosen, flips)
            if size >= min(80, width // 2):
                break
            least *= np.float32(0.6)
        _count(planes, chosen, flips, min(size, _MOST_COUNTED), counts)
        for entry in range(len(rows), len(counts)):
            counts[entry] = 0
        most = np.uint8(0)
        for entry in range(len(counts)):
            most = max(most, counts[entry])
        bar = max(np.int64(most) - margin, 1)
        best[i, 0], scores[i, 0] = 0, -1
        lift = (128 - bar) * _EACH_BYTE  # added to eight counts, it sets the top bit of any so high
        for start in range(0, len(words), 8):
            reached = 0
            for word in range(8):
                reached |= words[np.uintp(start + word)] + lift
            if not reached >> 7 & _EACH_BYTE:
                continue
            for word in range(start, start + 8):
                high = (words[np.uintp(word)] + lift) >> 7 & _EACH_BYTE
                while high:
                    entry = 8 * word + (trailing_zeros(high) >> 3)
                    high &= high - 1
                    row, score = rows[entry], np.float32(0)
                    for j in range(width):
                        score += row[j] * query[j]
                    if score > scores[i, 0]:
                        best[i, 0], scores[i, 0] = entry, score

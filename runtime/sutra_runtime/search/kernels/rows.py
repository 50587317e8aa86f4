"""Kernels that pick rows and columns out of arrays."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.cpython.unsafe.numbers import trailing_zeros

from sutra_runtime.search.kernels.jit import IDS, NEW_ROWS, ROWS, kernel, reads, writes
from sutra_runtime.search.kernels.simd import BYTES, prefetch

_CACHED = 1 << 21  # components. The rows of a larger table are fetched ahead


@njit(fastmath=False)
def _four(a0: Any, b0: Any, a1: Any, b1: Any, a2: Any, b2: Any, a3: Any, b3: Any) -> Any:
    """It is rounded step by step, just as written."""
    return a0 * b0 + a1 * b1 + a2 * b2 + a3 * b3


@kernel(ROWS, ROWS, IDS, NEW_ROWS)
def gathered_dots(left: Any, table: Any, ids: Any, out: Any) -> None:
    width = left.shape[1]
    quarter = np.uintp(width // 4)
    for i in range(len(ids)):
        a = left[i]
        for column in range(ids.shape[1]):
            total = -np.inf
            if ids[i, column] >= 0:
                b, total = table[ids[i, column]], 0.0
                if table.size > _CACHED and column + 2 < ids.shape[1]:
                    for line in range(0, width, BYTES // 4):
                        prefetch(table, max(ids[i, column + 2], 0) * width + line)
                for j in range(quarter):
                    k, m, n = j + quarter, j + quarter + quarter, j + quarter + quarter + quarter
                    total += _four(a[j], b[j], a[k], b[k], a[m], b[m], a[n], b[n])
                for last in range(width // 4 * 4, width):
                    total += a[last] * b[last]
            out[i, column] = total


@kernel(ROWS, IDS, ROWS, ROWS, NEW_ROWS)
def sum_rows(table: Any, ids: Any, weights: Any, signs: Any, out: Any) -> None:
    for i in range(len(ids)):
        total = out[i]
        for term in range(ids.shape[1]):
            weight = weights[i, term]
            if weight != 0:
                row, sign = table[ids[i, term]], signs[term]
                for j in range(len(total)):
                    total[j] += weight * row[j] * sign[j]


@kernel(ROWS, writes(types.intp, 2), NEW_ROWS)
def leaders(values: Any, out: Any, highest: Any) -> None:
    """Deal each row's values into lanes, and give the columns of the best lanes' highest."""
    count, size = out.shape[1], values.shape[1]
    lanes = min(size, 32 * max(count // 12 + 1, min(size >> 12, 8)))
    peaks, starts = np.empty(lanes, np.float32), np.empty(lanes, np.int32)
    ranked = np.empty(lanes, np.intp)
    for i in range(len(values)):
        row = values[i]
        for lane in range(lanes):
            peaks[lane], starts[lane] = row[lane], 0
        for start in range(lanes, size, lanes):
            dealt = row[start : start + lanes]
            for lane in range(len(dealt)):
                value, peak, old = dealt[lane], peaks[lane], starts[lane]
                starts[lane] = np.int32(start) if value > peak else old
                peaks[lane] = value if value > peak else peak
        keys = peaks.view(np.int32)  # made to sort as the peaks do, with no two equal
        for lane in range(lanes):
            key = keys[lane] ^ (keys[lane] >> 31 & 0x7FFFFFFF)
            keys[lane] = key & -1024 | lane
        for lane in range(lanes):
            key, rank = keys[lane], np.int32(0)
            for other in range(lanes):
                rank = np.int32(rank + (keys[other] > key))
            ranked[rank] = starts[lane] + lane
        for rank in range(count):
            out[i, rank], highest[i, rank] = ranked[rank], row[ranked[rank]]
        for rank in range(1, count):  # the keys left out the last bits
            highest[i, rank] = min(highest[i, rank], highest[i, rank - 1])


@kernel(reads(types.bool_, 2), types.intp, types.intp)
def listed(flags: Any, most: int, first: int) -> Any:
    size, counts = flags.shape[1], np.empty(len(flags), np.intp)
    for i in range(len(flags)):
        row, count = flags[i].view(np.uint8), np.int32(0)
        for column in range(size):
            count = np.int32(count + row[column])
        counts[i] = count
    fits, widest = np.empty(len(flags), np.bool_), 1
    for i in range(len(flags)):
        fits[i] = counts[i] <= most
        widest = max(widest, counts[i] * fits[i])
    out = np.empty((len(flags), widest), np.intp)
    for i in range(len(flags)):
        row, columns, count = flags[i].view(np.uint8), out[i], 0
        if fits[i]:
            words = row[: size // 8 * 8].view(np.int64)  # most are 0, which one test shows
            for word in range(len(words)):
                bits = words[word]
                while bits:
                    columns[count] = first + 8 * word + (trailing_zeros(bits) >> 3)
                    bits, count = bits & (bits - 1), count + 1
            for column in range(8 * len(words), size):
                if row[column]:
                    columns[count], count = first + column, count + 1
        for column in range(count, widest):
            columns[column] = -1
    return out, fits

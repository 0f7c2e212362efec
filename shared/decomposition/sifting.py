"""Empirical mode decomposition of one series (Huang and others, 1998), by PyEMD's default rules.

The kernels share one file because numba's cache does not notice a change in a callee's file.
"""

import numpy as np

from shared.decomposition.kernel import Flags, Floats, Ints, kernel, summing_kernel, unsigned

MAX_SIFTS = 999
# Rows of the knots' array; the last is scratch space.
UPPER, LOWER, TURNS = range(3)
# Extrema are listed from this column on, which leaves room for the knots mirrored before them.
MARGIN = 2
# Rows of a spline's work array.
WIDTH, CHORD, FACTOR, SLOPE, SQUARE, CUBE = range(6)
BLOCK = 8
# The solver's denominator grows by at most four times the series' length a step.
STEPS_BETWEEN_RESCALING = 32


@kernel
def emd(signal: Floats, imfs: Floats) -> int:
    """Write intrinsic mode functions into the zeroed rows of `imfs`, fastest first; return how many."""
    length = len(signal)
    remainder = signal.copy()
    candidate = np.empty(length)
    is_turn = np.empty(length, np.uint8)
    knots = np.empty((3, length + 2 * MARGIN + 1), np.int64)
    heights = np.empty((2, knots.shape[1]))
    spline = np.empty((6, knots.shape[1]))
    envelopes = np.empty((2, length + BLOCK))
    for found in range(len(imfs)):
        for i in range(length):
            candidate[i] = remainder[i]
        extrema = _sift(candidate, is_turn, knots, heights, spline, envelopes)
        if extrema < 0:
            return found
        for i in range(length):
            remainder[i] -= candidate[i]
        last = found + 1 == len(imfs) or _spread(remainder) < 0.001 or _absolute_sum(remainder) < 0.005
        if last and extrema <= 2:
            return found
        for i in range(length):
            imfs[found, i] = candidate[i]
        if last:
            return found + 1
    return 0


@kernel
def _sift(h: Floats, is_turn: Flags, knots: Ints, heights: Floats, spline: Floats, envelopes: Floats) -> int:
    """Sift `h` in place into an IMF and return its count of extrema, or -1 if it is only a trend."""
    maxima, minima = _find_extrema(h, is_turn, knots)
    for _ in range(MAX_SIFTS):
        if maxima + minima <= 2:
            return -1
        left = _mirror(h, knots, heights, maxima, minima, 1)
        right = _mirror(h, knots, heights, maxima, minima, -1)
        straddles_zero = True
        for kind in (UPPER, LOWER):
            inner = maxima if kind == UPPER else minima
            count = _gather_knots(h, knots, heights, kind, left[kind], inner, right[kind])
            sign = 1.0 - 2.0 * kind
            for j in range(count):
                straddles_zero &= heights[kind, j] * sign >= 0
            _fit_spline(knots, heights, kind, count, spline)
            _draw_spline(knots, heights, kind, count, spline, envelopes)
        settled = straddles_zero and _is_settled(h, envelopes)
        for i in range(len(h)):
            h[i] -= 0.5 * (envelopes[UPPER, i] + envelopes[LOWER, i])
        maxima, minima = _find_extrema(h, is_turn, knots)
        if settled and abs(maxima + minima - _zero_crossings(h)) < 2:
            break
    return maxima + minima


@kernel
def _find_extrema(h: Floats, is_turn: Flags, knots: Ints) -> tuple[int, int]:
    ties = int(h[1] == h[0])
    for i in range(len(h) - 2):
        ties += h[i + 2] == h[i + 1]
        is_turn[i] = (h[i + 1] > h[i]) != (h[i + 2] > h[i + 1])
    if ties:
        return _find_extrema_among_ties(h, knots)
    # Without ties the two kinds alternate. Every position is written and only turns are kept,
    # as a branch here would be mispredicted.
    turns = 0
    for i in range(len(h) - 2):
        knots[TURNS, unsigned(turns)] = i + 1
        turns += is_turn[i]
    first_maximum = int(h[1] < h[0])
    maxima = (turns + 1 - first_maximum) // 2
    for j in range(maxima):
        knots[UPPER, MARGIN + j] = knots[TURNS, unsigned(2 * j + first_maximum)]
    for j in range(turns - maxima):
        knots[LOWER, MARGIN + j] = knots[TURNS, unsigned(2 * j + 1 - first_maximum)]
    return maxima, turns - maxima


@kernel
def _find_extrema_among_ties(h: Floats, knots: Ints) -> tuple[int, int]:
    """A flat run counts once, at its middle. Runs that start at samples 0 and 1 copy PyEMD's quirks."""
    last = len(h) - 1
    maxima = minima = start = 0
    while start < last:
        end = start
        while end < last and h[end + 1] == h[start]:
            end += 1
        ignored = end == last or end == 0 or (start == 1 and end > 1)
        if not ignored:
            before = h[start] - h[start - 1] if start > 0 else h[last] - h[last - 1]
            after = h[end + 1] - h[end]
            middle = int(np.rint((start + end) / 2))
            if before > 0 and after < 0:
                knots[UPPER, MARGIN + maxima] = middle
                maxima += 1
            elif before < 0 and after > 0:
                knots[LOWER, MARGIN + minima] = middle
                minima += 1
        start = end + 1
    return maxima, minima


@kernel
def _mirror(
    h: Floats, knots: Ints, heights: Floats, maxima: int, minima: int, inward: int
) -> tuple[int, int]:
    """Reflect extrema beyond the left end (`inward` 1) or the right (-1); return how many of each kind."""
    edge = 0 if inward == 1 else len(h) - 1
    counts = (maxima, minima)
    outermost = (MARGIN, MARGIN) if inward == 1 else (MARGIN + maxima - 1, MARGIN + minima - 1)
    # Kind `near` has the extremum closest to the edge.
    near = UPPER if (knots[UPPER, outermost[UPPER]] - knots[LOWER, outermost[LOWER]]) * inward < 0 else LOWER
    far = 1 - near
    axis, skipped = edge, 0
    near_count, far_count = min(2, counts[near]), min(2, counts[far])
    edge_is_knot = (h[edge] - h[knots[far, outermost[far]]]) * (1 - 2 * near) <= 0
    if edge_is_knot:
        far_count = 2
    elif counts[near] > 1:
        pivot = knots[near, outermost[near]]
        reflected = min(2, counts[near] - 1)
        near_reach = 2 * pivot - knots[near, outermost[near] + inward * reflected]
        far_reach = 2 * pivot - knots[far, outermost[far] + inward * (far_count - 1)]
        if (near_reach - edge) * inward <= 0 and (far_reach - edge) * inward <= 0:
            axis, skipped, near_count = pivot, 1, reflected
    for kind, count, shift in ((near, near_count, skipped), (far, far_count, -int(edge_is_knot))):
        for j in range(count):
            source = edge if j + shift < 0 else knots[kind, outermost[kind] + inward * (j + shift)]
            knots[kind, outermost[kind] - inward * (j + 1)] = 2 * axis - source
            heights[kind, outermost[kind] - inward * (j + 1)] = h[source]
    return (near_count, far_count) if near == UPPER else (far_count, near_count)


@kernel
def _gather_knots(
    h: Floats, knots: Ints, heights: Floats, kind: int, left: int, inner: int, right: int
) -> int:
    """Line up the extrema and their mirror images from column 0, one for each position; return the count."""
    for j in range(inner):
        heights[kind, MARGIN + j] = h[unsigned(knots[kind, MARGIN + j])]
    start, end = MARGIN - left, MARGIN + inner + right
    # Only an extremum on the edge can coincide with its image.
    if start == 0 and knots[kind, MARGIN] > 0 and knots[kind, MARGIN + inner - 1] < len(h) - 1:
        return end
    count = 0
    previous = knots[kind, start] - 1
    for j in range(start, end):
        position = knots[kind, unsigned(j)]
        knots[kind, unsigned(count)] = position
        heights[kind, unsigned(count)] = heights[kind, unsigned(j)]
        count += position != previous
        previous = position
    return count


@kernel
def _fit_spline(knots: Ints, heights: Floats, kind: int, count: int, spline: Floats) -> None:
    """A not-a-knot cubic spline, or a natural one through three knots."""
    for j in range(count - 1):
        spline[WIDTH, j] = knots[kind, j + 1] - knots[kind, j]
    for j in range(count - 1):
        spline[CHORD, j] = (heights[kind, j + 1] - heights[kind, j]) / spline[WIDTH, j]
    _solve_slopes(count, spline)
    for j in range(count - 1):
        inverse = 1.0 / spline[WIDTH, j]
        bend = (spline[SLOPE, j] + spline[SLOPE, j + 1] - 2.0 * spline[CHORD, j]) * inverse
        spline[SQUARE, j] = (spline[CHORD, j] - spline[SLOPE, j]) * inverse - bend
        spline[CUBE, j] = bend * inverse


@kernel
def _solve_slopes(count: int, spline: Floats) -> None:
    """The Thomas algorithm: going right, each slope is put as `constant - factor * the next slope`.

    Both are carried over a common denominator, so that no step waits for the last one's division.
    """
    last = count - 1
    denominator, factor, constant = _end_condition(spline, 0, 1, count)
    spline[FACTOR, 0], spline[SLOPE, 0] = factor / denominator, constant / denominator
    for first in range(0, last - 1, STEPS_BETWEEN_RESCALING):
        denominator, factor, constant = 1.0, spline[FACTOR, first], spline[SLOPE, first]
        for j in range(first, min(first + STEPS_BETWEEN_RESCALING, last - 1)):
            outer, inner = unsigned(j), unsigned(j + 1)
            before, after = spline[WIDTH, outer], spline[WIDTH, inner]
            total = 3.0 * (after * spline[CHORD, outer] + before * spline[CHORD, inner])
            denominator, factor, constant = (
                2.0 * (before + after) * denominator - after * factor,
                before * denominator,
                total * denominator - after * constant,
            )
            inverse = 1.0 / denominator
            spline[FACTOR, inner], spline[SLOPE, inner] = factor * inverse, constant * inverse
    own, neighbour, total = _end_condition(spline, last - 1, last - 2, count)
    slope = (total - neighbour * spline[SLOPE, last - 1]) / (own - neighbour * spline[FACTOR, last - 1])
    spline[SLOPE, last] = slope
    # Two knots a step, so that each step waits for one multiplication, not two.
    for j in range(last - 1, 0, -2):
        near, far = unsigned(j), unsigned(j - 1)
        constant, factor = spline[SLOPE, near], spline[FACTOR, near]
        spline[SLOPE, near] = constant - factor * slope
        slope = (spline[SLOPE, far] - spline[FACTOR, far] * constant) + (spline[FACTOR, far] * factor) * slope
        spline[SLOPE, far] = slope
    if last % 2:
        spline[SLOPE, 0] -= spline[FACTOR, 0] * slope


@kernel
def _end_condition(spline: Floats, outer: int, inner: int, count: int) -> tuple[float, float, float]:
    """The equation of an end knot: its own coefficient, its neighbour's, and the right-hand side."""
    if count == 3:
        return 2.0, 1.0, 3.0 * spline[CHORD, outer]
    a, b = spline[WIDTH, outer], spline[WIDTH, inner]
    return b, a + b, ((3 * a + 2 * b) * b * spline[CHORD, outer] + a * a * spline[CHORD, inner]) / (a + b)


@kernel
def _draw_spline(
    knots: Ints, heights: Floats, kind: int, count: int, spline: Floats, envelopes: Floats
) -> None:
    """Segments are drawn in whole blocks, each over the last one's excess: exact lengths mispredict."""
    length = envelopes.shape[1] - BLOCK
    for j in range(count - 1):
        start = max(knots[kind, j], 0)
        end = min(knots[kind, j + 1] + (j == count - 2), length)
        constant, linear = heights[kind, j], spline[SLOPE, j]
        square, cube = spline[SQUARE, j], spline[CUBE, j]
        offset = float(start - knots[kind, j])
        for i in range((end - start + BLOCK - 1) & -BLOCK):
            t = offset + i
            envelopes[kind, unsigned(start + i)] = constant + t * (linear + t * (square + t * cube))


@summing_kernel
def _is_settled(h: Floats, envelopes: Floats) -> bool:
    """Whether taking the envelopes' mean from `h` changes it little enough to stop."""
    mean_energy = energy = sifted_energy = relative_change = 0.0
    for i in range(len(h)):
        mean = 0.5 * (envelopes[UPPER, i] + envelopes[LOWER, i])
        sifted = h[i] - mean
        mean_energy += mean * mean
        energy += h[i] * h[i]
        sifted_energy += sifted * sifted
        relative_change += (mean / sifted) ** 2
    if sifted_energy < 1e-10:
        return False
    return mean_energy / energy < 0.2 or relative_change < 0.2 or mean_energy / _spread(h) < 0.001


@kernel
def _zero_crossings(h: Floats) -> int:
    crossings = int(h[0] == 0)
    for i in range(len(h) - 1):
        crossings += (h[i] * h[i + 1] < 0) | ((h[i + 1] == 0) & (h[i] != 0))
    return crossings


@kernel
def _spread(h: Floats) -> float:
    low = high = float(h[0])
    for i in range(len(h)):
        low, high = min(low, h[i]), max(high, h[i])
    return high - low


@summing_kernel
def _absolute_sum(h: Floats) -> float:
    total = 0.0
    for i in range(len(h)):
        total += abs(h[i])
    return total


@kernel
def add_noisy_imfs(signal: Floats, noise: Floats, level: float, totals: Floats) -> None:
    """Add to `totals` the IMFs of `signal + level * row`, for each row of `noise`."""
    imfs = np.empty(totals.shape)
    for trial in range(len(noise)):
        for k in range(emd(signal + level * noise[trial], imfs)):
            for i in range(len(signal)):
                totals[k, i] += imfs[k, i]

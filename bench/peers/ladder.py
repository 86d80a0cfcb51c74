"""strategies/hma_cross.strat, with three ways to compute a weighted average."""

from collections.abc import Callable

import numpy as np
import talib
from numba import njit, prange

from bars import Floats

from . import Peer

FEE_PCT = 0.09


@njit(cache=True)
def direct_wma(x: Floats, n: int) -> Floats:
    averages = np.full(len(x), np.nan)
    for end in range(n - 1, len(x)):
        weighted = 0.0
        for i in range(n):
            weighted += x[end - n + 1 + i] * (i + 1)
        averages[end] = weighted / (n * (n + 1) / 2)
    return averages


@njit(cache=True)
def running_wma(x: Floats, n: int) -> Floats:
    """Constant work a bar. The sums are of distances from the first value, which keeps their drift small."""
    averages = np.full(len(x), np.nan)
    start = 0
    while start < len(x) and np.isnan(x[start]):
        start += 1
    window, weighted, per_weight = 0.0, 0.0, 2 / (n * (n + 1))
    for t in range(start, len(x)):
        entering = x[t] - x[start]
        leaving = x[t - n] - x[start] if t - n >= start else 0.0
        weighted += n * entering - window
        window += entering - leaving
        if t - start >= n - 1:
            averages[t] = weighted * per_weight + x[start]
    return averages


def talib_wma(x: Floats, n: int) -> Floats:
    return x if n == 1 else talib.WMA(x, n)


@njit(cache=True)
def reversals(close: Floats, fast: Floats, slow: Floats) -> tuple[int, float]:
    trades, pnl_pct, side, entry = 0, 0.0, 0, 0.0
    for t in range(len(close)):
        wanted = 1 if fast[t] < slow[t] else -1 if fast[t] >= slow[t] else side
        if wanted == side:
            continue
        if side != 0:
            trades += 1
            pnl_pct += side * (close[t] - entry) / entry * 100 - FEE_PCT
        side, entry = wanted, close[t]
    return trades, pnl_pct


def peer(wma: Callable[[Floats, int], Floats], parallel: bool) -> Peer:
    def sweep(close: Floats, lengths: np.ndarray) -> Floats:
        metrics = np.empty((len(lengths), 2))
        for k in prange(len(lengths)):
            n = lengths[k]
            half = wma(close, round(n / 2))
            hull = wma(2 * half - wma(close, n), round(n**0.5))
            hull3 = wma(3 * wma(close, round(n / 6)) - wma(close, round(n / 4)) - half, round(n / 2))
            metrics[k, 0], metrics[k, 1] = reversals(close, hull, hull3)
        return metrics

    run = njit(parallel=True)(sweep) if parallel else sweep
    return lambda bars, grid: run(bars.close, grid[:, 0].astype(int))

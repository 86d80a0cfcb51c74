"""What a user would write, or pick, in place of stratc.

A peer takes bars and a grid, which has a row of params for each combination. It returns a row of metrics for each.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from bars import Bars, Floats, Ints

Peer = Callable[[Bars, Floats], Floats]

FEE = 0.0001
# Values closer than this tie in stratc. Where prices often tie with an indicator, a peer shifts the indicator by it.
TIE = 1e-12


def shared(indicator: Callable[[int], np.ndarray], windows: Floats) -> tuple[np.ndarray, Ints]:
    """The indicator once for each distinct window, and the row of that table for each of `windows`."""
    distinct, rows = np.unique(windows.astype(int), return_inverse=True)
    return np.array([indicator(int(n)) for n in distinct]), rows.reshape(windows.shape)


@njit(inline="always")
def marked(equity: float, peak: float, trough: float) -> tuple[float, float]:
    """The highest equity so far, and the lowest share of it, after one more bar."""
    peak = max(peak, equity)
    if equity < trough * peak:
        trough = equity / peak
    return peak, trough


@njit(inline="always")
def figures(trades: int, equity: float, trough: float) -> tuple[float, float, float]:
    """The trades, the return and the drawdown of an account that began with 1."""
    return float(trades), 100 * (equity - 1), 100 * (1 - trough)

"""every_bar.strat. The crosses of each average are found once."""

import numpy as np
import talib
from numba import njit, prange

from bars import Bars, Floats, Ints

from . import FEE, TIE, figures, marked, shared


def crosses_above_average(close: Floats, n: int) -> np.ndarray:
    average = talib.SMA(close, n) * (1 + TIE)
    return (close > average) & np.append(False, (close <= average)[:-1])


@njit(parallel=True, cache=True)
def sweep(close: Floats, crosses: np.ndarray, rows: Ints, grid: Floats) -> Floats:
    metrics = np.empty((len(grid), 3))
    for k in prange(len(grid)):
        crossed, hold, rate, floor = crosses[rows[k]], int(grid[k, 1]), 1 / grid[k, 2], 1 - grid[k, 3]
        trades, cash, units, due, usual, peak, trough = 0, 1.0, 0.0, 0, 1.0, 1.0, 1.0
        for t in range(len(close)):
            equity = cash + units * close[t]
            usual = usual * (1 - rate) + equity * rate
            slump = equity < usual * floor
            if units > 0:
                if t >= due or slump:
                    equity *= 1 - FEE
                    trades, cash, units = trades + 1, equity, 0.0
            elif crossed[t] and not slump:
                equity /= 1 + FEE
                cash, units, due = 0.0, equity / close[t], t + hold
            peak, trough = marked(equity, peak, trough)
        metrics[k, 0], metrics[k, 1], metrics[k, 2] = figures(trades, cash + units * close[-1], trough)
    return metrics


def numba(bars: Bars, grid: Floats) -> Floats:
    return sweep(bars.close, *shared(lambda n: crosses_above_average(bars.close, n), grid[:, 0]), grid)

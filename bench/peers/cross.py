"""sma_grid.strat and stop_grid.strat. A grid of two columns has no stops."""

import numpy as np
import talib
from numba import njit, prange

from bars import Bars, Floats, Ints

from . import FEE, figures, marked, shared


def averages(bars: Bars, grid: Floats) -> tuple[Floats, Ints]:
    return shared(lambda n: talib.SMA(bars.close, n), grid[:, :2])


@njit(parallel=True, cache=True)
def sweep(opens: Floats, high: Floats, low: Floats, close: Floats, sma: Floats, rows: Ints, stops: Floats) -> Floats:
    metrics = np.empty((len(rows), 3))
    for k in prange(len(rows)):
        fast, slow = sma[rows[k, 0]], sma[rows[k, 1]]
        trail, gain = (stops[k, 0], stops[k, 1]) if stops.shape[1] else (0.0, 0.0)
        trades, cash, units, top, target, peak, trough = 0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0
        for t in range(1, len(close)):
            if units > 0:
                fill = 0.0
                if trail > 0:
                    stop = top * (1 - trail)
                    if opens[t] <= stop or opens[t] >= target:
                        fill = opens[t]
                    elif low[t] <= stop:
                        fill = stop
                    elif high[t] >= target:
                        fill = target
                    top = max(top, high[t])
                if fill == 0 and fast[t] < slow[t] and fast[t - 1] >= slow[t - 1]:
                    fill = close[t]
                if fill > 0:
                    trades, cash, units = trades + 1, units * fill * (1 - FEE), 0.0
            if units == 0 and fast[t] > slow[t] and fast[t - 1] <= slow[t - 1]:
                cash, units = 0.0, cash / (close[t] * (1 + FEE))
                top, target = close[t], close[t] * (1 + gain)
            peak, trough = marked(cash + units * close[t], peak, trough)
        metrics[k, 0], metrics[k, 1], metrics[k, 2] = figures(trades, cash + units * close[-1], trough)
    return metrics


def numba(bars: Bars, grid: Floats) -> Floats:
    return sweep(bars.open, bars.high, bars.low, bars.close, *averages(bars, grid), grid[:, 2:].copy())


def signals(bars: Bars, grid: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Entries and exits, a row for each combination."""
    sma, rows = averages(bars, grid)
    fast, slow = sma[rows[:, 0]], sma[rows[:, 1]]
    warm = np.roll(~np.isnan(slow), 1, axis=1)
    entries, exits = (side & ~np.roll(side, 1, axis=1) & warm for side in (fast > slow, fast < slow))
    return entries, exits


def vectorbt(bars: Bars, grid: Floats, engine: str) -> Floats:
    import pandas as pd
    from vectorbt import Portfolio

    entries, exits = signals(bars, grid)
    options: dict[str, object] = {"fees": FEE, "freq": "1min", "engine": engine}
    if grid.shape[1] > 2:
        options |= {"sl_stop": grid[None, :, 2], "sl_trail": True, "tp_stop": grid[None, :, 3]}
        options |= {"open": pd.Series(bars.open), "high": pd.Series(bars.high), "low": pd.Series(bars.low)}
    result = Portfolio.from_signals(pd.Series(bars.close), entries.T, exits.T, **options)
    return np.column_stack([result.trades.closed.count(), 100 * result.total_return(), -100 * result.max_drawdown()])


def raptorbt(bars: Bars, grid: Floats) -> Floats:
    """Gives the trades alone, since its other figures close the last position."""
    from raptorbt import BacktestConfig, BatchSingleItem, batch_single_backtest

    items = [BatchSingleItem(str(k), *pair) for k, pair in enumerate(zip(*signals(bars, grid), strict=True))]
    config = BacktestConfig(initial_capital=1e9, fees=FEE)
    results = batch_single_backtest(bars.time * 1_000_000, *bars[1:], items, config)
    return np.array([[sum(trade.exit_reason != "EndOfData" for trade in result.trades())] for _, result in results])

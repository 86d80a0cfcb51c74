"""The strategies that buy a cross of an average, and differ in how they filter it and leave."""

from typing import Any

import numpy as np
import talib

from bars import Bars, Floats

from .. import TIE
from . import indicators
from .account import Position
from .indicators import atr, crossings
from .rules import Decision, order, swept
from .tables import Table, everywhere, table


def entries(bars: Bars, lengths: Floats) -> Table:
    return table(lambda n: crossings(bars.close, talib.EMA(bars.close, n), TIE) > 0, lengths)


@swept()
def chandelier_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    crossed, (top, ranges), drop = inputs
    return order(int(crossed[t]), stop=top[t] - drop * ranges[t]), memory


def chandelier(bars: Bars, grid: Floats) -> Floats:
    stops = table(lambda n: (talib.MAX(bars.high, n), atr(bars, n)), grid[:, 1])
    return chandelier_sweep(bars, grid, entries(bars, grid[:, 0]), stops, grid[:, 2])


@swept(first_memory=False)
def break_even_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    crossed, ranges, trigger, stop, target = inputs
    entry = position.entry_price
    safe = position.side > 0 and (memory or bars.close[t] > entry + trigger * ranges[t])
    level = entry if safe else np.nan
    return order(int(crossed[t]), stop_distance=stop * ranges[t], target_distance=target * ranges[t], stop=level), safe


def break_even(bars: Bars, grid: Floats) -> Floats:
    return break_even_sweep(bars, grid, entries(bars, grid[:, 0]), everywhere(atr(bars, 30), grid), *grid.T[1:])


@swept()
def trend_filter_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    rising, crossed, hold = inputs
    if position.side:
        return order(0, position.bars_held >= hold or not rising[t]), memory
    return order(int(rising[t] & crossed[t])), memory


def trend_filter(bars: Bars, grid: Floats) -> Floats:
    candles = {timeframe: indicators.candles(bars, int(timeframe)) for timeframe in np.unique(grid[:, 0])}

    def rising(timeframe: int, n: int) -> np.ndarray:
        closes, finished = candles[timeframe]
        return np.append(False, closes > talib.EMA(closes, n))[finished]

    filters = table(rising, *grid.T[:2])
    return trend_filter_sweep(bars, grid, filters, entries(bars, grid[:, 2]), grid[:, 3].astype(int))

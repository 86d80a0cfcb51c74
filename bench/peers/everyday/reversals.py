"""The strategies that are always in the market, and reverse at a cross or at a line with memory."""

from typing import Any

import numpy as np
import talib

from bars import Bars, Floats

from .. import TIE
from . import indicators
from .account import Position
from .indicators import atr
from .rules import Decision, order, sign_change, swept
from .tables import everywhere, table


@swept(first_memory=np.nan)
def cross_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    fast, slow = inputs
    gap = fast[t] - slow[t]
    return order(sign_change(gap, memory)), gap


def ema_cross(bars: Bars, grid: Floats) -> Floats:
    fast, slow = (table(lambda n: talib.EMA(bars.close, n), lengths) for lengths in grid.T)
    return cross_sweep(bars, grid, fast, slow)


def alma_cross(bars: Bars, grid: Floats) -> Floats:
    fast, slow = (table(lambda n: indicators.alma(bars.close, n, 0.85, 6.0), lengths) for lengths in grid.T)
    return cross_sweep(bars, grid, fast, slow)


def kama_cross(bars: Bars, grid: Floats) -> Floats:
    fast = table(lambda n: talib.KAMA(bars.close, n), grid[:, 0])
    return cross_sweep(bars, grid, fast, table(lambda n: talib.EMA(bars.close, n), grid[:, 1]))


@swept(first_memory=(0.0, np.nan))
def macd_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    fast, slow, n, rate, seeded = inputs
    signal, before = memory
    line = fast[t] - slow[t]
    if t > seeded:
        signal = signal * (1 - rate) + line * rate
    else:
        signal += line / n if t > seeded - n else 0.0
        if t < seeded:
            return order(0), (signal, before)
    return order(sign_change(line - signal, before)), (signal, line - signal)


def macd(bars: Bars, grid: Floats) -> Floats:
    fast, slow = (table(lambda n: talib.EMA(bars.close, n), lengths) for lengths in grid.T[:2])
    n = grid[:, 2]
    return macd_sweep(bars, grid, fast, slow, n, 2 / (n + 1), (grid[:, 1] + n - 2).astype(int))


@swept(first_memory=(np.nan, np.nan, True))
def supertrend_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    ranges, middle, width = inputs
    upper, lower, was_rising = memory
    top, bottom, before = middle[t] + width * ranges[t], middle[t] - width * ranges[t], bars.close[t - 1]
    upper = min(top, upper) if before <= upper else top
    lower = max(bottom, lower) if before >= lower else bottom
    if (bars.close[t] < lower and not np.isnan(memory[0])) if was_rising else bars.close[t] > upper:
        return order(-1 if was_rising else 1), (upper, lower, not was_rising)
    return order(0), (upper, lower, was_rising)


def supertrend(bars: Bars, grid: Floats) -> Floats:
    ranges, middle = table(lambda n: atr(bars, n), grid[:, 0]), everywhere((bars.high + bars.low) / 2, grid)
    return supertrend_sweep(bars, grid, ranges, middle, grid[:, 1])


@swept(first_memory=(True, 0.0, 0.0, 0.0))
def sar_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    tops, bottoms, step, limit = inputs
    rising, level, extreme, pace = memory
    high, low, top, bottom = bars.high[t], bars.low[t], tops[t], bottoms[t]
    if t == 1:
        rising = bars.low[0] - low <= max(high - bars.high[0], 0.0) + TIE * low
        level, extreme, pace = (bars.low[0], high, step) if rising else (bars.high[0], low, step)
        top, bottom = high, low
    if rising:
        if low * (1 - TIE) <= level:
            rising, level, extreme, pace = False, max(extreme, top), low, step
        elif high > extreme:
            extreme, pace = high, min(pace + step, limit)
    elif high * (1 + TIE) >= level:
        rising, level, extreme, pace = True, min(extreme, bottom), high, step
    elif low < extreme:
        extreme, pace = low, min(pace + step, limit)
    moved = level * (1 - pace) + extreme * pace
    if rising:
        return order(int(bars.close[t] > level)), (rising, min(moved, bottom), extreme, pace)
    return order(-int(bars.close[t] < level)), (rising, max(moved, top), extreme, pace)


def sar(bars: Bars, grid: Floats) -> Floats:
    tops, bottoms = everywhere(talib.MAX(bars.high, 2), grid), everywhere(talib.MIN(bars.low, 2), grid)
    return sar_sweep(bars, grid, tops, bottoms, *grid.T)


@swept(first_memory=np.nan)
def ratchet_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    prices, gap = inputs
    price, was_above = prices[t], prices[t - 1] > memory
    if price <= memory:
        return order(-1), price * (1 + gap) if was_above else min(memory, price * (1 + gap))
    return order(int(not np.isnan(price))), max(memory, price * (1 - gap)) if was_above else price * (1 - gap)


def ratchet(bars: Bars, grid: Floats) -> Floats:
    return ratchet_sweep(bars, grid, table(lambda n: talib.EMA(bars.close, n), grid[:, 0]), grid[:, 1])

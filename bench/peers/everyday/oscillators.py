"""The strategies that enter and leave at levels of an oscillator."""

from typing import Any

import numpy as np
import talib

from bars import Bars, Floats

from . import indicators
from .account import Position
from .indicators import crossings
from .rules import Decision, direction, falls_through, order, rises_through, swept
from .tables import table

# The running sums behind a stochastic drift by less than this share of it.
STOCHASTIC_TIE = 1e-10


@swept()
def rsi_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    rsi, oversold, overbought = inputs
    if position.side:
        return order(0, rsi[t] > overbought), memory
    return order(int(rises_through(rsi, t, oversold))), memory


def rsi_levels(bars: Bars, grid: Floats) -> Floats:
    return rsi_sweep(bars, grid, table(lambda n: talib.RSI(bars.close, n), grid[:, 0]), *grid.T[1:])


@swept()
def stochastic_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    (crosses, d), oversold, overbought = inputs
    if position.side:
        return order(0, (crosses[t] < 0) & (d[t] > overbought)), memory
    return order(int((crosses[t] > 0) & (d[t] < oversold))), memory


def stochastic(bars: Bars, grid: Floats) -> Floats:
    raw = {n: talib.STOCHF(bars.high, bars.low, bars.close, int(n), 1)[0] for n in np.unique(grid[:, 0])}

    def lines(n: int, smooth: int, signal: int) -> tuple[np.ndarray, Floats]:
        k = talib.SMA(raw[n], smooth)
        d = talib.SMA(k, signal)
        return crossings(k, d, STOCHASTIC_TIE), d

    return stochastic_sweep(bars, grid, table(lines, *grid.T[:3]), *grid.T[3:])


@swept()
def zscore_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    score, level = inputs
    enter = direction(rises_through(score, t, -level), falls_through(score, t, level))
    return order(enter, position.side * score[t] > 0), memory


def zscore(bars: Bars, grid: Floats) -> Floats:
    close = bars.close
    with np.errstate(divide="ignore", invalid="ignore"):
        raw = {n: (close - talib.SMA(close, n)) / talib.STDDEV(close, n) for n in set(map(int, grid[:, 0]))}
    scores = table(lambda n, smooth: indicators.smoothed(raw[n], smooth, 2 / (smooth + 1)), *grid.T[:2])
    return zscore_sweep(bars, grid, scores, grid[:, 2])


@swept()
def cci_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    cci, adx, level, strong = inputs
    enter = direction(rises_through(cci, t, level), falls_through(cci, t, -level)) if adx[t] > strong else 0
    return order(enter, position.side * cci[t] < 0), memory


def cci_adx(bars: Bars, grid: Floats) -> Floats:
    price = talib.TYPPRICE(bars.high, bars.low, bars.close)
    cci = table(lambda n: indicators.cci(price, talib.SMA(price, n), n), grid[:, 0])
    adx = table(lambda n: indicators.adx(bars.high, bars.low, n), grid[:, 2])
    return cci_sweep(bars, grid, cci, adx, grid[:, 1], grid[:, 3])


@swept()
def regression_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    (r, sides), fit, fade = inputs
    if position.side * r[t] >= fade:
        return order(0), memory
    return order(direction((r[t] > fit) & (sides[t] < 0), (r[t] < -fit) & (sides[t] > 0)), True), memory


def regression(bars: Bars, grid: Floats) -> Floats:
    return regression_sweep(bars, grid, table(lambda n: indicators.trend_fit(bars.close, n), grid[:, 0]), *grid.T[1:])

"""The strategies that trade a break of a band or a channel."""

from typing import Any

import numpy as np
import talib

from bars import Bars, Floats

from .. import TIE
from . import indicators
from .account import Position
from .indicators import atr
from .rules import Decision, direction, falls_through, order, rises_through, swept
from .tables import everywhere, table


@swept()
def bands_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    (mean, score), ranges, width, stop = inputs
    enter = direction(falls_through(score, t, -width), rises_through(score, t, width))
    return order(enter, stop_distance=stop * ranges[t], target=mean[t]), memory


def bands(bars: Bars, grid: Floats) -> Floats:
    def mean_and_score(n: int) -> tuple[Floats, Floats]:
        mean = talib.SMA(bars.close, n)
        return mean, (bars.close - mean) / np.maximum(talib.STDDEV(bars.close, n), TIE * mean)

    return bands_sweep(bars, grid, table(mean_and_score, grid[:, 0]), everywhere(atr(bars, 20), grid), *grid.T[1:])


@swept()
def squeeze_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    (needed, momentum), width = inputs
    released = (needed[t - 1] < width) & (needed[t] >= width)
    return order(int(momentum[t]) if released else 0, position.side * momentum[t] < 0), memory


def squeeze(bars: Bars, grid: Floats) -> Floats:
    close = bars.close

    def series(n: int) -> tuple[Floats, np.ndarray]:
        """The width above which the channel holds both bands, and the sign of the momentum."""
        reach = 2 * talib.STDDEV(close, n) + np.abs(talib.SMA(close, n) - talib.EMA(close, n))
        momentum = talib.MOM(close, n)
        return reach / atr(bars, n), (momentum > 0).view(np.int8) - (momentum < 0).view(np.int8)

    return squeeze_sweep(bars, grid, table(series, grid[:, 0]), grid[:, 1])


@swept()
def donchian_sweep(bars: Bars, t: int, inputs: Any, position: Position, memory: Any) -> Decision:
    entries, exits, ranges, stop = inputs
    risk = stop * ranges[t]
    leave = position.side * exits[t] < 0
    return order(int(entries[t]), leave, stop_distance=risk, units=0.0025 * position.equity / risk), memory


def donchian(bars: Bars, grid: Floats) -> Floats:
    entries, exits = (table(lambda n: indicators.breaks(bars, n), lengths) for lengths in grid.T[:2])
    return donchian_sweep(bars, grid, entries, exits, everywhere(atr(bars, 30), grid), grid[:, 2])

"""The account loop. It is compiled again around each rule, so a stop or a size that a rule never sets costs nothing.

Orders fill at the next open. There is no test for ruin, which none of these strategies comes near.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange

from bars import Bars, Floats

from .. import FEE, TIE, figures, marked
from .tables import by_combination

# No reference counts and no checks for division by zero, which would each cost more than most rules do.
LEAN = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
inlined = njit(forceinline=True, **LEAN)


class Position(NamedTuple):
    side: int
    entry_price: float
    bars_held: int
    equity: float


class Order(NamedTuple):
    """What a rule asks for at a close."""

    enter: int
    leave: bool
    # These are read at an entry. Distances are in price units, and 0 is no stop, no target, or all of the equity.
    stop_distance: float
    target_distance: float
    units: float
    # These levels hold for the next bar alone.
    stop: float
    target: float


# A rule takes the bars, a bar's number, its combination's inputs, the position and its memory. It returns an order
# and its new memory.
Rule = Callable[[Bars, int, Any, Position, Any], tuple[Order, Any]]


@inlined
def higher(a: float, b: float) -> float:
    return a if a > b or np.isnan(b) else b


@inlined
def lower(a: float, b: float) -> float:
    return a if a < b or np.isnan(b) else b


@inlined
def exit_price(bars: Bars, t: int, side: int, stop: float, target: float, order: Order) -> float:
    """Where a stop or a target fills in this bar, or NaN if none does."""
    low, high = bars.low[t] * (1 - TIE), bars.high[t] * (1 + TIE)
    if side > 0:
        stop, target = higher(order.stop, stop), lower(order.target, target)
        stopped, reached = low <= stop, high >= target
    else:
        stop, target = lower(order.stop, stop), higher(order.target, target)
        stopped, reached = high >= stop, low <= target
    if not (stopped or reached):
        return np.nan
    price = bars.open[t]
    if side * (price - stop) <= TIE * price or side * (target - price) <= TIE * price:
        return price
    return stop if stopped else target


def sweeper(rule: Rule, first_memory: object = 0.0) -> Callable[..., Floats]:
    """A parallel sweep of the rule. It takes the bars, the grid, and the tables and params that the rule reads."""

    @njit(**LEAN)
    def trade(bars: Bars, inputs: Any) -> tuple[float, float, float]:
        trades, side, entered, memory = 0, 0, 0, first_memory
        cash, units, entry, stop, target, equity, peak, trough = 1.0, 0.0, 0.0, np.nan, np.nan, 1.0, 1.0, 1.0
        # Every rule is still warming up on the first bar.
        for signal in range(1, len(bars.close) - 1):
            order, memory = rule(bars, signal, inputs, Position(side, entry, signal - entered, equity), memory)
            t = signal + 1
            enters = (order.enter != 0) & (order.enter != side)
            if enters or (side != 0 and order.leave):
                price = bars.open[t]
                if side != 0:
                    trades, cash, units, side = trades + 1, cash + (units - abs(units) * FEE) * price, 0.0, 0
                if enters and order.stop_distance >= 0 and order.target_distance >= 0:
                    size = order.units if order.units else cash / (price * (1 + FEE))
                    side, entered, entry, units = order.enter, t, price, order.enter * size
                    cash -= (units + size * FEE) * price
                    stop = price - side * order.stop_distance if order.stop_distance else np.nan
                    target = price + side * order.target_distance if order.target_distance else np.nan
            elif side == 0:
                continue
            if side != 0:
                price = exit_price(bars, t, side, stop, target, order)
                if not np.isnan(price):
                    trades, cash, units, side = trades + 1, cash + (units - abs(units) * FEE) * price, 0.0, 0
            equity = cash + units * bars.close[t]
            peak, trough = marked(equity, peak, trough)
        return figures(trades, equity, trough)

    @njit(parallel=True)
    def trade_all(bars: Bars, inputs: Any) -> Floats:
        metrics = np.empty((len(inputs), 3))
        for k in prange(len(inputs)):
            metrics[k, 0], metrics[k, 1], metrics[k, 2] = trade(bars, inputs[np.int64(k)])
        return metrics

    return lambda bars, grid, *columns: trade_all(bars, by_combination(len(grid), columns))

"""What the rules are built from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bars import Floats

from .account import Order, inlined, sweeper

# An order, and the rule's memory for the next bar.
Decision = tuple[Order, Any]


def swept(first_memory: object = 0.0) -> Callable[[Callable[..., Decision]], Callable[..., Floats]]:
    """Turns a rule into its sweep."""
    return lambda rule: sweeper(inlined(rule), first_memory)


@inlined
def order(
    enter: int,
    leave: bool = False,
    stop_distance: float = 0.0,
    target_distance: float = 0.0,
    units: float = 0.0,
    stop: float = np.nan,
    target: float = np.nan,
) -> Order:
    """The defaults are here because numba cannot compile those of a named tuple."""
    return Order(enter, leave, stop_distance, target_distance, units, stop, target)


@inlined
def direction(long: bool, short: bool) -> int:
    return 1 if long else -1 if short else 0


@inlined
def rises_through(x: Floats, t: int, level: float) -> bool:
    return (x[t] > level) & (x[t - 1] <= level)


@inlined
def falls_through(x: Floats, t: int, level: float) -> bool:
    return (x[t] < level) & (x[t - 1] >= level)


@inlined
def sign_change(now: float, before: float) -> int:
    """1 for a cross above zero, and -1 for one below. One product rules out most bars."""
    if now * before > 0:
        return 0
    return direction(now > 0 and before <= 0, now < 0 and before >= 0)

"""Computes each series once for each distinct choice of the params that it depends on."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba import get_num_threads, njit, types
from numba.extending import overload
from numba.typed import List

from bars import Floats, Ints

# The distinct values of an indicator, and which of them each combination reads.
Table = tuple[Any, Ints]


def table(indicator: Callable[..., object], *params: Floats) -> Table:
    """The indicator takes whole numbers, and gives a series or a tuple of them. A list spares a copy of each."""
    distinct, rows = np.unique(np.column_stack(params).astype(int), axis=0, return_inverse=True)
    with ThreadPoolExecutor(get_num_threads()) as pool:
        return List(pool.map(lambda choice: indicator(*choice), distinct.tolist())), rows.ravel()


def everywhere(series: np.ndarray, grid: Floats) -> Table:
    """A series that every combination reads."""
    return List([series]), np.zeros(len(grid), np.int64)


def picked(columns: tuple[Table | Floats, ...], k: int) -> tuple[Any, ...]:
    """What combination `k` reads: its entry of each table, and its value of each param."""
    raise NotImplementedError("only compiled code can call this")


@overload(picked)
def compiled_picked(columns, k):  # type: ignore[no-untyped-def]  # Numba wants the lambdas' very signature.
    """The columns differ in type, so the tuple is built by recursion as it is compiled."""
    if len(columns) == 0:
        return lambda columns, k: ()
    if isinstance(columns[0], types.Array):
        return lambda columns, k: (columns[0][k],) + picked(columns[1:], k)
    return lambda columns, k: (columns[0][0][columns[0][1][k]],) + picked(columns[1:], k)


@njit
def by_combination(count: int, columns: tuple[Table | Floats, ...]) -> Any:
    """A list with the inputs of each combination."""
    inputs = List()
    for k in range(count):
        inputs.append(picked(columns, k))
    return inputs

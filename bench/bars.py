"""Seeded synthetic bars, written once under target/bench."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "target" / "bench"
MINUTE, DAY = 60_000, 86_400_000
START = 1_483_228_800_000  # 2017-01-01
STEPS_IN_A_BAR = 4

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class Bars(NamedTuple):
    time: Ints  # milliseconds
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats


@dataclass(frozen=True)
class Market:
    name: str
    count: int
    bar_length: int
    price: float
    decimals: int
    volatility: float


# Like Bitcoin in a wild half-year: moves of 0.2% a minute, in bursts, with fat tails.
SMOOTH = Market("smooth", 217_000, MINUTE, price=10_000, decimals=1, volatility=0.0016)
# A cheap coin whose tick is so large that about 42% of the closes are unchanged.
COARSE = Market("coarse", 217_000, MINUTE, price=1.3, decimals=3, volatility=0.00072)
DAILY = Market("daily", 2_000, DAY, price=100, decimals=2, volatility=0.012)


@njit(cache=True)
def walk(random: np.random.Generator, count: int, volatility: float) -> Floats:
    """Rows of the logarithms of open, high, low, close and volume."""
    rows = np.empty((count, 5))
    level, mood, burst = 0.0, 0.0, 0.0
    for t in range(count):
        # Volatility has a part that lasts thousands of bars and one that lasts dozens.
        mood = 0.9997 * mood + 0.0098 * random.normal()
        burst = 0.97 * burst + 0.08 * random.normal()
        step = volatility * np.exp(mood + burst) / np.sqrt(STEPS_IN_A_BAR)
        first = high = low = level
        for _ in range(STEPS_IN_A_BAR):
            # Student's t with unit variance. The faint pull keeps ten million bars near the first price.
            level += step * random.standard_t(4) / np.sqrt(2) - 5e-6 * level
            high, low = max(high, level), min(low, level)
        rows[t] = first, high, low, level, 3 + mood + burst + 0.8 * random.normal()
    return rows


def generated(market: Market, count: int | None = None) -> Path:
    """The market's file, which is written if it is missing. Its name changes with this script."""
    count = count or market.count
    path = FOLDER / f"{market.name}_{count}_{zlib.crc32(Path(__file__).read_bytes()):08x}.csv"
    if not path.exists():
        rows = np.exp(walk(np.random.default_rng(1), count, market.volatility))
        times = pl.Series(START + market.bar_length * np.arange(count)).cast(pl.Datetime("ms"))
        prices = np.round(market.price * rows[:, :4], market.decimals)
        columns = dict(zip(("open", "high", "low", "close"), prices.T, strict=True))
        table = pl.DataFrame({"time": times, **columns, "volume": np.round(rows[:, 4], 8)})
        FOLDER.mkdir(parents=True, exist_ok=True)
        table.write_csv(path.with_suffix(".part"), datetime_format="%Y-%m-%d %H:%M:%S")
        path.with_suffix(".part").replace(path)
    return path


def load(path: Path) -> Bars:
    """Reads a file as `stratc data --out` writes it. The close stands in for a column that it lacks."""
    table = pl.read_csv(path, try_parse_dates=True, infer_schema_length=None)
    names = [name if name in table else "close" for name in Bars._fields[1:]]
    columns = [table[name].cast(pl.Float64).to_numpy(writable=True) for name in names]
    return Bars(table["time"].dt.epoch("ms").to_numpy(writable=True), *columns)

"""Looks for work on which stratc falls off a cliff. Each line compares two runs of the whole process.

Each time is the best of three or, for threads, their median. The long bars take 600 MB under target/bench.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from bars import COARSE, DAILY, FOLDER, ROOT, SMOOTH, generated
from races import CORE
from timing import RELEASE_BUILD

MILLION = 1_000_000
# 20 x 10 pairs of averages, by 5 x 10 or 50 x 100 pairs of stops.
DAILY_AVERAGES = ("--set", "fast=2..40 step 2", "--set", "slow=50..230 step 20")
TEN_THOUSAND_COMBINATIONS = (*DAILY_AVERAGES, "--set", "trail=2%..10% step 2%", "--set", "target=2%..20% step 2%")
MILLION_COMBINATIONS = (*DAILY_AVERAGES, "--set", "trail=0.2%..10% step 0.2%", "--set", "target=0.2%..20% step 0.2%")


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float


@dataclass(frozen=True)
class Bench:
    binary: Path
    repeats: int
    long_bars: int
    out: Path

    def sweep(self, race: str, data: Path, *flags: str, metrics: str = "", out: bool = True) -> Cost:
        """Sweeps a race's strategy, by default for the race's own metrics."""
        command = [sys.executable, "-S", ROOT / "bench" / "measure.py", self.binary, "sweep", CORE[race].strategy]
        command += ["--data", data, "--check", "0", "--metrics", metrics or CORE[race].metrics, *flags]
        command += ["--out", self.out] if out else []
        costs = []
        for _ in range(self.repeats):
            done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
            if done.returncode:
                sys.exit(done.stderr)
            costs.append(Cost(*map(float, done.stdout.split())))
        return min(costs)


def show(what: str, cost: Cost, base: Cost) -> None:
    time = f"{cost.seconds:7.3f} / {base.seconds:6.3f} s = {cost.seconds / base.seconds:6.2f} x"
    memory = (
        f"{cost.peak_bytes / 1e6:5.0f} / {base.peak_bytes / 1e6:4.0f} MB = {cost.peak_bytes / base.peak_bytes:5.2f} x"
    )
    print(f"{what:52} {time} {memory}", flush=True)


def metrics(bench: Bench) -> None:
    for race in CORE:
        costs = [bench.sweep(race, generated(SMOOTH), metrics=names) for names in ("all", "trades")]
        show(f"{race}: all metrics / trades alone", *costs)


def ticks(bench: Bench) -> None:
    """The two files have as many bars, so the ratio is also that of one bar."""
    for race in CORE:
        show(f"{race}: coarse tick / smooth", *(bench.sweep(race, generated(market)) for market in (COARSE, SMOOTH)))


def combinations(bench: Bench) -> None:
    def sweep(grid: tuple[str, ...], out: bool) -> Cost:
        return bench.sweep("stop_grid", generated(DAILY), *grid, metrics="all", out=out)

    written, ranked = sweep(MILLION_COMBINATIONS, out=True), sweep(MILLION_COMBINATIONS, out=False)
    show("daily: a million combinations / 10,000, with --out", written, sweep(TEN_THOUSAND_COMBINATIONS, out=True))
    show("daily: a million combinations / 10,000, no --out", ranked, sweep(TEN_THOUSAND_COMBINATIONS, out=False))
    show("daily: a million combinations, with --out / without", written, ranked)


def single(bench: Bench) -> None:
    data = generated(SMOOTH, bench.long_bars)
    costs = [bench.sweep("ladder", data, "--set", "n=100", "--threads", threads) for threads in "12"]
    show(f"one combination, {bench.long_bars:,} bars: 1 thread / 2", *costs)


def length(bench: Bench) -> None:
    counts = (bench.long_bars, bench.long_bars // 10)
    for race in ("ladder", "sma_grid"):
        costs = [bench.sweep(race, generated(SMOOTH, count)) for count in counts]
        show(f"{race}: {counts[0]:,} bars / {counts[1]:,}", *costs)


def threads(bench: Bench) -> None:
    """Takes turns, since a shared host's speed drifts. Two processes at once show what its second core is worth."""
    once = replace(bench, repeats=1)

    def sweep(race: str, count: str) -> Cost:
        return once.sweep(race, generated(SMOOTH), "--threads", count, out=False)

    for race in CORE:
        with ThreadPoolExecutor(2) as pool:
            turns = [
                (sweep(race, "1"), sweep(race, "2"), max(pool.map(sweep, [race] * 2, "11")))
                for _ in range(bench.repeats)
            ]
        one, two, side_by_side = (sorted(costs)[len(costs) // 2] for costs in zip(*turns, strict=True))
        show(f"{race}: 1 thread / 2", one, two)
        show(f"{race}: 2 runs in turn / at once", one._replace(seconds=2 * one.seconds), side_by_side)


def write_gpu_study() -> None:
    """Work that is large enough for a GPU: 2,000 Hull lengths on a million bars."""
    data, study = generated(SMOOTH, MILLION), FOLDER / "gpu.yaml"
    lines = ["strategy: ../../strategies/hma_cross.strat", f"data: {data.name}", "params:", "  n: 6..2005"]
    study.write_text("\n".join([*lines, "metrics: [trades, pnl_pct]", "check: 0", ""]))
    print(f"stratc sweep {study.relative_to(ROOT)} --backend gpu")


CLIFFS: dict[str, Callable[[Bench], None]] = {
    cliff.__name__: cliff for cliff in (metrics, ticks, combinations, single, length, threads)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cliffs", nargs="*", help=f"any of {', '.join(CLIFFS)}; by default, all")
    parser.add_argument("--stratc", type=Path, default=RELEASE_BUILD, metavar="BINARY")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--bars", type=int, default=10 * MILLION, metavar="N", help="how many the long bars are")
    parser.add_argument(
        "--gpu-study", action="store_true", help="only write a study of 2,000 lengths on a million bars"
    )
    options = parser.parse_args()
    if unknown := set(options.cliffs) - set(CLIFFS):
        parser.error(f"no cliff is called {', '.join(sorted(unknown))}")
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    if options.gpu_study:
        return write_gpu_study()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.cliffs or CLIFFS:
            CLIFFS[name](Bench(options.stratc, options.repeats, options.bars, Path(folder) / "rows.csv"))


if __name__ == "__main__":
    main()

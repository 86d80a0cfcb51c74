"""Times stratc beside what a user would pick instead, on the same work, in one run.

A peer is timed warm, with its bars in memory. stratc is timed as a whole process: reading, compiling and writing.
Its fixed costs are that same process when it trades only the first two bars.
Each time is the best of three. A slow peer runs a sample of the grid, and its time is scaled up.
Each row counts the combinations that close as many trades as in the first row, and those whose figures match too.
A few differ on the two grids of averages: where two averages are equal, the peers let rounding pick the trade.
"""

import argparse
import ctypes
import itertools
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from bars import MINUTE, ROOT, SMOOTH, Floats, generated, load
from peers import Peer, bollinger, cross, every_bar, forming, ladder

STRATEGIES = ROOT / "bench" / "strategies"
RELEASE_BUILD = ROOT / "target" / "release" / "stratc"
# A prime, so that a sample meets every value of every param.
SAMPLE_STRIDE = 53
SAMPLED = {"vectorbt", "vectorbt-rust", "raptorbt"}


@dataclass(frozen=True)
class Race:
    strategy: Path
    grid: Floats
    peers: dict[str, Peer]
    metrics: str = "trades,return_pct,max_drawdown_pct"
    data: Path | None = None


def product(*axes: Iterable[float]) -> Floats:
    return np.array(list(itertools.product(*axes)), float)


CROSS_PEERS: dict[str, Peer] = {
    "numba": cross.numba,
    "vectorbt": partial(cross.vectorbt, engine="numba"),
    "vectorbt-rust": partial(cross.vectorbt, engine="rust"),
}
RACES = {
    "ladder": Race(
        ROOT / "strategies" / "hma_cross.strat",
        product(np.rint(np.linspace(6, 200, 80))),
        {
            "numba": ladder.peer(ladder.running_wma, parallel=True),
            "numba-direct": ladder.peer(ladder.direct_wma, parallel=True),
            "ta-lib": ladder.peer(ladder.talib_wma, parallel=False),
        },
        metrics="trades,pnl_pct",
        data=ROOT / "strategies" / "data" / "ladder.csv",
    ),
    "sma_grid": Race(
        STRATEGIES / "sma_grid.strat",
        product(range(5, 55), range(60, 259, 2)),
        CROSS_PEERS | {"raptorbt": cross.raptorbt},
    ),
    "stop_grid": Race(
        STRATEGIES / "stop_grid.strat",
        product(range(10, 51, 10), range(100, 401, 100), np.arange(1, 21) / 400, np.arange(1, 21) / 200),
        CROSS_PEERS,
    ),
    "bollinger": Race(
        STRATEGIES / "bollinger.strat",
        product(range(10, 56, 5), np.arange(3, 7) / 2, [7, 14, 21], range(25, 41, 5), np.arange(2, 9) / 2),
        {"numba": bollinger.numba},
    ),
    "every_bar": Race(
        STRATEGIES / "every_bar.strat",
        product(range(20, 201, 20), range(10, 121, 10), [100, 250, 500, 1000, 2500], np.arange(1, 6) / 200),
        {"numba": every_bar.numba},
    ),
    "forming": Race(
        STRATEGIES / "forming.strat",
        product(MINUTE * np.array([5, 15, 30, 60, 120, 240]), range(10, 160)),
        {"numba": forming.numba},
    ),
}


def sweep_with_stratc(binary: Path, race: Race, data: Path, *more: str) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "rows.csv"
        flags: list[str | Path] = ["--data", data, "--metrics", race.metrics, "--check", "0", "--out", out, *more]
        done = subprocess.run([binary, "sweep", race.strategy, *flags], capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return pl.read_csv(out, columns=race.metrics.split(",")).to_numpy()


def best_of(repeats: int, job: Callable[[], Floats]) -> tuple[float, Floats]:
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        metrics = job()
        best = min(best, time.perf_counter() - start)
    return best, metrics


def agreement(metrics: Floats, reference: Floats) -> str:
    text = f"same trades {(metrics[:, 0] == reference[:, 0]).sum()}/{len(metrics)}"
    if metrics.shape == reference.shape:
        text += f", same figures {np.isclose(metrics, reference, rtol=1e-6, atol=1e-6).all(axis=1).sum()}"
    return text


def run(name: str, options: argparse.Namespace) -> None:
    race = RACES[name]
    data = options.data or (race.data if race.data and not options.bars else generated(SMOOTH, options.bars))
    bars = load(data)
    work = len(race.grid) * len(bars.time)

    def show(who: str, seconds: float, comparison: str) -> None:
        print(f"{name:10} {who:14} {seconds:8.3f} s {work / seconds / 1e6:8.0f} M bars/s {comparison}", flush=True)

    own_seconds, reference = best_of(options.repeats, partial(sweep_with_stratc, options.stratc, race, data))
    show("stratc", own_seconds, f"{1:7.1f} x  {reference[:, 0].sum():,.0f} trades")
    second_bar = str(np.datetime64(int(bars.time[1]), "ms").astype("datetime64[s]"))
    fixed, _ = best_of(options.repeats, partial(sweep_with_stratc, options.stratc, race, data, "--to", second_bar))
    print(f"{name:10} {'  fixed costs':14} {fixed:8.3f} s", flush=True)
    for who, peer in race.peers.items():
        if options.peers is None or who in options.peers:
            stride = SAMPLE_STRIDE if who in SAMPLED else 1
            seconds, metrics = best_of(options.repeats, partial(peer, bars, race.grid[::stride]))
            seconds *= len(race.grid) / len(metrics)
            show(who, seconds, f"{seconds / own_seconds:7.1f} x  {agreement(metrics, reference[::stride])}")


def keep_freed_memory() -> None:
    """glibc would hand a peer's temporary arrays back each time, and their page faults can triple its time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 32 << 20)


def main() -> None:
    keep_freed_memory()
    peers = list(dict.fromkeys(who for race in RACES.values() for who in race.peers))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("races", nargs="*", help=f"any of {', '.join(RACES)}; by default, all")
    parser.add_argument("--stratc", type=Path, default=RELEASE_BUILD, metavar="BINARY")
    parser.add_argument("--peers", type=lambda text: text.split(","), help=f"any of {','.join(peers)}, or none")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="under 2, peers' times include compiling")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--bars", type=int, metavar="N", help=f"how many to generate; by default, {SMOOTH.count:,}")
    source.add_argument("--data", type=Path, metavar="FILE", help="your own bars, as `stratc data --out` writes them")
    options = parser.parse_args()
    if unknown := (set(options.races) - set(RACES)) | (set(options.peers or []) - {*peers, "none"}):
        parser.error(f"no race or peer is called {', '.join(sorted(unknown))}")
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    try:
        for name in options.races or RACES:
            run(name, options)
    except FileNotFoundError as error:
        sys.exit(f"{error}\nhint: `cargo build --release` builds stratc, and --stratc names another build")


if __name__ == "__main__":
    main()

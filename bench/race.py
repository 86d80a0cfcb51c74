"""Times stratc beside what a user would pick instead, on the same work, in one run.

A peer is timed warm, with its bars in memory. stratc is timed as a whole process: reading, compiling and writing.
Its fixed costs are that same process when it trades only the first two bars.
Each time is the best of three. A slow peer runs a sample of the grid, and its time is scaled up.
Each row counts the combinations that close as many trades as in the first row, and those whose figures match too.
A few differ on the two grids of averages: where two averages are equal, the peers let rounding pick the trade.
The last line sums up the ratios against `numba`, where a ratio over 1 means that stratc is faster.
"""

import argparse
import ctypes
import platform
import statistics
import sys
from functools import partial

import numpy as np

from bars import SMOOTH, Floats, generated, load
from races import GROUPS, RACES
from timing import BUILD_HINT, add_binary_and_bars, best_of, sweep_with_stratc

# A prime, so that a sample meets every value of every param.
SAMPLE_STRIDE = 53
SAMPLED = {"vectorbt", "vectorbt-rust", "raptorbt"}


def agreement(metrics: Floats, reference: Floats) -> str:
    text = f"same trades {(metrics[:, 0] == reference[:, 0]).sum()}/{len(metrics)}"
    if metrics.shape == reference.shape:
        text += f", same figures {np.isclose(metrics, reference, rtol=1e-6, atol=1e-6).all(axis=1).sum()}"
    return text


def run(name: str, options: argparse.Namespace) -> dict[str, float]:
    """Returns each peer's time over that of stratc."""
    race = RACES[name]
    data = options.data or (race.data if race.data and not options.bars else generated(SMOOTH, options.bars))
    bars = load(data)
    work = len(race.grid) * len(bars.time)

    def show(who: str, seconds: float, comparison: str) -> None:
        print(f"{name:12} {who:14} {seconds:8.3f} s {work / seconds / 1e6:8.0f} M bars/s {comparison}", flush=True)

    sweep = partial(sweep_with_stratc, options.stratc, race.strategy, race.metrics, data)
    own_seconds, reference = best_of(options.repeats, sweep)
    show("stratc", own_seconds, f"{1:7.2f} x  {reference[:, 0].sum():,.0f} trades")
    second_bar = str(np.datetime64(int(bars.time[1]), "ms").astype("datetime64[s]"))
    fixed, _ = best_of(options.repeats, partial(sweep, "--to", second_bar))
    print(f"{name:12} {'  fixed costs':14} {fixed:8.3f} s", flush=True)
    ratios = {}
    for who, peer in race.peers.items():
        if options.peers is None or who in options.peers:
            stride = SAMPLE_STRIDE if who in SAMPLED else 1
            seconds, metrics = best_of(options.repeats, partial(peer, bars, race.grid[::stride]))
            seconds *= len(race.grid) / len(metrics)
            ratios[who] = seconds / own_seconds
            show(who, seconds, f"{ratios[who]:7.2f} x  {agreement(metrics, reference[::stride])}")
    return ratios


def summary(ratios: dict[str, float]) -> str:
    worst = min(ratios, key=ratios.__getitem__)
    races = f"{len(ratios)} race{'s' * (len(ratios) > 1)}"
    mean = statistics.geometric_mean(ratios.values())
    return f"against numba, over {races}: geometric mean {mean:.2f} x, worst {ratios[worst]:.2f} x ({worst})"


def keep_freed_memory() -> None:
    """glibc would hand a peer's temporary arrays back each time, and their page faults can triple its time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold, libc = -1, -2, -3, ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 32 << 20)
        # A thread's heaps are 64 MB each, and only a pad of that size keeps the empty ones.
        libc.mallopt(top_pad, 64 << 20)


def main() -> None:
    keep_freed_memory()
    peers = list(dict.fromkeys(who for race in RACES.values() for who in race.peers))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "races", nargs="*", help=f"any of {', '.join(RACES)}, or a group: {' or '.join(GROUPS)}; by default, all"
    )
    add_binary_and_bars(parser)
    parser.add_argument("--peers", type=lambda text: text.split(","), help=f"any of {','.join(peers)}, or none")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="under 2, peers' times include compiling")
    options = parser.parse_args()
    if unknown := (set(options.races) - {*RACES, *GROUPS}) | (set(options.peers or []) - {*peers, "none"}):
        parser.error(f"no race or peer is called {', '.join(sorted(unknown))}")
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    names = dict.fromkeys(name for asked in options.races or RACES for name in GROUPS.get(asked, [asked]))
    try:
        results = {name: run(name, options) for name in names}
    except FileNotFoundError as error:
        sys.exit(f"{error}\n{BUILD_HINT}")
    if against_numba := {name: ratios["numba"] for name, ratios in results.items() if "numba" in ratios}:
        print(summary(against_numba))


if __name__ == "__main__":
    main()

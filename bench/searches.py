"""Compares the searches by the rank that they reach on 1% of a grid that is also swept in full."""

import argparse
import csv
import json
import statistics
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CASES = [("search_trend.strat", "daily.csv"), ("search_reversion.strat", "intraday.csv")]
METHODS = ["random", "sobol", "tpe", "descent"]


def as_ranked(sharpe: float) -> float:
    """A ranking compares 9 significant digits."""
    return float(f"{sharpe:.8e}")


def compare(stratc: str, strategy: str, bars: str, seeds: int) -> None:
    files = [str(ROOT / "bench/strategies" / strategy), "--data", str(ROOT / "strategies/data" / bars)]

    def sweep(*options: str) -> str:
        command = [stratc, "sweep", *files, "--metrics", "sharpe", "--check", "0", *options]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    cells = [row["sharpe"] for row in csv.DictReader(sweep("--out", "-").splitlines())]
    sharpes = [as_ranked(float(cell)) for cell in cells if cell]
    budget = len(cells) // 100
    print(f"`{strategy}` on `{bars}`: {len(cells):,} combinations, and a budget of {budget:,}.\n")
    print("| Search | Median rank | Worst rank | Seeds that found the best | Seeds in the best 10 |")
    print("|---|--:|--:|--:|--:|")
    for method in METHODS:
        ranks = []
        for seed in range(1, seeds + 1):
            result = json.loads(sweep("--search", method, "--budget", str(budget), "--seed", str(seed), "--json"))
            found = as_ranked(result["top"][0]["score"])
            ranks.append(1 + sum(sharpe > found for sharpe in sharpes))
        near = sum(rank <= 10 for rank in ranks)
        print(f"| `{method}` | {statistics.median(ranks):g} | {max(ranks)} | {ranks.count(1)} | {near} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stratc", default=str(ROOT / "target/release/stratc"), help="the binary to run")
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for strategy, bars in CASES:
        compare(arguments.stratc, strategy, bars, arguments.seeds)


if __name__ == "__main__":
    main()

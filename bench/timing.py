"""Runs and times a sweep by stratc, as a whole process."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from bars import ROOT, SMOOTH, Floats

RELEASE_BUILD = ROOT / "target" / "release" / "stratc"
BUILD_HINT = "hint: `cargo build --release` builds stratc, and --stratc names another build"


def add_binary_and_bars(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stratc", type=Path, default=RELEASE_BUILD, metavar="BINARY")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--bars", type=int, metavar="N", help=f"how many to generate; by default, {SMOOTH.count:,}")
    source.add_argument("--data", type=Path, metavar="FILE", help="your own bars, as `stratc data --out` writes them")


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def sweep_with_stratc(binary: Path, strategy: Path, metrics: str, data: Path, *more: str) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "rows.csv"
        output_of(binary, "sweep", strategy, "--data", data, "--metrics", metrics, "--check", "0", "--out", out, *more)
        return pl.read_csv(out, columns=metrics.split(",")).to_numpy()


def best_of(repeats: int, job: Callable[[], Floats]) -> tuple[float, Floats]:
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        metrics = job()
        best = min(best, time.perf_counter() - start)
    return best, metrics

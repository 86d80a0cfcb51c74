"""One call of the native module."""

import json
import os
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pandas as pd

from . import _native
from ._errors import StratcWarning
from ._frames import columns_of, frame_of
from ._options import Written, written
from ._results import Report

if TYPE_CHECKING:
    from distributed import Client
    from tqdm import tqdm

# A shorter job shows no progress bar.
_QUIET_SECONDS = 0.5


@dataclass
class Answer:
    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    report: Report | None


def call(
    command: str,
    study: dict[str, Written],
    data: object,
    progress: bool | None,
    *,
    report: bool | str | os.PathLike[str] = False,
    client: "Client | None" = None,
    rows: bool = False,
) -> Answer:
    columns = None
    if _is_path(data) or (isinstance(data, list | tuple) and all(map(_is_path, data))):
        study["data"] = written(data)
    elif data is not None:
        columns = columns_of(data, has_date_format="date_format" in study)

    with ExitStack() as stack:
        page = None
        if report is True:
            page = Path(stack.enter_context(tempfile.TemporaryDirectory()), "report.html")
        elif report:
            page = Path(report).expanduser()
            study["report"] = str(page)
        transport = None
        if client is not None:
            from ._dask import Transport

            transport = stack.enter_context(closing(Transport(client)))
            study.setdefault("threads", str(transport.tiles_under_way()))
        watcher = stack.enter_context(closing(_Watcher(_is_watched() if progress is None else progress)))
        native = columns.native if columns else None
        kept: _native._Kept = {"rows": rows, "report": str(page) if report is True else None}
        summary, tables, has_dates = _native.execute(command, study, native, kept, watcher, transport)
        shown = Report(page.read_text("utf-8")) if page else None

    # Times come back as they were given, so that results line up with the frame.
    zone = columns.zone if columns and (columns.zone or "data_timezone" not in study) else UTC
    frames = {name: frame_of(heads, cells, zone, has_dates=has_dates) for name, heads, cells in tables}
    return Answer(json.loads(summary), frames, shown)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class _Watcher:
    """Turns notices into warnings, and progress into a bar."""

    def __init__(self, shows_progress: bool) -> None:
        self._quiet_until = time.monotonic() + _QUIET_SECONDS if shows_progress else float("inf")
        self._bar: tqdm[NoReturn] | None = None
        self._stage: tuple[str, int] | None = None

    def notice(self, text: str) -> None:
        # That the check passed is no warning, and the summary says so.
        if not text.startswith("checked:"):
            warnings.warn(text.removeprefix("warning: "), StratcWarning, stacklevel=4)

    def progress(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() < self._quiet_until:
            return
        if self._bar is None or self._stage != (stage, total):
            from tqdm import tqdm

            self.close()
            self._bar, self._stage = tqdm(desc=stage, initial=done, total=total, unit="", leave=False), (stage, total)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

"""Carries a job's tiles to a Dask cluster. Dask schedules them, and reruns those of a worker that dies."""

import uuid
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, cast

from distributed import Client, WorkerPlugin, get_worker

from . import _native

# How soon a thread that waits for a tile notices Ctrl-C.
_POLL_SECONDS = 0.2
_MOST_TILES_UNDER_WAY = 1024
_SHARING_ATTEMPTS = 3


class _Setup(WorkerPlugin):
    """A strategy and its bars. The scheduler gives a plugin once to each worker, also to one that joins later."""

    def __init__(self, message: bytes) -> None:
        self._message = message
        self.station: _native.Station | None = None

    def setup(self, worker: object) -> None:
        self.station, self._message = _native.Station(self._message), b""

    def teardown(self, worker: object) -> None:
        if self.station is not None:
            self.station.close()


def _run_stratc_tile(plugin: str, tile: bytes) -> bytes:
    setup = get_worker().plugins[plugin]
    assert isinstance(setup, _Setup) and setup.station is not None
    return setup.station.run(tile)


class Transport:
    """One job's use of a client. The job's threads call it."""

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client) or client.asynchronous:
            raise TypeError("`client` is a dask.distributed.Client that is not asynchronous")
        self._client = cast(Any, client)
        self._plugins: list[str] = []
        # Unlike Dask's own futures, its futures can be waited for with a short timeout.
        self._executor = self._client.get_executor(pure=False)

    def tiles_under_way(self) -> int:
        """Two for each of the cluster's threads, so that none waits for the network."""
        threads: int = sum(self._client.nthreads().values())
        return min(2 * max(threads, 2), _MOST_TILES_UNDER_WAY)

    def share(self, setup: bytes) -> None:
        self._plugins.append(f"stratc-{uuid.uuid4().hex}")
        # It fails if a worker dies meanwhile.
        for _ in range(_SHARING_ATTEMPTS - 1):
            with suppress(OSError):
                self._client.register_plugin(_Setup(setup), name=self._plugins[-1])
                return
        self._client.register_plugin(_Setup(setup), name=self._plugins[-1])

    def submit(self, setup: int, tile: bytes) -> Future[bytes]:
        task: Future[bytes] = self._executor.submit(_run_stratc_tile, self._plugins[setup], tile)
        return task

    def poll(self, task: Future[bytes]) -> bytes | None:
        """The task's answer, or None if it takes longer."""
        return task.result() if wait([task], _POLL_SECONDS).done else None

    def close(self) -> None:
        """Leaves nothing on the cluster. A failure here must not hide the job's result, or its error."""
        with suppress(Exception):
            self._executor.shutdown(wait=False)
        for plugin in self._plugins:
            with suppress(Exception):
                self._client.unregister_worker_plugin(plugin)

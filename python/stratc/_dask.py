"""Carries a job's tiles to a Dask cluster. Dask schedules them, and reruns those of a worker that dies."""

import uuid
from contextlib import suppress
from typing import Any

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


def _run_tile(plugin: str, tile: bytes) -> bytes:
    setup = get_worker().plugins[plugin]
    assert isinstance(setup, _Setup) and setup.station is not None
    return setup.station.run(tile)


class Transport:
    """One job's use of a client. The job's threads call it."""

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client) or client.asynchronous:
            raise TypeError("`client` is a dask.distributed.Client that is not asynchronous")
        self._client: Any = client
        self._plugins: list[str] = []
        self._futures: dict[str, Any] = {}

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

    def submit(self, setup: int, tile: bytes) -> str:
        task = f"stratc-{uuid.uuid4().hex}"
        self._futures[task] = self._client.submit(_run_tile, self._plugins[setup], tile, key=task)
        return task

    def poll(self, task: str) -> bytes | None:
        """The task's answer, or None if it takes longer."""
        future = self._futures[task]
        try:
            answer: bytes = future.result(timeout=_POLL_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise future.exception() from None
            return None
        del self._futures[task]
        return answer

    def close(self) -> None:
        """Leaves nothing on the cluster. A failure here must not hide the job's result, or its error."""
        with suppress(Exception):
            self._client.cancel(list(self._futures.values()))
        for plugin in self._plugins:
            with suppress(Exception):
                self._client.unregister_worker_plugin(plugin)

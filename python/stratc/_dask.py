"""Carries a job's tiles to a Dask cluster. Dask schedules them, and reruns those of a worker that dies."""

import asyncio
import uuid
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, cast

from distributed import Client, Scheduler, SchedulerPlugin, WorkerPlugin, get_worker

from . import _native

# How soon a thread that waits for a tile notices Ctrl-C.
_POLL_SECONDS = 0.2
_MAX_TILES_UNDER_WAY = 1024
_SHARING_ATTEMPTS = 3


class _Setup(WorkerPlugin):
    """A strategy and its bars. The scheduler gives a plugin once to each worker, also to one that joins later."""

    def __init__(self, message: bytes) -> None:
        self._message = message
        self.native: _native.Worker | None = None

    def setup(self, worker: object) -> None:
        self.native, self._message = _native.Worker(self._message), b""

    def teardown(self, worker: object) -> None:
        if self.native is not None:
            self.native.close()


class _Sweeper(SchedulerPlugin):
    """Removes a job's setups when its client goes. Plugins belong to the scheduler, and would outlive one that dies."""

    def __init__(self, job: str, client: str) -> None:
        self._job, self._client = job, client
        self._removal: asyncio.Task[None] | None = None

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            self._removal = asyncio.create_task(self._remove(scheduler))

    async def _remove(self, scheduler: Any) -> None:
        for name in [name for name in scheduler.worker_plugins if name.startswith(self._job)]:
            # A worker that has died meanwhile must not keep the others' copies alive.
            with suppress(Exception):
                await scheduler.unregister_worker_plugin(None, name)
        scheduler.remove_plugin(self._job)


def _run_stratc_tile(plugin: str, tile: bytes) -> bytes:
    setup = get_worker().plugins[plugin]
    assert isinstance(setup, _Setup) and setup.native is not None
    return setup.native.run(tile)


class Transport:
    """One job's use of a client. The job's threads call it."""

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client) or client.asynchronous:
            raise TypeError("`client` is a dask.distributed.Client that is not asynchronous")
        self._client = cast(Any, client)
        self._job = f"stratc-{uuid.uuid4().hex}"
        self._plugins: list[str] = []
        # Unlike Dask's own futures, its futures can be waited for with a short timeout.
        self._executor = self._client.get_executor(pure=False)

    def tiles_under_way(self) -> int:
        """Two for each of the cluster's threads, so that none waits for the network."""
        threads: int = sum(self._client.nthreads().values())
        return min(2 * max(threads, 2), _MAX_TILES_UNDER_WAY)

    def share(self, setup: bytes) -> None:
        if not self._plugins:
            self._client.register_plugin(_Sweeper(self._job, self._client.id), name=self._job)
        self._plugins.append(f"{self._job}-{len(self._plugins)}")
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
        if self._plugins:
            with suppress(Exception):
                self._client.unregister_scheduler_plugin(self._job)

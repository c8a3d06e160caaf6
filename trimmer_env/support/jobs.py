"""Independent jobs, run here or on a Dask cluster. A job that fails costs only its own result."""

import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any

from trimmer_env.support.errors import TrimmerError, describe

_ONE_AT_A_TIME = threading.Lock()  # jobs seed process-wide generators, and a Dask worker may have many threads


@dataclass(frozen=True)
class Outcome[Job]:
    job: Job
    value: Any = None
    error: str | None = None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs[Job](
    function: Callable[[Job], Any], jobs: Sequence[Job], workers: int = 1, scheduler: str | None = None
) -> Iterator[Outcome[Job]]:
    """Yield each job's outcome as it ends. One worker means this process; more get one thread each."""
    if scheduler and jobs:
        yield from _on_cluster(function, jobs, scheduler)
    elif min(workers, len(jobs)) > 1:
        yield from _in_processes(function, jobs, min(workers, len(jobs)))
    else:
        yield from (_attempt(function, job) for job in jobs)


def _attempt[Job](function: Callable[[Job], Any], job: Job) -> Outcome[Job]:
    try:
        with _ONE_AT_A_TIME:
            return Outcome(job, function(job))
    except Exception as error:
        if os.environ.get("TRIMMER_DEBUG"):
            raise
        return Outcome(job, error=describe(error))


def _start_worker(stop: Any) -> None:
    import threadpoolctl

    def follow_parent() -> None:
        stop.poll(None)  # returns when the parent closes its end, or dies
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    threadpoolctl.threadpool_limits(1)


def _in_processes[Job](function: Callable[[Job], Any], jobs: Sequence[Job], workers: int) -> Iterator[Outcome[Job]]:
    context = multiprocessing.get_context("spawn")
    stop, keep_going = context.Pipe(duplex=False)
    idle: queue.SimpleQueue[ProcessPoolExecutor] = queue.SimpleQueue()

    def new_worker() -> ProcessPoolExecutor:  # a pool each: a death would break every job of a shared pool
        return ProcessPoolExecutor(1, context, _start_worker, (stop,))

    def run(job: Job) -> Outcome[Job]:
        worker = idle.get()
        try:
            return worker.submit(_attempt, function, job).result()
        except BrokenProcessPool:
            worker = new_worker()
            return Outcome(job, error="its process died, perhaps out of memory; try fewer --workers.")
        finally:
            idle.put(worker)

    for _ in range(workers):
        idle.put(new_worker())
    threads = ThreadPoolExecutor(workers)
    try:
        yield from (future.result() for future in as_completed([threads.submit(run, job) for job in jobs]))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        while not idle.empty():
            idle.get().shutdown()
        keep_going.close()


def _on_cluster[Job](function: Callable[[Job], Any], jobs: Sequence[Job], scheduler: str) -> Iterator[Outcome[Job]]:
    try:
        import distributed
    except ImportError:
        raise TrimmerError('--scheduler needs Dask; run `pip install ".[dask]"` in the checkout.') from None
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TrimmerError(f"No Dask scheduler at {scheduler} ({error}); check the address.") from None
    with client:
        pending = {client.submit(_attempt, function, job, pure=False): job for job in jobs}
        for future in distributed.as_completed(list(pending), loop=client.loop):
            job = pending.pop(future)
            try:
                outcome = future.result()
            except Exception as error:  # Dask gave up on it, as after killing several workers
                outcome = Outcome(job, error=describe(error))
            yield outcome

"""Jobs in worker processes that never outlive the run that started them."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection

from tqdm import tqdm

_QUEUED_PER_WORKER = 16


def map_in_processes[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """`map`, in spawned processes. A failure, Ctrl-C or this process's death stops them all at once."""
    context = multiprocessing.get_context("spawn")
    watched, lifeline = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _follow, (watched,))
    queued: deque[Future[Result]] = deque()
    try:
        for item in items:
            # Workers start here and inherit the mask, so only this process ever sees Ctrl-C.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                queued.append(pool.submit(job, item))
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            if len(queued) > _QUEUED_PER_WORKER * workers:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
        pool.shutdown()
    except BrokenProcessPool as error:
        raise OSError(
            "a worker was killed, perhaps for memory; rerun with fewer --workers to resume"
        ) from error
    finally:
        lifeline.close()
        pool.shutdown()
        watched.close()


def _follow(watched: Connection) -> None:
    def exit_when_closed() -> None:
        # An orphan would go on writing the files that a resumed run is writing.
        watched.poll(None)
        os._exit(1)

    # tqdm's default lock is a named semaphore, which a stopped worker would leak.
    tqdm.set_lock(threading.RLock())
    threading.Thread(target=exit_when_closed, daemon=True).start()

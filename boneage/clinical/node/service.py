"""The node as a whole: listen, estimate, deliver."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from boneage.clinical.node.arrivals import Arrivals
from boneage.clinical.node.receiver import listening
from boneage.clinical.node.sender import Sender
from boneage.clinical.node.settings import NodeSettings
from boneage.clinical.node.spool import Spool
from boneage.clinical.node.table import NodeTable
from boneage.clinical.node.worker import RETRY_SECONDS, Estimator, NodeWorker, where_raised
from boneage.core.cores import usable_cores
from boneage.core.files import check_writable
from boneage.core.threads import map_in_order

# More would only queue for Python's lock, which building and sending the objects hold.
_MOST_WORKERS = 4
# How long a delivery that is under way may take to finish when the node stops.
_GRACE_SECONDS = 2
log = logging.getLogger(__name__)


@contextmanager
def open_node(
    settings: NodeSettings, model: Path | None = None, *, device: Literal["auto", "cpu", "cuda"] = "auto"
) -> Iterator[int]:
    """Load the model and serve until the block ends. Gives the port, and logs to the `boneage` logger."""
    from boneage.imaging.workers import Readers
    from boneage.inference.predictor import Predictor

    check_writable(settings.folder)
    predictor, workers = Predictor(model, device=device), min(usable_cores(), _MOST_WORKERS)
    with Readers(workers, predictor.working_size) as readers:
        # A reader starts on first use. Use them all now, so that no image waits for one to load its libraries.
        list(map_in_order(readers.header, [settings.folder] * workers, workers))
        predict = partial(predictor.predict, regions=True)
        estimator = Estimator(read=readers.read, predict=predict, model=predictor.identity, workers=workers)
        with run_node(settings, estimator) as port:
            yield port


@contextmanager
def run_node(settings: NodeSettings, estimator: Estimator) -> Iterator[int]:
    """As `open_node`, with the reading and the model given. Work that is unfinished at the end stays on disk."""
    spool, stopping = Spool(settings.folder), threading.Event()
    with spool.held(), ExitStack() as stack:
        sender = Sender(spool, settings.send_to, settings, stopping) if settings.send_to else None
        arrivals, table = Arrivals(), NodeTable(settings.folder / "predictions.csv")
        stack.callback(table.catch_up)
        worker = NodeWorker(
            spool=spool,
            arrivals=arrivals,
            table=table,
            settings=settings,
            estimator=estimator,
            sender=sender,
            stopping=stopping,
        )
        left_over = len(spool.unprocessed()), len(spool.undelivered())
        for job in spool.unprocessed():
            arrivals.add(spool, job, spool.image(job))
        arrivals.end(spool)
        port = stack.enter_context(listening(settings, spool, arrivals))
        log.info(
            "Listening on %s:%d as %s, with model %s. Results go to %s.",
            *(settings.host, port, settings.ae_title, estimator.model, settings.send_to or spool.folder / "results"),
        )
        if any(left_over):
            log.info("From the last run: %d to estimate, and %d to send.", *left_over)
        for task in [worker.run] * estimator.workers + ([sender.run] if sender else []):
            thread = threading.Thread(target=_keep_running, args=(task, stopping), daemon=True)
            thread.start()
            stack.callback(thread.join)
        if sender:
            stack.callback(sender.connections.cut)
            stack.callback(thread.join, _GRACE_SECONDS)
        stack.callback(stopping.set)
        yield port


def _keep_running(task: Callable[[], None], stopping: threading.Event) -> None:
    """A thread that died would leave a node that takes images and never answers them."""
    while not stopping.is_set():
        try:
            task()
        except Exception as error:
            log.error("Unexpected failure; carrying on. %s", where_raised(error))
            stopping.wait(RETRY_SECONDS)

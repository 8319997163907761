"""Reading files in other processes, so that a decoder that crashes or hangs costs one image."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from boneage.core.errors import BoneAgeError
from boneage.core.threads import map_in_order
from boneage.imaging.limits import DECODE_SECONDS
from boneage.imaging.radiograph import Header, ImageError, Radiograph, ReaderStartError, UnreadableError

_HEADERS_AT_ONCE = 32
_NO_ANSWER = (EOFError, OSError, ValueError, pickle.UnpicklingError)


class Readers:
    """Up to `count` worker processes, for any number of threads. Images come back reduced to `longest_side`."""

    def __init__(self, count: int, longest_side: int) -> None:
        self._longest_side = longest_side
        self._workers = [_ReaderProcess() for _ in range(count)]
        # Last in, first out: a worker starts only when all the running ones are busy.
        self._idle: queue.LifoQueue[_ReaderProcess] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def __enter__(self) -> Self:
        self._workers[-1].start()
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()

    def read(self, path: Path) -> Radiograph:
        """As `as_radiograph`, and then `halve`."""
        return self._ask((path.absolute(), self._longest_side))

    def header(self, path: Path) -> Header:
        """As `peek_header`."""
        return self._headers([path])[0]

    def headers(self, paths: Sequence[Path]) -> Iterator[Header]:
        """Those of many files, in their order."""
        batches = (paths[start : start + _HEADERS_AT_ONCE] for start in range(0, len(paths), _HEADERS_AT_ONCE))
        for headers in map_in_order(self._headers, batches, len(self._workers)):
            yield from headers

    def _headers(self, paths: Sequence[Path]) -> list[Header]:
        try:
            return self._ask([path.absolute() for path in paths])
        except ImageError:
            return [self.header(path) for path in paths] if len(paths) > 1 else [Header()]

    def _ask(self, request: object) -> Any:
        worker = self._idle.get()
        try:
            answer = worker.ask(request)
        finally:
            self._idle.put(worker)
        if isinstance(answer, BoneAgeError):
            raise answer
        return answer


class _ReaderProcess:
    # A fresh interpreter: a fork is unsafe beside threads, and multiprocessing's spawn re-runs the caller's script.
    command = (sys.executable, "-P", "-m", "boneage.imaging.workers")
    process: subprocess.Popen[bytes] | None = None
    _ready = False

    def start(self) -> subprocess.Popen[bytes]:
        if self.process is None or self.process.poll() is not None:
            self.stop()
            # Last comes the working folder, where any file may bear a library's name.
            folders = sorted(sys.path, key=lambda folder: os.path.realpath(folder) == os.getcwd())
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(folders)}
            try:
                # Its own session or group keeps Ctrl-C away from it; it ends when its input closes.
                self.process = subprocess.Popen(
                    self.command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=environment,
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            except OSError as error:
                raise ReaderStartError(f"The image reader cannot start: {error}.") from error
        return self.process

    def stop(self) -> None:
        process, self.process, self._ready = self.process, None, False
        if process is not None:
            process.kill()
            with suppress(OSError), process:
                pass

    def ask(self, request: object) -> object:
        process = self.start()
        assert process.stdin and process.stdout
        watchdog = threading.Timer(DECODE_SECONDS, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            # What is unpickled here was written by our own child, never by a file.
            if not self._ready and (problem := pickle.load(process.stdout)):
                self.stop()
                return ReaderStartError(f"The image reader cannot start: {problem}. Install boneage again.")
            self._ready = True
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except _NO_ANSWER:
            started = self._ready
            self.stop()
            if not started:
                return ReaderStartError(f"The image reader cannot start. To see why, run: {' '.join(self.command)}")
            return UnreadableError(f"damaged: the decoder crashed, or took more than {DECODE_SECONDS} s")
        finally:
            watchdog.cancel()


def _serve() -> None:
    # Decoders written in C print their complaints, and then return what they have.
    with os.fdopen(os.dup(1), "wb", buffering=1 << 16) as answers, tempfile.TemporaryFile(buffering=0) as complaints:

        def answer(content: object) -> None:
            pickle.dump(content, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()

        os.dup2(complaints.fileno(), 1)
        sys.modules["gdcm"] = None  # type: ignore[assignment]  # see boneage/__main__.py
        try:
            import cv2

            import boneage.imaging.dicom.reduced  # noqa: F401
            from boneage.imaging.frame import halve
            from boneage.imaging.reading import as_radiograph, peek_header
        except Exception as error:
            return answer(f"{type(error).__name__}: {error}")
        os.dup2(complaints.fileno(), 2)
        cv2.setNumThreads(1)
        answer(None)
        while True:
            request = pickle.load(sys.stdin.buffer)
            if isinstance(request, list):
                answer([peek_header(path) for path in request])
                continue
            path, longest_side = request
            complaints.seek(0)
            complaints.truncate()
            try:
                radiograph = as_radiograph(path, longest_side)
                complaints.seek(0)
                if b"Corrupt JPEG" in complaints.read():
                    raise UnreadableError("damaged: the JPEG stream is corrupt", radiograph.header)
                answer(replace(radiograph, pixels=halve(radiograph.pixels, longest_side)))
            except BoneAgeError as error:
                answer(error)


if __name__ == "__main__":
    _serve()

"""Turns Ctrl-C and SIGTERM into a request to stop, so that finished work is still logged."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from types import FrameType

import psutil

from featsel_mlflow.errors import Stopped


class Interrupt(Event):
    exit_status = 0
    raises = False

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Inside this, a request raises `Stopped` instead of waiting to be noticed."""
        self.raises = True
        try:
            if self.is_set():
                raise Stopped
            yield
        finally:
            self.raises = False


@contextmanager
def gentle_stop(launcher: psutil.Process | None) -> Iterator[Interrupt]:
    """A second Ctrl-C stops at once. SIGTERM to `mlflow run` is not passed on, so its end counts too."""
    stop, done = Interrupt(), Event()

    def request(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        if not stop.is_set():
            stop.exit_status = 128 + number
            stop.set()
            if stop.raises:
                raise Stopped
            os.write(sys.stderr.fileno(), b"\nStopping, and keeping what is finished.\n")

    def watch(process: psutil.Process) -> None:
        while not done.wait(0.5):
            if not is_running(process):
                return signal.raise_signal(signal.SIGTERM)

    earlier = {number: signal.signal(number, request) for number in (signal.SIGINT, signal.SIGTERM)}
    if launcher:
        Thread(target=watch, args=[launcher], daemon=True).start()
    try:
        yield stop
    finally:
        done.set()
        for number, handler in earlier.items():
            signal.signal(number, handler)


def is_running(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False

"""Holds back what MLflow would print that says nothing to our user."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow.environment_variables import MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR as PROGRESS_BAR


@contextmanager
def errors_only(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def no_progress_bar() -> Iterator[None]:
    """Unless the user has asked for one."""
    if PROGRESS_BAR.defined:
        yield
        return
    PROGRESS_BAR.set(False)
    try:
        yield
    finally:
        PROGRESS_BAR.unset()

"""On a first run, a spare core compiles the common kernels while the job imports and opens its store."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numba
import numpy as np

from featsel_mlflow.measures import boosting
from featsel_mlflow.measures.association import Associations, explained_variance
from featsel_mlflow.measures.binning import discretise
from featsel_mlflow.measures.compiling import lasting_copy
from featsel_mlflow.measures.information import Information
from featsel_mlflow.measures.linkage import complete_linkage
from featsel_mlflow.parallel import cores


def start_once(jobs: int | None) -> None:
    """The job never waits for the helper: it compiles by itself whatever is not in the cache yet."""
    home = lasting_copy(boosting.__file__)
    if home is None or (jobs or cores()) == 1:
        return
    with suppress(OSError):  # as when an earlier run has left this mark
        Path(home).with_name(f"{sys.implementation.cache_tag}-numba-{numba.__version__}").touch(
            exist_ok=False
        )
        helper = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(helper.wait)
        atexit.register(helper.terminate)  # the last one registered runs first


def compile_common() -> None:
    """With the types that a search uses. The last that it needs come first, so that the two meet halfway."""
    rows, columns = np.arange(400), np.arange(2)
    values, levels = np.array([rows / 3, rows % 2]), np.array([0, 2])
    values.flags.writeable = False
    flags = np.zeros((len(rows), 2), np.uint8)
    boosting.boost(flags, columns + 1, columns, rows / 3, np.ones(len(rows)), rows, False, 1, 1)
    complete_linkage(Associations(values, 0 * levels, "spearman").block, columns, 0.0)
    Information(*discretise(values, levels), bias_correction=True)
    explained_variance(values, levels, columns[1:], columns[:1])


if __name__ == "__main__":
    compile_common()

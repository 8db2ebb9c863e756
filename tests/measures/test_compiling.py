import shutil
import sys

from tests.support.commands import ROOT

SCRIPT = """
import numpy as np
from featsel_mlflow.measures import ranks
ranks.doubled_ranks(np.zeros((1, 3)))
print(ranks.__file__, "hits", len(ranks._pack.stats.cache_hits))
"""


def test_a_fresh_copy_reuses_compiled_kernels_and_writes_nothing_beside_itself(project):
    for copy, hits in (("first", 0), ("second", 1)):
        home = project.folder / copy
        shutil.copytree(
            ROOT / "featsel_mlflow",
            home / "featsel_mlflow",
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copy,
        )
        output = project.run(
            sys.executable,
            "-B",
            "-c",
            SCRIPT,
            PYTHONPATH=str(home),
            NUMBA_CACHE_DIR=str(project.folder / "cache"),
        )
        assert str(home) in output and f"hits {hits}" in output
        assert not list(home.rglob("__pycache__"))

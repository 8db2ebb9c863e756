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


FIRST_RUN = """
import os, sys
from featsel_mlflow.measures.precompiling import start_once

start_once(jobs=2)
os.wait()
start_once(jobs=2)
try:
    print("second helper", os.wait())
except ChildProcessError:
    print("one helper")

from numba.core.dispatcher import Dispatcher
from sklearn.datasets import load_breast_cancer
from featsel_mlflow import FeatureSearch

FeatureSearch(trials=2).fit(*load_breast_cancer(return_X_y=True))
modules = [vars(module) for name, module in sys.modules.items() if name.startswith("featsel_mlflow.measures")]
kernels = [each for module in modules for each in module.values() if isinstance(each, Dispatcher)]
print("compiled", [each.__name__ for each in kernels if each.stats.cache_misses])
"""


def test_the_first_runs_helper_compiles_every_measure_that_the_example_needs(project):
    output = project.run(sys.executable, "-c", FIRST_RUN, NUMBA_CACHE_DIR=str(project.folder / "cache"))
    assert "one helper\ncompiled []\n" in output

"""Every method's public call beside its fastest peer, each in a process of its own."""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.feature_selection import f_classif
from sklearn.model_selection import KFold

import featsel_mlflow as featsel
from benchmarks import output
from benchmarks.speed import peers
from benchmarks.speed.tables import Shape, make
from featsel_mlflow.filters.methods import METHODS, SCORES
from featsel_mlflow.wrapper.rankers import WITH_A_MODEL


class Job(NamedTuple):
    ours: Callable
    peer_name: str
    peer: Callable | None
    shapes: list[Shape]
    same_answer: bool = True


def clustering(X, y):
    return list(
        featsel.CorrelationClustering(peers.THRESHOLD, representative="first").fit(X).get_feature_names_out()
    )


def greedy(criterion, k, X, y):
    return (
        featsel.MRMR(min(k, X.shape[1]), criterion, bias_correction=False).fit(X, y).ranking_.feature.tolist()
    )


def univariate(criterion, X, y):
    return featsel.UnivariateFilter(criterion).fit(X, y).scores_.to_numpy()


def with_a_model(ranker, X, y):
    return sorted(featsel.rank_features(X, y, ranker, 8, model="linear", folds=KFold(5)))


TALL, WIDE = Shape(20_000, 1000), Shape(200, 5000)
BINNED = [Shape(14_000, 1300, "binned"), Shape(40_000, 500, "binned"), Shape(200, 20_000, "binned")]
PICKS = 40

JOBS = {
    "clustering": Job(
        clustering, "SciPy", peers.scipy_clustering, [TALL, TALL._replace(traits="ties"), WIDE]
    ),
    "clustering-engine": Job(
        clustering, "feature-engine", peers.smart_correlated, [Shape(5000, 400), Shape(200, 2000)], False
    ),
    "spearman-gaps": Job(
        lambda X, y: featsel.association_matrix(X).to_numpy(),
        "pandas",
        lambda X, y: X.corr("spearman").to_numpy(),
        [Shape(5000, 150, "gaps"), Shape(5000, 150, "gaps ties"), Shape(200, 1000, "gaps")],
    ),
    **{
        name: Job(partial(greedy, name, PICKS), "praznik", partial(peers.praznik, theirs, PICKS), BINNED)
        for name, theirs in {"mid": "MRMR", "jmi": "JMI", "jmim": "JMIM", "cmim": "CMIM"}.items()
    },
    "fcq": Job(
        partial(greedy, "fcq", peers.PICKS),
        "mrmr-selection",
        peers.mrmr_selection,
        [Shape(20_000, 300), Shape(200, 2000)],
    ),
    "knn_mutual_information": Job(
        partial(univariate, "knn_mutual_information"),
        "scikit-learn",
        peers.neighbours,
        [Shape(*size, traits) for size in [(20_000, 100), (200, 2000)] for traits in ["", "regression"]],
    ),
    "forward": Job(
        partial(with_a_model, "forward"),
        "scikit-learn",
        peers.sequential,
        [Shape(5000, 60, "regression"), Shape(5000, 60)],
    ),
    "associations": Job(
        lambda X, y: featsel.association_matrix(X),
        "skrub",
        peers.skrub_associations,
        [Shape(20_000, 100, "categories"), Shape(300, 600, "categories gaps")],
        False,
    ),
    "f": Job(partial(univariate, "f"), "scikit-learn", lambda X, y: f_classif(X, y)[0], [TALL]),
    "variance": Job(partial(univariate, "variance"), "pandas", lambda X, y: X.var().to_numpy(), [TALL]),
    "pearson": Job(
        partial(univariate, "pearson"), "pandas", lambda X, y: X.corrwith(y).abs().to_numpy(), [TALL]
    ),
    "spearman": Job(
        partial(univariate, "spearman"),
        "pandas",
        lambda X, y: X.corrwith(y, method="spearman").abs().to_numpy(),
        [TALL],
    ),
}
for name in [*METHODS, *WITH_A_MODEL]:  # those without a peer that does the same
    call = (
        partial(with_a_model, name)
        if name in WITH_A_MODEL
        else partial(univariate, name)
        if name in SCORES
        else partial(greedy, name, 20)
    )
    JOBS.setdefault(name, Job(call, "", None, [Shape(2000, 100, "regression")]))


def measure(name, side, shape):
    """The answer, the best time of up to five calls after a warm-up, and the peak memory in MiB."""
    warnings.simplefilter("ignore")
    call = getattr(JOBS[name], side)
    X, y = make(shape)
    call(*make(shape._replace(rows=100, columns=20)))
    times = []
    while len(times) < 5 and sum(times) < 4:
        start = time.perf_counter()
        answer = call(X, y)
        times.append(time.perf_counter() - start)
        if isinstance(answer, peers.SelfTimed):
            return *answer, peak_memory(resource.RUSAGE_CHILDREN)
    get_reusable_executor().shutdown()
    return answer, min(times), peak_memory(resource.RUSAGE_SELF)


def peak_memory(who):
    return resource.getrusage(who).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def agreement(ours, theirs):
    if not isinstance(ours, list):
        return "yes" if np.allclose(ours, theirs, atol=1e-3) else "NO"
    shared = next(
        (at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b),
        min(len(ours), len(theirs)),
    )
    return "yes" if ours == theirs else f"first {shared} of {len(theirs)}"


def main(names):
    output.header(
        "Job", "Table", "Ours", "Peer", "Its time", "Times as fast", "Same answer", "Peak MiB, ours / peer"
    )
    for name in names or JOBS:
        job = JOBS[name]
        for shape in job.shapes:
            answer, ours, memory = apart(measure, name, "ours", shape)
            try:
                expected, theirs, their_memory = (
                    apart(measure, name, "peer", shape) if job.peer else (None, None, None)
                )
            except ImportError as error:
                print(f"{job.peer_name} is skipped: {error}", file=sys.stderr)
                theirs = None
            if theirs is None:
                output.row(name, shape, output.seconds(ours), *[""] * 4, f"{memory:.0f}")
                continue
            same = agreement(answer, expected) if job.same_answer else "other method"
            output.row(
                name,
                shape,
                output.seconds(ours),
                job.peer_name,
                output.seconds(theirs),
                f"{theirs / ours:.1f}",
                same,
                f"{memory:.0f} / {their_memory:.0f}",
            )

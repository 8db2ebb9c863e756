import os
import time

import numpy as np
import pandas as pd
import pytest

from featsel_mlflow import FeatureSearch, InputError, InputWarning
from featsel_mlflow.filters import job
from featsel_mlflow.filters.partitioned import preparation
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.settings import FilterRun, SearchSettings, checked
from featsel_mlflow.wrapper.preparation import prepare_search
from featsel_mlflow.wrapper.search import run_search
from tests.support import servers
from tests.support.commands import ROOT
from tests.support.models import DiesOnThree
from tests.support.tables import correlated, planted

MEMORY = 500 * 2**20


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with servers.dask_cluster(tmp_path_factory.mktemp("dask"), MEMORY) as running:
        yield running


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    frame = correlated(30_000, 24, missing=0.03)
    signal = frame.iloc[:, :8].sum(axis=1) + np.random.default_rng(1).normal(size=30_000)
    frame = frame.assign(
        c0003=frame.c0003.round(), level=pd.qcut(frame.c0004, 4, labels=list("wxyz")), y=np.sign(signal)
    )
    path = tmp_path_factory.mktemp("parts") / "table.parquet"
    frame.to_parquet(path, row_group_size=4000)
    return frame, str(path)


def both_ways(table, cluster, **settings):
    settings = checked(FilterRun(data=table[1], target="y", scheduler=cluster.address, **settings))
    with preparation.prepare_partitioned(settings) as prepared:
        return job.run_filters(prepared), job.run_filters(job.prepare_filter(table[0], settings))


@pytest.mark.parametrize("criterion", sorted(set(preparation.ADDITIVE) - {"variance", "variation"}))
def test_partitions_add_up_to_the_local_answer(cluster, table, monkeypatch, criterion):
    monkeypatch.setattr(preparation, "PARTITION_CELLS", 300_000)
    spread, local = both_ways(table, cluster, criterion=criterion, max_features=4, threshold=0.8)
    assert "30,000 rows in 3 partitions" in spread.notes[0]
    pd.testing.assert_frame_equal(spread.ranking, local.ranking, rtol=1e-3)
    pd.testing.assert_frame_equal(spread.structure.information, local.structure.information)


@pytest.mark.parametrize(("method", "error"), [("pearson", 1e-12), ("spearman", 0.002)])
def test_with_a_small_sample_only_ranks_are_approximate(cluster, table, monkeypatch, method, error):
    monkeypatch.setattr(preparation, "SAMPLE_ROWS", 5000)
    spread, local = both_ways(table, cluster, correlation=method, drop="level", criterion="variance")
    pd.testing.assert_frame_equal(
        spread.structure.correlation, local.structure.correlation, atol=error, rtol=0
    )
    pd.testing.assert_series_equal(spread.decisions.score, local.decisions.score)


def test_a_method_that_does_not_add_up_is_refused(cluster, table):
    with pytest.raises(InputError, match="cannot be rfcq"):
        both_ways(table, cluster, criterion="rfcq")


def test_a_table_larger_than_the_workers_memory(cluster, project):
    (project.folder / "big").mkdir()
    for part in range(14):
        planted(200_000, seed=part, noise=46).astype(np.float64).round(2).to_parquet(
            project.folder / f"big/{part}.parquet"
        )
    assert 2 * MEMORY < 14 * 200_000 * 50 * 8
    arguments = [
        "--target",
        "y",
        "--correlation",
        "pearson",
        "--max-features",
        "2",
        "--scheduler",
        cluster.address,
    ]
    done = project.featsel("filter", "big", *arguments)
    assert "Measured 2,800,000 rows" in done and project.load(done.run_id) == ["a", "b"]


def only_holder(cluster):
    """The worker left with the table once Dask's memory manager has dropped its copies."""
    cluster.client.amm.run_once()
    deadline = time.monotonic() + 30
    while len(holders := max(cluster.client.who_has().items(), key=lambda held: "lambda" in held[0])[1]) > 1:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    [holder] = holders
    nanny = cluster.client.run(os.getppid)[holder]
    return next(worker for worker in cluster.workers if worker.pid == nanny)


def test_a_search_that_lost_a_fit_to_the_cluster_is_partial(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with servers.dask_cluster(tmp_path) as cluster:
        search = FeatureSearch(target="y", model=DiesOnThree(), scheduler=cluster.address, thresholds=0.9)
        with pytest.warns(InputWarning, match="The list is partial"):
            result = search.fit(planted()).result_
    assert result.partial == "the Dask cluster lost a fit (KilledWorker)"


def test_the_search_gives_the_local_list_even_if_a_worker_is_killed(tmp_path):
    frame, local = planted(), FeatureSearch(target="y").fit(planted())
    with servers.dask_cluster(tmp_path) as cluster:
        done = []

        def kill_one(trial):
            if trial.number == 6:  # between two batches, when no fit needs a copy
                done.extend(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())
                servers.kill(only_holder(cluster))

        search = prepare_search(Given(frame), checked(SearchSettings(target="y", scheduler=cluster.address)))
        result = run_search(search, on_trial=kill_one)
    assert len(done) == 2 and min(done) > 0
    assert result.features == local.features_
    pd.testing.assert_frame_equal(result.trials, local.trials_)


def test_weights_exposure_blocks_and_a_model_of_frames_give_the_local_result(tmp_path):
    frame = planted().assign(
        w=lambda t: np.exp(t.n3), years=np.linspace(0.5, 1, 400), plan=list("abcd") * 100
    )
    own = {"weight": "w", "exposure": "years", "blocks": "n[01]", "model_params": {"n_estimators": 9}}
    own |= {"target": "y", "trials": 3, "thresholds": 0.9, "test_data": frame.assign(a=frame.a + 0.1)}
    with servers.dask_cluster(tmp_path) as cluster:  # the models' libraries would nearly fill the small one
        spread = FeatureSearch(scheduler=cluster.address, **own).fit(frame)
    local = FeatureSearch(**own).fit(frame)
    pd.testing.assert_frame_equal(spread.trials_, local.trials_)
    assert spread.test_score_ == local.test_score_


def test_an_absent_scheduler_is_named():
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        FeatureSearch(target="y", scheduler=f"tcp://127.0.0.1:{servers.free_port()}").fit(planted())

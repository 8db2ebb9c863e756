import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from featsel_mlflow import InputError
from featsel_mlflow.screening.preparation import Given, checked_frame, prepare
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.folds import make_folds
from tests.support.tables import planted


def sides(frame, folds=5, **settings):
    """Each split as the user's own rows."""
    data = prepare(Given(checked_frame(frame)), SearchSettings(target="y", **settings), len(frame))
    return [
        tuple(frame.iloc[data.origins[side]] for side in split) for split in make_folds(data, folds, 0).splits
    ]


def test_classes_are_stratified_and_every_row_is_tested_once():
    frame = planted().assign(y=np.arange(400) < 20)
    tests = [test for _, test in sides(frame)]
    assert [test.y.sum() for test in tests] == [4] * 5
    assert sorted(pd.concat(tests).index) == list(frame.index)


@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize("roles", [["group"], ["time"], ["group", "time"]])
def test_groups_and_time_are_honoured(roles, classify):
    rng = np.random.default_rng(0)
    frame = planted(classify=classify).assign(
        group=rng.integers(0, 30, 400),
        time=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 50, 400), "D"),
    )
    splits = sides(frame, **{role: role for role in roles})
    assert len(splits) == 5
    for train, test in splits:
        assert "group" not in roles or not set(train.group) & set(test.group)
        assert "time" not in roles or train.time.max() < test.time.min()


def test_copies_of_a_record_never_straddle_a_split_even_under_new_ids():
    frame = pd.concat([planted(100)] * 3, ignore_index=True).assign(id=np.arange(300))
    for train, test in sides(frame):
        assert not set(train.a) & set(test.a)


def test_rows_that_coincide_by_chance_are_not_copies():
    frame = (planted(noise=1) > 0).astype(int)
    assert [len(test) for _, test in sides(frame)] == [80] * 5
    assert all(len(test.drop_duplicates()) > 6 for _, test in sides(frame))


@pytest.mark.parametrize("given", [KFold(4), list(KFold(4).split(np.zeros(400)))], ids=["splitter", "list"])
def test_own_splits_refer_to_the_users_rows(given):
    assert [sorted(test.index) for _, test in sides(planted(), given)] == np.arange(400).reshape(
        4, 100
    ).tolist()


def test_a_time_column_of_ambiguous_dates_is_refused():
    frame = planted().assign(when=["01/02/2024", "02/03/2024"] * 200)
    with pytest.raises(InputError, match="YYYY-MM-DD"), pytest.warns(match="day or the month"):
        sides(frame, time="when")


def test_oversampled_records_stay_together():
    frame = planted(200).assign(y=np.arange(200) < 6)
    for train, test in sides(pd.concat([frame, *[frame[frame.y]] * 30], ignore_index=True)):
        assert not set(train.a) & set(test.a)


def test_a_record_saved_again_later_is_not_tested():
    frame = pd.concat([planted(200), planted(200)[::2]], ignore_index=True).assign(t=np.arange(300))
    for train, test in sides(frame, time="t"):
        assert not set(train.a) & set(test.a)

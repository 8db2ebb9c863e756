"""A long list is saved in another way than a short one, and must behave the same."""

import json

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.models import Model
from sklearn.base import clone

from featsel_mlflow.tracking import transformer


@pytest.mark.parametrize("size", [3, transformer.LONG_LIST + 1])
@pytest.mark.parametrize("spaced", [False, True])
def test_a_list_of_any_length_loads_and_picks_by_name(tmp_path, size, spaced):
    names = ["größe 😀", "yes: 'no'", *(f"c{at}" for at in range(size - 2))]
    table = pd.DataFrame(np.arange(2.0 * size).reshape(2, size), index=[7, 3], columns=names)
    table = table.assign(c0=pd.Categorical(["x", "y"]), other=1).iloc[:, ::-1]
    types = dict.fromkeys(names, "double") | {"c0": "string"}
    features, path = tmp_path / "features.json", tmp_path / "model"
    features.write_text(json.dumps({"reading": {"conventions": {"header": {"c0": " c0"} if spaced else {}}}}))
    transformer._save(path, Model(), types, features)

    loaded, served = mlflow.sklearn.load_model(str(path)), mlflow.pyfunc.load_model(str(path))
    given = table.rename(columns={"c0": " c0"}) if spaced else table
    pd.testing.assert_frame_equal(loaded.transform(given), table[names])
    # MLflow turns a category into text on its way in.
    pd.testing.assert_frame_equal(served.predict(table), table[names].astype({"c0": str}))
    selector = loaded[-1] if spaced else loaded
    assert selector.get_feature_names_out().tolist() == names
    pd.testing.assert_frame_equal(clone(selector).fit_transform(table), table[names])
    with pytest.raises(ValueError, match=r"columns are missing.*c0"):
        loaded.transform(table.drop(columns="c0"))
    signature = served.metadata.signature
    assert signature.inputs.input_names() == names
    assert {column.name: column.type.name for column in signature.outputs} == types

"""Estimators that let a test watch, slow down or break the search."""

import os
import time
from typing import ClassVar

from sklearn.linear_model import LogisticRegression


class Slow(LogisticRegression):
    def fit(self, X, y):
        with open(os.environ["FIT_LOG"], "a") as log:
            log.write(f"{X.shape[1]}\n")
        time.sleep(float(os.environ.get("FIT_SECONDS", "0.1")))
        return super().fit(X, y)


class Spy(LogisticRegression):
    fitted: ClassVar[list] = []

    def fit(self, X, y):
        self.fitted.append(X)
        return super().fit(X, y)


class Broken(LogisticRegression):
    def fit(self, X, y):
        raise RuntimeError("the solver is on strike")


class FailsOnThree(LogisticRegression):
    def fit(self, X, y):
        if X.shape[1] == 3:
            raise RuntimeError("three is unlucky")
        return super().fit(X, y)


class DiesOnThree(LogisticRegression):
    def fit(self, X, y):
        if X.shape[1] == 3:
            os._exit(1)
        return super().fit(X, y)

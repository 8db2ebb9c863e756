"""Which trials the study runs: the sweep, the path, and then whatever could beat the winner."""

import math
from itertools import pairwise

import numpy as np

from featsel_mlflow.wrapper.bootstrap import MEASURED
from featsel_mlflow.wrapper.rankers import MOST_PICKS
from featsel_mlflow.wrapper.rankers.elimination import PATH, longest_on_path
from featsel_mlflow.wrapper.selection import PRICE
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Recipe, choose, longest

PROPOSALS = 8  # by the sampler, unless `trials` sets the number of trials
BATCH = 2  # proposals that run side by side
PATH_SHARE = 0.6  # of `trials`, at most
RESOLUTION, LARGE_RESOLUTION = 0.04, 0.2  # the share of the winner's size down to which gaps are halved


class Plan:
    """Trials run in batches that do not depend on the number of cores, so neither does the list."""

    def __init__(self, study: Study):
        self._study, self._settings, self._sizes = study, study.settings, study.sizes
        self._problem = study.objective.problem

    def run(self) -> None:
        """The first trials give a list within `max_features` at once, in case the search is stopped."""
        too_many = self._sizes and self._problem.data.table.width > (self._settings.max_features or np.inf)
        limited = [self._on_path(self._sizes[-1])] if too_many else []
        thresholds = list(map(Recipe, sorted(self._settings.thresholds, reverse=True)))
        # On a large table the thresholds follow the path, so that the pruner knows which of them cannot win.
        later = thresholds if self._problem.is_large and self._path() else []
        first = [Recipe(), *limited, *([] if later else thresholds)]
        self._study.run(first, unpruned=first)
        if not self._sizes:
            return
        path = self._path()
        # Without the proxy the path takes long, so a few sizes go first, in case the search is stopped.
        early = [] if self._study.objective.proxy_steps else path[1::3]
        self._study.run(early)
        self._study.run(self._untried(path))
        self._study.run(later)
        self._refine()

    def _refine(self) -> None:
        """Around the winner so far, beside the other rankers and the sampler's proposals."""
        challenged, left = False, PROPOSALS if self._settings.trials is None else self._settings.trials
        while self._study.has_list and self._budget:
            between = self._between()
            # The other rankers wait for the size to beat to settle, unless the trials may run out first.
            due = not challenged and (not between or self._settings.trials is not None)
            others = self._untried([*self._shorter(), *(self._challengers() if due else [])])
            recipes, challenged = list(dict.fromkeys(between + others))[: self._budget], challenged or due
            proposals = 0 if self._study.exhausted else min(BATCH, left, self._budget - len(recipes))
            if not recipes and not proposals:
                return
            left -= proposals
            self._study.run([*recipes, *[None] * proposals], unpruned=between)

    @property
    def _budget(self) -> int:
        """How many more ranked trials there may be."""
        if self._settings.trials is None:
            return 2**31
        return max(0, self._settings.trials - sum(trial.role == "ranked" for trial in self._study.trials))

    def _on_path(self, size: int) -> Recipe:
        return Recipe(None, self._settings.rankers[0], size)

    def _untried(self, recipes: list[Recipe]) -> list[Recipe]:
        tried = {trial.recipe for trial in self._study.trials}
        return [
            recipe for recipe in dict.fromkeys(recipes) if recipe not in tried and recipe.size in self._sizes
        ]

    def _path(self) -> list[Recipe]:
        """The first ranker from long lists to short, thinned evenly if `trials` is small."""
        if not self._sizes:
            return []
        most = MOST_PICKS.get(self._settings.rankers[0], len(self._problem.features.names)) + self._sizes[0]
        most = min(most, longest_on_path(self._problem))
        path = self._untried([self._on_path(size) for size in (self._sizes[0], *PATH) if size <= most])
        count = min(len(path), math.ceil(PATH_SHARE * self._budget))
        return [path[int((at + 0.5) * len(path) / count)] for at in reversed(range(count))]

    def _challengers(self) -> list[Recipe]:
        """Each other ranker at the size to beat, without the near-copies that the sweep could spare."""
        baseline = longest(self._study.complete)
        best = max(self._study.sweep, key=lambda trial: trial.difference(baseline)[MEASURED], default=None)
        threshold = best.recipe.threshold if best else None
        size = min(choose(self._study.rule, self._study.complete).length, self._sizes[-1])
        return [Recipe(threshold, ranker, size) for ranker in self._settings.rankers[1:]]

    def _shorter(self) -> list[Recipe]:
        """Halfway from the winner to the next shorter list of its kind, so that any size can be reached."""
        chosen = choose(self._study.rule, self._study.complete)
        kind = chosen.recipe.threshold, chosen.recipe.ranker or self._settings.rankers[0]
        sizes = [trial.recipe.size or 0 for trial in self._study.trials if trial.recipe[:2] == kind]
        below = max((size for size in sizes if size < chosen.length), default=chosen.length // 2)
        resolution = LARGE_RESOLUTION if self._problem.is_large else RESOLUTION
        worthwhile = chosen.length - below > resolution * chosen.length and chosen.length <= PATH[-1]
        return [Recipe(*kind, (below + chosen.length) // 2)] if worthwhile else []

    def _between(self) -> list[Recipe]:
        """Lists to score in full although the proxy sees no gain: it misses weak columns, and fine detail."""
        path = [trial for trial in self._study.complete if not trial.challenger]
        if not any(self._study.rule.allows(trial.size) for trial in path):
            return []
        chosen, recipes = choose(self._study.rule, path), []
        for short, long in pairwise(sorted(path, key=lambda trial: trial.length)):
            doublings = np.log2(long.length / short.length)
            gains = doublings > 1 and long.score - short.score > PRICE * self._study.rule.unit * doublings
            if chosen in (short, long) and (gains or (doublings > 0.5 and not self._study.is_safe(short))):
                recipes.append(self._on_path(round(np.sqrt(short.length * long.length))))
        settled = {trial.recipe for trial in self._study.trials if trial.state != "pruned"}
        return [recipe for recipe in recipes if recipe not in settled and recipe.size in self._sizes]

"""From the held-out scores of every fold to the tables of an evaluation."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from quiredist.cohort.design import Design
from quiredist.stats import intervals as uncertainty
from quiredist.stats.metrics import METRICS, measure
from quiredist.workflows.evaluate.fits import FitKey, Tested
from quiredist.workflows.evaluate.splits import Split

_LOWEST = {"auc": 0.0, "accuracy": 0.0, "mcc": -1.0}
_COMPARISON = ["method_a", "method_b", "metric", "difference", "low", "high", "p_value"]


@dataclass(frozen=True, eq=False)
class Tables:
    design: Design
    names: np.ndarray  # of the samples
    is_fixed: bool  # one test set, in place of folds
    splits: Sequence[Split]
    methods: Sequence[str]
    tested: Mapping[FitKey, Tested]
    seed: int

    @cached_property
    def folds(self) -> pd.DataFrame:
        rows = []
        for method in self.methods:
            for split in self.splits:
                model = self.tested[method, split.repeat, split.fold]
                [values] = measure(
                    self._held_out[split], model.scores, np.ones((1, len(split.test)))
                )
                rows.append(
                    {"method": method, "repeat": split.repeat, "fold": split.fold}
                    | dict(zip(METRICS, values, strict=True))
                    | {"size": model.size, "pairs": model.pairs}
                    | {"n_train": len(split.train), "n_test": len(split.test)}
                    | {"tuned": json.dumps(model.tuned, default=lambda number: number.item())}
                )
        return pd.DataFrame(rows)

    def predictions(self) -> pd.DataFrame:
        classes = np.array(self.design.outcome.names, dtype=object)
        names, labels, tables = self.names, self.design.labels, []
        for method in self.methods:
            for split in self.splits:
                model = self.tested[method, split.repeat, split.fold]
                columns = {
                    "method": method,
                    "repeat": split.repeat,
                    "fold": split.fold,
                    "sample": names[split.test],
                    "label": classes[labels[split.test]],
                    "prediction": classes[model.scores.argmax(axis=1)],
                }
                suffixes = {1: ""} if len(classes) == 2 else dict(enumerate("_" + classes))
                for code, suffix in suffixes.items():
                    columns[f"score{suffix}"] = model.scores[:, code]
                    columns[f"probability{suffix}"] = model.probabilities[:, code]
                tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    def summary(self) -> pd.DataFrame:
        table = self._means.copy()
        for k, metric in enumerate(METRICS):
            table[[f"{metric}_low", f"{metric}_high"]] = [
                self._spread.interval(value, self._replicates[method][:, k], _LOWEST[metric])
                for method, value in table[metric].items()
            ]
        spreads = [uncertainty.chance_spread(design) for design in self._held_out.values()]
        p = [uncertainty.chance_p_value(auc, spreads, self.splits[-1].fold) for auc in table["auc"]]
        table["p_chance"], table["p_chance_holm"] = p, uncertainty.holm(np.array(p))
        return table.reset_index()

    def comparisons(self) -> pd.DataFrame:
        """Method a minus method b, on the same held-out samples."""
        rows = []
        for k, metric in enumerate(METRICS):
            means = self._means[metric]
            for a, b in combinations(self.methods, 2):
                difference = means[a] - means[b]
                paired = self._replicates[a][:, k] - self._replicates[b][:, k]
                reach = self._spread.reach(paired)
                p = self._spread.p_value(difference, paired)
                rows.append((a, b, metric, difference, difference - reach, difference + reach, p))
        table = pd.DataFrame(rows, columns=_COMPARISON)
        table["p_holm"] = table.groupby("metric")["p_value"].transform(
            lambda p: uncertainty.holm(p.to_numpy())
        )
        return table

    def strata_alone(self) -> dict[str, float] | None:
        """How well the strata's class shares in training predict, over all held-out samples."""
        if self.design.strata is None:
            return None
        labels, strata, found = self.design.labels, self.design.stratum_of, []
        for split, held_out in self._held_out.items():
            counts = np.zeros((strata.max() + 1, self.design.size[1]))
            np.add.at(counts, (strata[split.train], labels[split.train]), 1)
            counts += counts.sum(axis=0) / counts.sum()  # a new stratum gets the overall shares
            shares = (counts / counts.sum(axis=1, keepdims=True))[strata[split.test]]
            found.append(measure(replace(held_out, strata=None), shares, np.ones((1, len(shares)))))
        return dict(zip(METRICS, np.mean(found, axis=0)[0].tolist(), strict=True))

    @cached_property
    def _held_out(self) -> dict[Split, Design]:
        return {split: self.design.take(split.test) for split in self.splits}

    @cached_property
    def _means(self) -> pd.DataFrame:
        return self.folds.groupby("method", sort=False)[[*METRICS, "size", "pairs"]].mean()

    @cached_property
    def _spread(self) -> uncertainty.Spread:
        last = self.splits[-1]
        if not self.is_fixed:
            return uncertainty.fold_spread(last.repeat, last.fold, self.design.n_patients)
        n_tested = self._held_out[last].n_patients
        return uncertainty.Spread(1.0, max(1, n_tested - 1), n_tested)

    @cached_property
    def _replicates(self) -> dict[str, np.ndarray]:
        """[replicate, metric] by method: the folds, or bootstrap draws of the fixed test set."""
        if not self.is_fixed:
            by_method = self.folds.groupby("method")
            return {name: rows[list(METRICS)].to_numpy() for name, rows in by_method}
        [design] = self._held_out.values()
        weights = uncertainty.bootstrap_weights(design, self.seed)
        return {m: measure(design, self.tested[m, 1, 1].scores, weights) for m in self.methods}

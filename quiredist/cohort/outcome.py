"""What a study predicts: all that models, folds and metrics may know of it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from quiredist.errors import InputError
from quiredist.stats.calibration import Calibration, calibrate
from quiredist.stats.metrics import auc_chance_spread, class_metrics
from quiredist.stats.product_test import product_p_value


class Outcome(ABC):
    """`strata` and `patients` are codes from 0, one for each sample."""

    codes: np.ndarray
    """Folds and resamples keep these balanced, and permutations move them."""
    names: tuple[str, ...]
    """Of the codes."""
    metrics: ClassVar[Mapping[str, float]]
    """Each metric's lowest value. Methods are judged by the first."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self: ...

    @abstractmethod
    def parts(self) -> Mapping[int, "Outcome"]:
        """By number, the outcomes that get one fit each."""

    @property
    @abstractmethod
    def values(self) -> np.ndarray:
        """Of a part: what a solver fits, and what tuning correlates scores with."""

    @abstractmethod
    def calibrate(self, scores: np.ndarray) -> Calibration:
        """Of a part: from out-of-fold scores to the scale of predictions."""

    @abstractmethod
    def product_p_value(
        self, product: np.ndarray, genes: np.ndarray, strata: np.ndarray, patients: np.ndarray
    ) -> float:
        """Of a part: the test of a product given its `genes[sample, 2]`, in its own model."""

    @abstractmethod
    def measure(self, scores: np.ndarray, weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """[weighting, metric], from held-out `scores` and `weights[weighting, sample]`."""

    @abstractmethod
    def chance_spread(self, strata: np.ndarray, patients: np.ndarray) -> float:
        """The standard deviation of the first metric if scores know nothing of the outcome."""

    @abstractmethod
    def stratum_scores(self, strata: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Scores for new samples in the strata `wanted`, from a model that knows nothing else."""

    @abstractmethod
    def columns(self, scores: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
        """What a table of held-out predictions holds."""

    @abstractmethod
    def check_folds(self, patients: np.ndarray, n_folds: int) -> None:
        """Refuse more folds than there are outcomes to fill them."""

    @abstractmethod
    def check_split(self, train: np.ndarray, test: np.ndarray) -> None:
        """Refuse a fixed test set that leaves too little on either side."""

    def sizes(self) -> dict[str, int]:
        counts = np.bincount(self.codes, minlength=len(self.names))
        return dict(zip(self.names, counts.tolist(), strict=True))

    def present(self) -> Self:
        """Without the codes that no sample has, as the pair scores need."""
        return self


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """Of two classes, the second is the positive one. A subset may lack a rare class."""

    codes: np.ndarray
    names: tuple[str, ...]
    metrics: ClassVar[Mapping[str, float]] = {"auc": 0.0, "accuracy": 0.0, "mcc": -1.0}

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.codes[rows], self.names)

    def present(self) -> Self:
        kept, codes = np.unique(self.codes, return_inverse=True)
        return type(self)(codes, tuple(self.names[code] for code in kept))

    def parts(self) -> Mapping[int, Outcome]:
        """Each class against the rest. Of two, the second is enough."""
        targets = range(1, 2) if len(self.names) == 2 else range(len(self.names))
        return {t: Classes(1 * (self.codes == t), ("the rest", self.names[t])) for t in targets}

    @property
    def values(self) -> np.ndarray:
        return self.codes.astype(np.float64)

    def calibrate(self, scores: np.ndarray) -> Calibration:
        return calibrate(scores, self.values)

    def product_p_value(
        self, product: np.ndarray, genes: np.ndarray, strata: np.ndarray, patients: np.ndarray
    ) -> float:
        return product_p_value(product, genes, self.values, strata, patients)

    def measure(self, scores: np.ndarray, weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
        return class_metrics(self.codes, strata, scores, weights)

    def chance_spread(self, strata: np.ndarray, patients: np.ndarray) -> float:
        return auc_chance_spread(self.codes, strata, patients)

    def stratum_scores(self, strata: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        counts = np.zeros((max(strata.max(), wanted.max()) + 1, len(self.names)))
        np.add.at(counts, (strata, self.codes), 1)
        counts += counts.sum(axis=0) / counts.sum()  # a new stratum gets the overall shares
        return (counts / counts.sum(axis=1, keepdims=True))[wanted]

    def columns(self, scores: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
        names = np.array(self.names, dtype=object)
        columns = {"label": names[self.codes], "prediction": names[scores.argmax(axis=1)]}
        for code, suffix in [(1, "")] if len(names) == 2 else enumerate("_" + names):
            columns[f"score{suffix}"] = scores[:, code]
            columns[f"probability{suffix}"] = probabilities[:, code]
        return columns

    def check_folds(self, patients: np.ndarray, n_folds: int) -> None:
        sizes = [len(np.unique(patients[self.codes == code])) for code in range(len(self.names))]
        if (fewest := min(sizes)) < n_folds:
            unit = "samples" if len(np.unique(patients)) == len(patients) else "patient(s)"
            cure = f"Use --folds {fewest}, or merge" if fewest > 1 else "Leave it out, or merge"
            raise InputError(
                f"Each of the {n_folds} folds needs every class, but "
                f"{self.names[sizes.index(fewest)]!r} has only {fewest} {unit}. "
                f"{cure} classes with --positive."
            )

    def check_split(self, train: np.ndarray, test: np.ndarray) -> None:
        sides = trained, tested = self.take(train).sizes(), self.take(test).sizes()
        if sum(n >= 2 for n in tested.values()) < 2 or min(trained.values()) < 2:
            said = [", ".join(f"{n:,} of {name!r}" for name, n in side.items()) for side in sides]
            raise InputError(
                f"--test leaves {said[0]} for training, and {said[1]} for testing. Training needs "
                "at least 2 samples of every class, and testing 2 each of two classes. A patient "
                "who is tested is not trained on. Choose another test set."
            )

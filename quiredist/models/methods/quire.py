"""QUIRE: group lassos choose genes and network edges, and a lasso fits them with all products."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quiredist.knowledge.matching import Knowledge
from quiredist.models.methods.ogl import GroupStage
from quiredist.models.methods.sparse import FORMS, Candidates, PathMethod, Setting
from quiredist.models.methods.tuning import SelectedGroup
from quiredist.models.training import Training
from quiredist.solvers.products import ProductDesign


@dataclass(frozen=True)
class Quire(PathMethod):
    description = "Chowdhury et al. 2013"
    uses_knowledge = True
    form: tuple[str, ...] = FORMS
    m: tuple[int, ...] = (200,)
    gene_fraction: tuple[float, ...] = (0.35,)
    edge_fraction: tuple[float, ...] = (0.5,)
    lambda1: tuple[float, ...] = (1.0,)
    lambda2: tuple[float, ...] = (1.0,)
    lambda3: tuple[float, ...] = (1.0,)
    terms: str = "all"
    sets: str | None = None
    weighting: str = "sqrt"

    @property
    def stage(self) -> GroupStage:
        return GroupStage(self.sets, self.weighting, self.loss)

    def check(self, knowledge: Knowledge) -> None:
        knowledge.collection(self.sets)

    def grid(self) -> dict[str, tuple[Any, ...]]:
        names = ["form", "m", "gene_fraction", "edge_fraction", "lambda1", "lambda2", "lambda3"]
        grid = {name: getattr(self, name) for name in names}
        return grid | {"form": self.form[:1]} if self.terms == "genes" else grid

    def design(
        self, training: Training, target: int, setting: Setting, extra: np.ndarray | None = None
    ) -> Candidates:
        seeds = self._seed_genes(training, target, setting)
        edges = self._edges(training, target, setting)
        genes = np.concatenate([seeds, np.setdiff1d(edges, seeds)])
        place = np.empty(training.x.shape[1], np.int64)
        place[genes] = np.arange(len(genes))
        design = ProductDesign(
            training.x[:, genes],
            form=setting["form"],
            n_paired=len(seeds),
            edges=place[edges],
            penalties=(setting["lambda1"], setting["lambda2"], setting["lambda3"]),
            products=self.terms in ("all", "genes-products"),
            extra=extra,
        )
        return design, genes

    def groups(self, training: Training, target: int, setting: Setting) -> list[SelectedGroup]:
        path = self.stage.genes(training, target, setting["gene_fraction"])
        found = self.stage.selected(training, "genes", path)
        if self._uses_edges(training):
            path = self.stage.edges(training, target, setting["edge_fraction"], setting["form"])
            found += self.stage.selected(training, "edges", path)
        return found

    def _seed_genes(self, training: Training, target: int, setting: Setting) -> np.ndarray:
        """The m genes of largest weight; then those closest to getting one."""
        if setting["m"] >= training.x.shape[1]:
            return np.arange(training.x.shape[1])
        path = self.stage.genes(training, target, setting["gene_fraction"])
        pull = training.on_all_genes(np.abs(path.residuals[-1] @ training.standardised[0]))
        weights, m = np.abs(path.weights[-1]), setting["m"]
        near = np.flatnonzero((weights > 0) | (pull >= np.partition(pull, -m)[-m]))
        return np.sort(near[np.lexsort((-pull[near], -weights[near]))[:m]])

    def _uses_edges(self, training: Training) -> bool:
        edges = training.knowledge.collection(self.sets).edges
        return self.terms in ("all", "genes-edges") and len(edges) > 0

    def _edges(self, training: Training, target: int, setting: Setting) -> np.ndarray:
        edges = training.knowledge.collection(self.sets).edges
        if not self._uses_edges(training):
            return edges[:0]
        path = self.stage.edges(training, target, setting["edge_fraction"], setting["form"])
        return edges[path.weights[-1] != 0]

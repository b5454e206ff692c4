"""Score every gene pair against the class, and tell which pairs stand out from chance."""

import operator
from dataclasses import asdict, is_dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from quiredist.cohort.design.record import too_few_patients
from quiredist.cohort.gene_index import find_genes
from quiredist.cohort.preparation.fitted import filter_genes
from quiredist.engine.runner import Task
from quiredist.errors import InputError, log
from quiredist.io.names import split_names
from quiredist.options.commands import ScanOptions
from quiredist.options.declaring import whole_number
from quiredist.pairs.all_scores import create_score_store, has_score_store
from quiredist.pairs.gene_values import GeneValues
from quiredist.pairs.search import PairSearch, SearchResult
from quiredist.pairs.tiling import MAX_SIDE
from quiredist.results import scan as files
from quiredist.results.result import COUNTS, GENES
from quiredist.results.scan import ScanResult, find_hubs, histogram_table
from quiredist.runs.folder import SUMMARY, ResultFolder
from quiredist.scores.adjust import reference_genes
from quiredist.scores.catalogue import find_score
from quiredist.scores.explaining.explanation import ONE_GENE, SAMPLE_WIDE, UNEXPLAINED
from quiredist.stats.significance import SIGNIFICANCE_LEVEL, family_p_values
from quiredist.workflows.plan import Out, StagePlan, StudyInputs, workflow

# Significant pairs are explained down to this rank, so that a short list keeps a full summary.
_MIN_EXAMINED = 1000
_PAIRS_PLOTTED = 12


@workflow
def scan(data: Any, label: Any, *, out: Out | None = None, chosen: ScanOptions) -> ScanResult:
    """Score gene pairs for synergy with the class, with p and q values."""
    with ScanPlan.made(data, label, out, chosen) as plan:
        return plan.execute(chosen.overwrite)


class ScanPlan(StagePlan[ScanOptions, ScanResult]):
    """Genes are in the scan's order: the chosen ones first, and otherwise as stored."""

    result = ScanResult

    @classmethod
    def check_options(cls, options: ScanOptions, folder: ResultFolder | None) -> list[str]:
        score = find_score(options.score, options.device)
        if options.redundant and not score.measures_synergy:
            raise InputError(
                f"The {score.name} score is never negative, so it cannot show redundancy. "
                "Leave out --redundant, or choose --score mic3d or binary."
            )
        if options.tile is not None:
            whole_number("tile", options.tile, 1, MAX_SIDE)
        if options.all_scores and folder is None:
            raise InputError("All scores go to a result folder. Give one with out=.")
        names = [files.PAIRS, files.HISTOGRAMS, SUMMARY, COUNTS, files.PAIR_VALUES, GENES]
        names += [files.PERMUTATIONS] if options.permutations else []
        return names + ([files.ALL_SCORES] if options.all_scores else [])

    def __init__(
        self, inputs: StudyInputs, options: ScanOptions, folder: ResultFolder | None
    ) -> None:
        super().__init__(inputs, options, folder)
        runner, score = self.runner, find_score(options.score, options.device)
        score.check_classes(len(inputs.labelled.classes))
        address = folder.address(files.ALL_SCORES) if folder and options.all_scores else None
        if folder and address:
            runner.check_writable(folder.address(""))
        # As a task, since the device is the workers' and not the driver's.
        runner.map([Task("device", score.check_device, ())], "Checking the device")
        surveyed = inputs.surveyed()
        self.survey, data = surveyed.survey, surveyed.study.data
        data = replace(data, steps=replace(data.steps, top_variable=options.top_variable))
        self.study = study = replace(surveyed.study, data=data)
        score.seconds_per_pair(*study.design.size)  # refuses sizes past the score's limits

        rows, self.usable = self.survey.usable(data)
        scanned, n_chosen = self._choose_genes(rows)
        self.rows, names = rows[scanned], data.genes[scanned]
        values = partial(runner.derive, GeneValues, surveyed.shared_source)
        # Not of the scanned genes: the sum of the most variable ones follows the biology.
        spread = reference_genes(data.genes[self.usable], len(study.design))
        reference = (values(rows[self.usable]), spread)
        self.search = search = PairSearch(
            runner,
            score,
            study.design,
            names,
            values(self.rows),
            partial(runner.derive, GeneValues.__call__, *reference),
            max(options.top, _MIN_EXAMINED),
            options.seed,
            n_chosen,
            options.redundant,
            options.permutations,
            options.normalize,
            options.tile,
            address,
        )
        self.values = search.scored_values  # refuses covariates that leave nothing
        self.layout, n_pairs = search.layout, search.sweep.tiling.n_pairs
        if too_few := too_few_patients(study.design.smallest_p, n_pairs, SIGNIFICANCE_LEVEL):
            log.warning(too_few)
        recorded = ("top", "redundant", "permutations", "normalize", "all_scores", "seed")
        self.parameters = {
            "score": score.name,
            **{name: getattr(options, name) for name in recorded},
            "score_settings": asdict(score) if is_dataclass(score) else {},
            **study.parameters(),
            "genes": sorted(names[:n_chosen]) if n_chosen < len(names) else None,
        }
        self.hashes = {"expression": self.survey.sha256, **study.hashes()}

    def _choose_genes(self, rows: np.ndarray) -> tuple[np.ndarray, int]:
        data, usable, chosen = self.study.data, self.usable, self.options.genes
        if (n_usable := int(usable.sum())) < 2:
            raise InputError(
                f"A scan needs at least 2 genes, and {n_usable} of {len(rows):,} can be used. "
                "Check the matrix for missing values, and that an array is samples × genes."
            )
        first = kept = filter_genes(data.steps, data.genes, usable, self.survey.spreads[rows])
        if chosen is not None:  # these are scanned however little they vary
            wanted = split_names(chosen) if isinstance(chosen, str) else chosen
            first = np.zeros_like(usable)
            first[usable] = find_genes(wanted, data.genes[usable])
        return np.append(np.flatnonzero(first), np.flatnonzero(kept & ~first)), int(first.sum())

    def is_intact(self) -> bool:
        if not (address := self.search.scores_address):
            return True
        if has_store := has_score_store(address, self.search.sweep.tiling, self.search.names):
            self.search.mend_scores()
        return has_store

    def compute(self, resumed: bool) -> ScanResult:
        search, top = self.search, self.options.top
        store = (str(search.scores_address), search.sweep.tiling, search.names)
        if search.scores_address and not (resumed and has_score_store(*store)):
            create_score_store(*store)
        found = search.test(top)
        if search.scores_address and resumed:
            search.mend_scores()
        extremes = (-1.0 if search.redundant else 1.0) * found.totals.permuted_best + 0.0
        table = self._table(found, extremes)
        return ScanResult(
            table.head(top).copy(),
            self._counts(found, table),
            histogram_table(found.totals.observed.histogram, found.totals.null),
            pd.DataFrame({"best_score": extremes}),
            self._pair_values(found.pairs[:top], found.findings.headline[:top]),
            pd.DataFrame({"gene": search.names, "candidate": ~self.survey.constant[self.rows]}),
        )

    def _table(self, found: SearchResult, extremes: np.ndarray) -> pd.DataFrame:
        search, first = self.search, slice(len(found.described))
        pairs, scores = found.pairs[first], found.scores[first]
        table = pd.DataFrame(
            {
                "gene_a": search.names[pairs[:, 0]],
                "gene_b": search.names[pairs[:, 1]],
                "score": scores,
                "p_value": found.significance.p_values(scores),
                "q_value": found.significance.q_values(scores),
            }
        )
        if search.permutations:
            table["p_family"] = family_p_values(scores, extremes, redundant=search.redundant)
        table = table.join(found.described)
        if (probes := self.study.data.probes) is not None:
            table[["probe_a", "probe_b"]] = probes.names[self.rows[pairs]]
        table.insert(table.columns.get_loc("explanation") + 1, "finding", found.findings.headline)
        if search.redundant:  # additive or interaction is a question about synergy
            table.loc[table["explanation"] != SAMPLE_WIDE, "explanation"] = "redundant"
        is_explained = table["finding"] | table["explanation"].isin([SAMPLE_WIDE, ONE_GENE])
        table.loc[~is_explained, "explanation"] = UNEXPLAINED
        return table

    def _counts(self, found: SearchResult, table: pd.DataFrame) -> dict[str, Any]:
        search, findings = self.search, found.findings
        sought = "synergy" if search.score.measures_synergy else files.DIFFERENCE
        return self.study.counts() | {
            "genes": len(self.rows),
            "chosen_genes": search.n_chosen,
            "dropped_genes": int((~self.usable).sum()),
            "imputed_genes": int(np.count_nonzero(self.survey.n_missing[self.rows])),
            "constant_genes": int(self.survey.constant[self.rows].sum()),
            "score": search.score.name,
            "looked_for": "redundancy" if search.redundant else sought,
            "pairs": found.totals.observed.histogram.total,
            "significant": findings.n_significant,
            "findings": findings.n_headline,
            "interaction": 0 if search.redundant else findings.n_interaction,
            "additive": 0 if search.redundant else findings.n_additive,
            "both_genes": findings.n_both_genes,
            "one_gene": findings.n_one_gene,
            "sample_wide": findings.n_sample_wide,
            "carried": findings.n_carried,
            "unexamined": findings.n_unexamined,
            "hubs": find_hubs(table),
            "best_q": float(table["q_value"][0]),
            "smallest_p": search.design.smallest_p,
            "null_draws": search.null.n_draws,
            "null_scores": found.totals.null.total,
            "permutations": search.permutations,
            "best_p_family": float(table["p_family"][0]) if search.permutations else None,
        }

    def _pair_values(self, pairs: np.ndarray, is_finding: np.ndarray) -> pd.DataFrame:
        """Of the best pairs and the best findings, to plot them without the cohort."""
        kept = np.concatenate([pairs[:_PAIRS_PLOTTED], pairs[is_finding][:_PAIRS_PLOTTED]])
        genes = pd.unique(kept.ravel())
        task = Task("values", operator.call, (self.values, genes))
        [values] = self.runner.map([task], "Reading the best pairs")
        labelled = self.study.samples.labelled
        samples = {
            "sample": labelled.cohort["sample"].values,
            "class": np.array(labelled.classes, object)[labelled.codes],
        }
        names = [f"{name} (gene)" if name in samples else name for name in self.search.names[genes]]
        return pd.DataFrame(samples | dict(zip(names, values.astype(float), strict=True)))

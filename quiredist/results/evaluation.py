"""A finished evaluation, and its summary in plain words."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from quiredist.cohort.design.record import design_sentences
from quiredist.models.selection_tables import CAVEAT
from quiredist.results.result import (
    COUNTS,
    Result,
    filled,
    finished_record,
    notebook_html,
    paragraph,
    read_counts,
)
from quiredist.runs.folder import SUMMARY, ResultFolder, by_stem
from quiredist.stats.significance import SIGNIFICANCE_LEVEL

TABLES = ("summary", "folds", "predictions", "comparisons")
EVALUATION_FILES = (*(f"{name}.tsv" for name in TABLES), SUMMARY, COUNTS)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    command = "evaluate"
    summary: pd.DataFrame
    """One row for each method: AUC, accuracy, MCC and size, with intervals."""
    folds: pd.DataFrame
    """One row for each method and fold."""
    predictions: pd.DataFrame
    """Every held-out score."""
    comparisons: pd.DataFrame
    """Paired differences between methods."""
    counts: dict[str, Any]
    """What was evaluated, and the figures behind the text."""
    selection: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The tables `curves`, `rankings` and `overlaps`, if a method ranked genes."""

    @property
    def cohort_text(self) -> str:
        return paragraph(_what_was_done(self.counts))

    @property
    def chance_text(self) -> str:
        return paragraph(_against_chance(self.summary, self.counts))

    @property
    def baseline_text(self) -> str:
        share = self.counts["majority_share"]
        return f"Always naming the largest class has an accuracy of {share:.3f}."

    @property
    def interactions_text(self) -> str:
        return paragraph(_on_interactions(self.counts["interactions"]))

    @property
    def text(self) -> str:
        verdicts = [f"{self.chance_text} {self.baseline_text}", self.interactions_text]
        verdicts += [CAVEAT] if self.selection else []
        parts = filled(self.cohort_text), _table(self.summary), *map(filled, verdicts)
        return "\n\n".join(parts) + "\n"

    @classmethod
    def load(cls, folder: ResultFolder) -> Self:
        record, tables = finished_record(folder), by_stem(folder.read_tables())
        main = {name: tables.pop(name) for name in TABLES}
        return cls(**main, counts=read_counts(folder), selection=tables, record=record)

    def files(self) -> dict[str, Any]:
        tables = {f"{name}.tsv": getattr(self, name) for name in TABLES}
        tables |= {f"{name}.tsv": table for name, table in self.selection.items()}
        return tables | {SUMMARY: self.text, COUNTS: self.counts}

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        done, _, *verdicts = self.text.split("\n\n")
        columns = ["method", "auc", "auc_low", "auc_high", "accuracy", "mcc", "p_chance_holm"]
        table = self.summary[columns].join(self.summary[["size", "pairs"]].round().astype(int))
        return notebook_html(done, table, *verdicts, rows=len(table))


def judge(
    summary: pd.DataFrame, comparisons: pd.DataFrame, blends: Collection[str] = ()
) -> dict[str, Any]:
    """Which methods beat chance, and whether one with pairs of genes beats all without."""
    ranked = summary.sort_values("auc", ascending=False, kind="stable")
    above_chance = list(ranked["method"][ranked["p_chance_holm"] < SIGNIFICANCE_LEVEL])
    # A blend may win by blending alone, so it is no evidence for or against interactions.
    is_blend = ranked["method"].isin(blends)
    blend_has_pairs, ranked = bool((ranked["pairs"][is_blend] > 0).any()), ranked[~is_blend]
    paired, single = (list(ranked["method"][(ranked["pairs"] > 0) == has]) for has in (True, False))
    verdict: dict[str, Any] = {"with_pairs": next(iter(paired), None), "verdict": "not compared"}
    if blend_has_pairs and not paired:
        verdict["only_in_blend"] = True
    if paired and single:
        gains = [_gain(comparisons, paired[0], name) for name in single]
        best, word = gains[0], "unclear"
        # The best of several tries must clear a higher bar. Having to beat several needs none.
        is_clear = max(gain["p_value"] for gain in gains) * len(paired) < SIGNIFICANCE_LEVEL
        if best["difference"] > 0 and is_clear and paired[0] in above_chance:
            word = "help"
        elif best["difference"] < 0 and best["p_value"] * len(single) < SIGNIFICANCE_LEVEL:
            word = "worse"
        verdict |= {"verdict": word, "without_pairs": single[0], **best}
    return {"above_chance": above_chance, "interactions": verdict}


def _gain(comparisons: pd.DataFrame, a: str, b: str) -> dict[str, float]:
    aucs = comparisons[comparisons["metric"] == "auc"].set_index(["method_a", "method_b"])
    row, sign = (aucs.loc[a, b], 1) if (a, b) in aucs.index else (aucs.loc[b, a], -1)
    low, high = sorted(float(sign * row[end]) for end in ("low", "high"))
    difference = float(sign * row["difference"]) + 0.0
    return {"difference": difference, "low": low, "high": high, "p_value": float(row["p_value"])}


def _what_was_done(counts: Mapping[str, Any]) -> Iterator[str]:
    classes = ", ".join(f"{name}: {size:,}" for name, size in counts["classes"].items())
    yield f"{counts['samples']:,} samples ({classes}) and {counts['genes']:,} genes."
    if counts["unlabelled_samples"]:
        yield f"{counts['unlabelled_samples']:,} samples without a label were left out."
    yield from design_sentences(counts)
    if counts["patients"] < counts["samples"]:
        yield f"None of the {counts['patients']:,} patients had samples on both sides of a split."
    if counts["tested"] is None:
        yield f"Cross-validation: {counts['repeats']} × {counts['folds']} folds."
    else:
        yield f"Trained on {counts['trained']:,} samples and tested on {counts['tested']:,}."
        if unused := counts["samples"] - counts["trained"] - counts["tested"]:
            yield f"{unused:,} other samples of the tested patients were not used."
    yield counts["preparation"]
    yield "Scaling, selection and tuning saw training samples only."
    if counts["incomplete_genes"]:
        yield f"{counts['incomplete_genes']:,} genes have missing values ({counts['missing']})."
    yield counts["knowledge_text"]


def _table(summary: pd.DataFrame) -> str:
    width = max(len("method"), *map(len, summary["method"]))
    lines = [f"{'method':{width}}  AUC (95% interval)  accuracy    MCC    terms    pairs"]
    lines += [
        f"{row.method:{width}}  {row.auc:.3f} ({row.auc_low:.2f}–{row.auc_high:.2f})   "
        f"{row.accuracy:8.3f} {row.mcc:6.3f} {row.size:8,.0f} {row.pairs:8,.0f}"
        for row in summary.itertuples()
    ]
    return "\n".join(lines)


def _against_chance(summary: pd.DataFrame, counts: Mapping[str, Any]) -> Iterator[str]:
    best = summary.loc[summary["auc"].idxmax()]
    p = f"{best['p_chance_holm']:.2g}" if best["p_chance_holm"] >= 1e-6 else None
    allowing = f", allowing for {len(summary)} methods" if len(summary) > 1 else ""
    evidence = f"{best['auc']:.3f} ({f'p = {p}' if p else 'p < 1e-06'}{allowing})"
    if passing := counts["above_chance"]:
        yield f"Better than chance: {', '.join(passing)}."
        yield f"The highest AUC is that of {best['method']}, {evidence}."
    else:
        yield "No method is clearly better than chance."
        yield f"The highest AUC, that of {best['method']}, is {evidence}."
    if alone := counts.get("strata_alone"):
        yield (
            "AUC and MCC compare samples of the same stratum. Across strata, the stratum alone "
            f"predicts with an AUC of {alone['auc']:.3f} and an accuracy of "
            f"{alone['accuracy']:.3f}."
        )


def _on_interactions(found: Mapping[str, Any]) -> Iterator[str]:
    if found.get("only_in_blend"):
        yield "Only the blend used pairs. To see whether they help, add quire, lasso and ridge."
        return
    if found["with_pairs"] is None:
        yield "No model used a pair of genes."
        return
    if found["verdict"] == "not compared":
        yield "To see whether interactions help, add lasso and ridge to --methods."
        return
    yield {
        "help": "Interactions help here.",
        "worse": "Interactions do not help here: single genes predict better.",
        "unclear": "There is no clear evidence that interactions help here.",
    }[found["verdict"]]
    yield (
        f"The best method with pairs, {found['with_pairs']}, differs from the best without, "
        f"{found['without_pairs']}, by {found['difference']:+.3f} in AUC (95% interval "
        f"{found['low']:+.3f} to {found['high']:+.3f})."
    )
    if found["verdict"] == "help":
        yield "A product can also act as the sum of its genes: `quiredist fit` tests each pair."

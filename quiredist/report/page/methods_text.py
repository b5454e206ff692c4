"""A methods paragraph from a run's recorded parameters, with the works that it cites."""

from collections.abc import Iterator, Mapping
from typing import Any

from quiredist.io.names import counted
from quiredist.models.methods.catalogue import traits_of
from quiredist.options.shared import Steps
from quiredist.results.answers import measures_stability
from quiredist.results.evaluation import Evaluation
from quiredist.results.fit import FitResult
from quiredist.results.scan import INTERACTIONS, ScanResult
from quiredist.results.stages import Stages
from quiredist.scores.catalogue import SCORES
from quiredist.scores.pair_score import PairScore
from quiredist.stats.significance import SIGNIFICANCE_LEVEL

_REFERENCES = {
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. J R Stat Soc B "
    "57:289–300.",
    "Berrett et al. 2020": "Berrett TB, Wang Y, Barber RF, Samworth RJ (2020). The conditional "
    "permutation test for independence while controlling for confounders. J R Stat Soc B "
    "82:175–197.",
    "Chen et al. 2016": "Chen Y, et al. (2016). Discovering pair-wise synergies in microarray "
    "data. Sci Rep 6:30672. doi:10.1038/srep30672.",
    "Chowdhury et al. 2013": "Chowdhury S, Qi Y, Stewart A, Ostroff R, Min R (2013). Cancer "
    "diagnosis with QUIRE: QUadratic Interactions among infoRmative fEatures. arXiv:1302.3855.",
    "Holm 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. "
    "Scand J Stat 6:65–70.",
    "Jacob et al. 2009": "Jacob L, Obozinski G, Vert J-P (2009). Group lasso with overlap and "
    "graph lasso. Proc 26th Int Conf on Machine Learning, 433–440.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization "
    "error. Mach Learn 52:239–281.",
    "Reshef et al. 2011": "Reshef DN, et al. (2011). Detecting novel associations in large data "
    "sets. Science 334:1518–1524.",
    "Tibshirani 1996": "Tibshirani R (1996). Regression shrinkage and selection via the lasso. "
    "J R Stat Soc B 58:267–288.",
}


def methods_paragraph(study: Stages) -> tuple[str, list[str]]:
    """The paragraph, and its references in alphabetical order."""
    sentences = [*_data(study), study.design_text()]
    sentences += dict.fromkeys(sentence for scan in study.scans for sentence in _scan(scan))
    if study.evaluate:
        sentences += _evaluation(study.evaluate)
    if study.fit:
        sentences += _fit(study, study.fit)
    if "enrichment" in study.biology:
        # 0.2.0 set a model's genes against all that were measured.
        is_narrowed = not study.fit or "candidate" in study.fit.genes
        background = "genes that each method could choose from" if is_narrowed else "measured genes"
        sentences.append(
            "Over-representation of selected genes in gene sets was tested with the one-sided "
            f"hypergeometric test, with the {background} as background, "
            "and adjusted within each gene list (Benjamini and Hochberg 1995)."
        )
    text = " ".join(filter(None, sentences))
    return text, [reference for key, reference in _REFERENCES.items() if key in text]


def _data(study: Stages) -> Iterator[str]:
    first = study.stages[0]
    parameters = first.parameters
    version = first.record["versions"]["quiredist"]
    yield f"Data were analysed with quiredist {version} (seed {parameters['seed']})."
    if isinstance(first, FitResult):
        yield f"They comprised {first.cohort_text}"
        return
    classes = first.counts["classes"]
    sizes = ", ".join(f"{name}: {size:,}" for name, size in classes.items())
    # A scan counts only the genes that it kept.
    genes = f" and {study.evaluate.counts['genes']:,} genes" if study.evaluate else ""
    yield f"They comprised {sum(classes.values()):,} samples ({sizes}){genes}."
    if left_out := first.counts["unlabelled_samples"]:
        yield f"We left out {counted(left_out, 'sample')} without a label."


def _scan(scan: ScanResult) -> Iterator[str]:
    given, counts = scan.parameters, scan.counts
    yield _preparation(given, "the scan")
    if counts["dropped_genes"]:
        yield f"The scan left out {counted(counts['dropped_genes'], 'gene')} with missing values."
    if counts["imputed_genes"]:
        yield f"Missing values in {counted(counts['imputed_genes'], 'gene')} got the gene's mean."
    if given["normalize"]:
        yield f"For the scan, samples were {given['normalize']}-normalised."
    design = given.get("design", given)  # 0.2.0 kept these among the other parameters
    is_test = counts["looked_for"] == INTERACTIONS
    if design["covariates"] and is_test:
        yield f"Each interaction model also held {', '.join(design['covariates'])}."
    elif design["covariates"]:
        yield f"For the scan, every gene was adjusted for {', '.join(design['covariates'])}."
    which = f"All {counts['pairs']:,} pairs of {counts['genes']:,} genes"
    if counts.get("listed"):
        which = f"{counted(counts['pairs'], 'chosen pair')} of {counts['genes']:,} genes"
    if given["genes"]:
        which += f" that hold one of {counted(counts['chosen_genes'], 'chosen gene')}"
    score = SCORES.get(given["score"], PairScore).description or f"the {given['score']} score"
    unusual = {key: value for key, value in given["score_settings"].items() if value is not True}
    settings = f", with {_settings(unusual)}" if unusual else ""
    yield f"{which} were scored for {counts['looked_for']} by {score}{settings}."
    yield (
        f"P-values came from {counts['null_scores']:,} scores of pairs under "
        f"{counts['null_draws']:,} permutations of the labels{_restrictions(design)}, with a "
        "fitted tail, and were adjusted over all scanned pairs (Benjamini and Hochberg 1995)."
    )
    if given["permutations"]:
        yield f"Family-wise p-values came from {counted(given['permutations'], 'permuted scan')}."
    if counts.get("beyond_genes") is not None:
        yield (
            "To ask whether pairs add to single genes, their products were tested again with a "
            "ten-fold cross-fitted ridge score of all genes as a covariate, against permutations "
            "conditional on that score (Berrett et al. 2020)."
        )
    if is_test:
        yield f"Interactions counted as findings at q < {SIGNIFICANCE_LEVEL}."
        return
    others = "a sample-wide factor"
    if counts["looked_for"] not in ("synergy", "redundancy"):
        others += " or one gene alone"
    yield (
        f"Pairs that {others} explained were set aside, and the rest counted as findings if they "
        f"still had q < {SIGNIFICANCE_LEVEL}."
    )


def _restrictions(design: Mapping[str, Any]) -> str:
    strata = design["strata"]
    parts = [
        design.get("n_patients") and "between whole patients, or within those with several classes",
        strata
        and f"within levels of {strata if isinstance(strata, str) else ' and '.join(strata)}",
        "n_patients" in design
        and design["covariates"]
        and "conditional on the covariates (Berrett et al. 2020)",
    ]
    return "".join(f", {part}" for part in parts if part).removeprefix(",")


def _evaluation(evaluation: Evaluation) -> Iterator[str]:
    given, counts = evaluation.parameters, evaluation.counts
    methods = "; ".join(map(_method, given["methods"]))
    if counts["tested"] is None:
        design = f"{counts['folds']}-fold stratified cross-validation"
        design += f" repeated {counts['repeats']:,} times" if counts["repeats"] > 1 else ""
        spread = (
            "the corrected resampled t statistic (Nadeau and Bengio 2003) with "
            f"{counted(counts['folds'] - 1, 'degree')} of freedom"
        )
    else:
        design = (
            f"training on {counts['trained']:,} samples and testing on {counts['tested']:,} others"
        )
        spread = "a bootstrap of the tested patients"
    yield f"Prediction was assessed by {design}, for these methods: {methods}."
    yield from _model_preparation(given)
    yield counts["knowledge_text"]
    yield "Scaling, selection and tuning used training samples only."
    if counts["patients"] < counts["samples"]:
        yield f"The samples of each of the {counts['patients']:,} patients were kept together."
    if counts.get("strata_alone"):
        yield "AUC and MCC compared samples of the same stratum only."
    if len(counts["classes"]) > 2:
        yield "AUC was the mean of each class against the rest."
    yield (
        f"95% intervals and paired differences used {spread}. AUC was compared with chance by a "
        "one-sided test based on the Mann–Whitney variance, adjusted for the number of methods "
        "(Holm 1979)."
    )


def _fit(study: Stages, fit: FitResult) -> Iterator[str]:
    given = fit.parameters
    evaluated = study.evaluate and given["method"] in study.evaluate.parameters["methods"]
    method = study.fitted_method if evaluated else _method(given["method"])
    yield f"A final model was fitted to all samples with {method}."
    tuned = [
        f"{_settings(part.tuned)} for {fit.model.classes[part.target]} against the rest"
        for part in fit.model.parts
        if part.tuned
    ]
    if tuned:
        yield f"Its settings after tuning were {'; '.join(tuned)}."
    if not study.evaluate:
        yield from _model_preparation(given)
    if measures_stability(study):
        yield (
            f"A term's selection frequency is its share of {counted(given['resamples'], 'refit')} "
            "on random halves of the patients, at the tuned settings."
        )


def _preparation(given: Mapping[str, Any], purpose: str) -> str:
    return Steps.of(given).sentence(bool(given["probe_rule"])).replace(":", f" for {purpose}:", 1)


def _model_preparation(given: Mapping[str, Any]) -> Iterator[str]:
    yield _preparation(given, "the models")
    if given["missing"] != "stop":
        fate = "left out" if given["missing"] == "drop" else "filled in with their training mean"
        yield f"Genes with missing values were {fate}."


def _method(recorded: Mapping[str, Any]) -> str:
    name = recorded["name"]
    settings = {key: value for key, value in recorded.items() if key != "name"}
    notes = "; ".join(filter(None, [traits_of(name).description, _settings(settings)]))
    return f"{name} ({notes})" if notes else name


def _settings(settings: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, list):  # the candidates of the inner folds
            return "/".join(map(shown, value))
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    return ", ".join(
        f"{key} = {shown(value)}"
        for key, value in settings.items()
        if value not in (None, []) and not key.startswith("_")
    )

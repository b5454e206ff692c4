"""Which of two classes people mean as the positive one."""

from quiredist.io.names import words_of

_POSITIVE = set(
    """
    1 yes y true t positive pos present case cases patient patients affected disease diseased
    sick ill tumor tumour tumors tumours cancer carcinoma malignant metastasis metastatic lesion
    lesional infected dead deceased died death event relapse relapsed recurrence recurrent recurred
    progression progressed responder responders response pcr treated stimulated exposed mutant
    mutated mut knockout ko high poor severe post after
    """.split()  # noqa: SIM905
)
_NEGATIVE = set(
    """
    0 no n false f negative neg absent non not without free control controls ctrl ctl con normal
    normals healthy hc benign adjacent alive living survivor censored unaffected uninfected
    untreated unstimulated unexposed nonresponder nonresponders nr placebo vehicle sham mock dmso
    baseline reference wt wildtype wild low good mild pre before
    """.split()  # noqa: SIM905
)
# Alone, these are as likely to be an initial (F for female, T cells) as a truth value.
_LETTERS = ({"y", "n"}, {"t", "f"}, {"t", "n"})


def polarity(name: str) -> int:
    """1 for a name such as `case`, −1 for one such as `control` or `non-tumour`, or else 0."""
    if name.endswith(("+", "-", "−")):
        return 1 if name.endswith("+") else -1
    words = words_of(name)
    if len(words) > 1:  # "stage 1" is no yes
        words = [word for word in words if len(word) > 1]
    return -1 if _NEGATIVE.intersection(words) else int(bool(_POSITIVE.intersection(words)))


def is_first_positive(first: str, second: str) -> bool:
    """Where the names do not say, the second one is."""
    names = {first.casefold(), second.casefold()}
    has_initial = any(len(name) == 1 and name not in "+-−" for name in names)
    if has_initial and names not in _LETTERS and "0" not in names:
        return False
    if shared := set(words_of(first)) & set(words_of(second)):  # "low risk", "high risk"
        first, second = (_without(name, shared) for name in (first, second))
    return polarity(first) > polarity(second)


def _without(name: str, shared: set[str]) -> str:
    sign = name[-1] if name.endswith(("+", "-", "−")) else ""
    return " ".join(word for word in words_of(name) if word not in shared and len(word) > 1) + sign

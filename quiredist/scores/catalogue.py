"""The pair scores by name."""

from quiredist.errors import check_choice
from quiredist.scores.interaction.score import Interaction
from quiredist.scores.mic3d import Mic3d
from quiredist.scores.pair_score import PairScore
from quiredist.scores.simple import AbsDiff, Binary, Diff, Mul, Sign, Sum, Tsg, Tsp

SCORES: dict[str, type[PairScore]] = {
    score.name: score
    for score in (Mic3d, Interaction, Binary, Tsp, Tsg, Sum, Diff, Mul, Sign, AbsDiff)
}


def find_score(score: str | PairScore, device: str = "cpu") -> PairScore:
    check_choice("--device", device, ("cpu", "cuda"))
    if not isinstance(score, PairScore):
        check_choice("--score", score, tuple(SCORES))
        score = SCORES[score]()
    return score.on_gpu() if device == "cuda" else score

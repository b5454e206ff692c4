"""Why the enrichment of a list may say nothing about biology: the column `caveat`."""

from collections.abc import Collection

BY_CONSTRUCTION = "enriched by construction: chosen through gene sets or a network"
PRESELECTED = "enriched by construction: the scan was of chosen genes"
NO_FINDINGS = "likely noise: no pair is a finding"
NO_BETTER_THAN_CHANCE = "likely noise: predicts no better than chance"


def method_caveat(method: str, had_knowledge: bool, at_chance: Collection[str] = ()) -> str:
    """For the genes of a method such as `quire:m=100`."""
    # The solvers are slow to import, and the enrichment of a scan needs none of them.
    from quiredist.models.blend import Blend
    from quiredist.models.methods import METHODS
    from quiredist.models.ogl import GroupLasso
    from quiredist.models.quire import Quire

    kind = METHODS.get(method.partition(":")[0].strip().lower(), object)
    is_guided = had_knowledge and issubclass(kind, Quire | GroupLasso | Blend)
    return joined(BY_CONSTRUCTION * is_guided, NO_BETTER_THAN_CHANCE * (method in at_chance))


def joined(*caveats: str) -> str:
    return "; ".join(filter(None, caveats))

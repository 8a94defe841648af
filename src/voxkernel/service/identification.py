"""Whose voice is this, if anybody's?"""

from voxkernel.audio.decode import rereadable
from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest
from voxkernel.scoring.metrics import Cost
from voxkernel.service.decisions import Identification
from voxkernel.service.gallery import Gallery
from voxkernel.service.registry import Registry
from voxkernel.service.search import Search


def identify(
    registry: Registry,
    gallery: Gallery,
    audio: Audio,
    *,
    group: str | None,
    top: int,
    far: float,
    cost: Cost | None,
) -> Identification:
    if top < 1:
        raise BadRequest(f"top is the number of candidates to list: at least 1, not {top}.")
    search = Search.of(registry, gallery, group)
    if not search.searched:
        system = registry.default.system()
        system.check_far(far)  # a wrong call or unusable audio is refused all the same
        system.extractor.observe_one_talker(audio)
        return Identification(accepted=False, name=None, far=far, searched=0, candidates=())
    with rereadable(audio) as clip:
        [[best, *others]] = search.best(
            lambda model: [model.system().extractor.observe_one_talker(clip)], top=top, far=far, cost=cost
        )
    search.record(best)
    return Identification(
        accepted=best.decision.accepted,
        name=best.person.name if best.decision else None,
        far=best.decision.far,
        searched=search.searched,
        candidates=(best.decision, *(other.decision.refused("other_voice") for other in others)),
    )

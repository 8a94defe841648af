"""Trial lists over precomputed vectors: a system that looks a recording up instead of hearing it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from voxkernel.arrays import Vector
from voxkernel.audio.decode import as_clip
from voxkernel.audio.recording import Audio
from voxkernel.corpus.enrolments import Experiment
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.vector_files import VectorSource, read_vectors
from voxkernel.corpus.vector_lists import read_vector_experiment
from voxkernel.embedders.precomputed import GivenVector, Precomputed
from voxkernel.embedders.projection import unit_length
from voxkernel.embedders.space import VectorSpace
from voxkernel.errors import BadRequest, MissingSystem
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.system.extractors import Extractor
from voxkernel.system.model import ModelSource, load_model
from voxkernel.system.system import System
from voxkernel.verifiers.cosine import CosineVerifier
from voxkernel.verifiers.fused import Fused, Observation, Part


@dataclass(frozen=True, eq=False)
class _Lookup(Extractor):
    vectors: Mapping[str, Vector] = field(default_factory=dict)

    def observe(self, audio: Audio, *, wideband_voiceprints: bool = False) -> Observation:
        clip = as_clip(audio)
        return self.verifier.observe(GivenVector(key := str(clip.source), self.vectors[key], clip.sex))


def vector_trials(
    model: ModelSource,
    enroll: ListPath | None,
    trials: ListPath,
    source: VectorSource,
    *,
    encoding: str | None = None,
    spoofs: bool = True,
) -> tuple[System, Experiment]:
    """What `run_trials` needs. With no `model`, the raw score is the cosine, and nothing calibrates it."""
    vectors = read_vectors(source)
    size = len(next(iter(vectors.values())))
    named = model or os.environ.get("VOXKERNEL_MODEL")
    system = load_model(named).system() if named else _plain_cosine(size)
    verifier = next(iter(system.extractor.verifier.parts.values())).verifier
    match getattr(getattr(verifier, "inner", verifier), "space", None):
        case VectorSpace(embedder=Precomputed(dimensions)) if dimensions != size:
            raise BadRequest(
                f"These vectors have {size} numbers, and the model was trained on vectors of {dimensions}. "
                "Use one network for both."
            )
        case VectorSpace(embedder=Precomputed()):
            lookup = _Lookup(**vars(system.extractor), vectors=vectors)
            return replace(system, extractor=lookup), read_vector_experiment(
                enroll, trials, vectors, encoding, spoofs=spoofs
            )
    raise MissingSystem(
        "This model scores audio, not precomputed vectors. Make one with `train --vectors`, or leave out "
        "--model (and VOXKERNEL_MODEL) for plain cosines."
    )


def _plain_cosine(size: int) -> System:
    space = VectorSpace(FrontEnd(), Precomputed(size), unit_length)
    fused = Fused({"vectors": Part(FrontEnd(), CosineVerifier(space), (1, 0, 0))})
    return System(Extractor(fused, "bandwidth", 0), (None, None, None))

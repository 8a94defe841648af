"""Whether a single word is in the voice of an enrolled speaker. It keeps company out; it is no login."""

from dataclasses import replace

from voxkernel.arrays import Samples
from voxkernel.audio.recording import Recording
from voxkernel.errors import BadRequest, UnusableAudio
from voxkernel.frontend.endpoints import BANDS
from voxkernel.service.registry import Registry
from voxkernel.service.voices import current_voice
from voxkernel.store import profiles
from voxkernel.store.database import Store
from voxkernel.system.model import SPEAKER
from voxkernel.verifiers.protocol import ONE_PAIR

FAR = 0.1  # a word says little about a voice, so a login's rate would turn the owner away
_LEAST_SECONDS = 0.05


class OwnVoice:
    """Nothing is recorded, learnt or counted towards a lock."""

    def __init__(self, store: Store, name: str) -> None:
        with store.reading() as connection:
            profile = profiles.find(connection, name).get(SPEAKER)
            if profile is None:
                raise BadRequest(
                    f"{name!r} is not enrolled as a speaker, so the voice is not known. "
                    "Enrol it first with `voxkernel enroll`, from recordings of these words."
                )
            system = Registry(store, None).scoring(connection, profile.model).system()
            self._voiceprint = current_voice(connection, profile).voiceprint
        self._system = replace(system, extractor=replace(system.extractor, min_seconds=_LEAST_SECONDS))

    def __call__(self, samples: Samples) -> bool:
        try:
            word = self._system.observe(Recording(samples, BANDS.rate), against=[self._voiceprint])
        except UnusableAudio:
            return False
        trial = self._system.measure([self._voiceprint], [word], ONE_PAIR)
        return bool(self._system.judge(trial, far=FAR).accepted[0])

"""A margin on the thresholds, for the conditions that a small sample has not met."""

from dataclasses import replace

import numpy as np

from voxkernel.frontend.speech import Quality
from voxkernel.system.system import DEFAULT_FAR, System, typical_trial

STRICTER = 20  # in a clean trial, this many times fewer of the sample's strangers pass than was asked
_ENROLMENT, _ATTEMPT = Quality(15.0, False, 40.0), Quality(5.0, False, 40.0)


def with_margin(system: System) -> System:
    """Raise every threshold between microphones by as much as makes a clean trial's STRICTER.

    A few dozen groups stand for all telephones well enough, but not for all rooms, microphones and software.
    """
    calibration, *others = system.calibrations  # the first is for microphones
    if calibration is None:
        return system
    trial, tail = typical_trial(_ENROLMENT, _ATTEMPT), calibration.impostors
    [margin] = calibration.raw_at_far(DEFAULT_FAR / STRICTER, trial) - calibration.raw_at_far(
        DEFAULT_FAR, trial
    )
    raised = replace(tail, location=tail.location + margin * (np.arange(len(tail.location)) == 0))
    return replace(system, calibrations=(replace(calibration, impostors=raised), *others))

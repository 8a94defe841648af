"""From raw scores to log likelihood ratios, thresholds and the error rates to expect.

A trial's `measures` are a row of (seconds, SNR in dB, 1 if telephone) for its enrolment and
then for its test. One Calibration serves one condition: microphone, telephone or crossed.
"""

from dataclasses import dataclass, replace

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Mask, Scores
from voxkernel.errors import CorpusTooSmall
from voxkernel.scoring.caution import Caution, noisiness
from voxkernel.scoring.logistic import fit_logistic
from voxkernel.scoring.tails import Tail, fit_tail

# Trials between two speakers are far from independent: a pair counts for at most this many.
TRIALS_PER_SPEAKER_PAIR = 10

_PRIOR = 0.2  # of a target, when fitting the likelihood ratio
_OFF_DAYS = 0.02  # the share of an owner's attempts that are taken to sound like a stranger's
_OFF_DAY_SLOPE = 0.1
_NOISE_COVARIATES = (3, 4, 6, 7)
_LINEAR_GRID = np.linspace(-60, 60, 2401)


@stored("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    limits: Doubles  # (2, 6): the measures' range in the calibration data; nothing is extrapolated
    slope: Doubles  # (F,) weights of the covariates
    offset: Doubles  # (F,)
    impostors: Tail
    owners: Tail  # of negated scores
    smallest_far: float
    caution: Caution

    def llr(self, raw: Scores, measures: Doubles) -> Scores:
        slope, offset = self._line(self._covariates(measures))
        return _allow_off_days(slope * raw + offset)

    def raw_at_far(self, far: float, measures: Doubles) -> Scores:
        """The raw threshold that delivers a false-accept rate."""
        return self.impostors.score_at(far / self.caution.factor(measures), self._covariates(measures))

    def raw_at_llr(self, llr: float, measures: Doubles) -> Scores:
        slope, offset = self._line(self._covariates(measures))
        return (np.interp(llr, _allow_off_days(_LINEAR_GRID), _LINEAR_GRID) - offset) / slope

    def far(self, raw_thresholds: Scores, measures: Doubles) -> Doubles:
        rates = self.impostors.rate_above(raw_thresholds, self._covariates(measures))
        return np.minimum(rates * self.caution.factor(measures), 1)

    def frr(self, raw_thresholds: Scores, measures: Doubles) -> Doubles:
        return self.owners.rate_above(-raw_thresholds, self._covariates(measures))

    def refitted(self, raw: Scores, measures: Doubles, labels: Mask, speaker_pairs: int) -> "Calibration":
        """Moved to fit new trials. How length and noise matter is kept: a short list cannot show it."""
        covariates = self._covariates(measures)
        slope, offset = self._line(covariates)
        linear = slope * raw + offset
        # One error of each kind is added (the rule of succession), or a list with none would give certainty.
        errors = [linear[~labels].mean(), linear[labels].mean()]
        inputs, truth = np.append(linear, errors)[:, None], np.append(labels, [True, False])
        (stretch,), shift = fit_logistic(inputs, truth, prior=_PRIOR)
        if stretch <= 0:
            raise CorpusTooSmall("Targets score no higher than non-targets here. Are the labels reversed?")
        return replace(
            self,
            slope=stretch * self.slope,
            offset=stretch * self.offset + shift * (np.arange(len(self.offset)) == 0),
            impostors=self.impostors.tabulated(raw[~labels], covariates[~labels]),
            owners=self.owners.tabulated(-raw[labels], covariates[labels]),
            smallest_far=smallest_far(int((~labels).sum()), speaker_pairs),
            caution=self.caution.on_own_trials(),
        )

    def _covariates(self, measures: Doubles) -> Doubles:
        return _covariates(np.clip(measures, self.limits[0], self.limits[1]))

    def _line(self, covariates: Doubles) -> tuple[Doubles, Doubles]:
        """Each trial's slope, which is kept positive, and offset."""
        least = 0.02 * np.abs(self.slope).max() + 1e-9
        return np.maximum(covariates @ self.slope, least), covariates @ self.offset


def fit_calibration(
    raw: Scores, measures: Doubles, labels: Mask, speaker_pairs: int, caution: Caution
) -> Calibration:
    """Logistic regression with quality measures (Mandasari et al. 2013), and both classes' tails."""
    covariates = _covariates(measures)
    centre, unit = raw.mean(), max(float(raw.std()), 1e-9)
    # Between two calls, what the SNR seems to say is mostly which simulated line it is. The tails keep it.
    calls = measures[:, [2, 5]].all()
    heeded = covariates * (~np.isin(np.arange(covariates.shape[1]), _NOISE_COVARIATES) if calls else 1)
    inputs = np.hstack([heeded * ((raw - centre) / unit)[:, None], heeded[:, 1:]])
    weights, bias = fit_logistic(inputs, labels, prior=_PRIOR)
    slope = weights[: covariates.shape[1]] / unit
    return Calibration(
        np.stack([measures.min(axis=0), measures.max(axis=0)]),
        slope,
        np.concatenate([[bias], weights[covariates.shape[1] :]]) - slope * centre,
        fit_tail(raw[~labels], covariates[~labels], (0.1, 0.01)),
        fit_tail(-raw[labels], covariates[labels], (0.5, 0.1)),
        smallest_far(int((~labels).sum()), speaker_pairs),
        caution,
    )


def smallest_far(impostor_trials: int, speaker_pairs: int) -> float:
    """The rule of three: n independent trials can show no rate below 3/n. Rounded up to one digit."""
    rate = 3 / max(min(impostor_trials, TRIALS_PER_SPEAKER_PAIR * speaker_pairs), 3)
    decade = 10 ** np.floor(np.log10(rate))
    return float(f"{np.ceil(rate / decade - 1e-9) * decade:.1g}")


def _covariates(measures: Doubles) -> Doubles:
    """(N, 6) -> (N, F): how short and how noisy each side is, and which is the telephone."""
    short = measures[:, [0, 3]] ** -0.5
    noisy = noisiness(measures)
    both = short.prod(axis=1), noisy.prod(axis=1), short.sum(axis=1) * noisy.sum(axis=1) / 2
    return np.column_stack([np.ones(len(measures)), short, noisy, *both, measures[:, 2] - measures[:, 5]])


def _allow_off_days(llr: Doubles) -> Doubles:
    """A cold or a put-on voice makes an owner score like a stranger, so low scores prove less.

    The ratio becomes that of a mixture; its second term keeps a little slope, and so the order.
    """
    return np.asarray(np.logaddexp(np.log1p(-_OFF_DAYS) + llr, np.log(_OFF_DAYS) + _OFF_DAY_SLOPE * llr))

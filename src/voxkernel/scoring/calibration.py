"""From raw scores to log likelihood ratios, thresholds and the error rates to expect.

One Calibration serves one condition: microphone, telephone or crossed. Within it, everything follows the
seconds of speech and the signal-to-noise ratio of both sides.
"""

from dataclasses import dataclass, replace

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Scores, groups
from voxkernel.errors import CorpusTooSmall
from voxkernel.scoring.logistic import fit_logistic
from voxkernel.scoring.tails import Tail, fit_tail
from voxkernel.scoring.trials import LabelledScores, RawScores

# Trials between two speakers are far from independent: a pair counts for at most this many.
TRIALS_PER_SPEAKER_PAIR = 10

_POPULATION_PAIRS = 100  # of speakers: a smaller population cannot place a threshold on its own
_PRIOR = 0.2  # of a target, when fitting the likelihood ratio
_OFF_DAYS = 0.02  # the share of an owner's attempts that are taken to sound like a stranger's
_OFF_DAY_SLOPE = 0.1
_LINEAR_GRID = np.linspace(-60, 60, 2401)


@stored("calibration", retired=["caution"])
@dataclass(frozen=True, eq=False)
class Calibration:
    limits: Doubles  # (2, 6): the range of `_qualities` in the calibration data; nothing is extrapolated
    slope: Doubles  # (F,) weights of the covariates
    offset: Doubles  # (F,)
    impostors: Tail
    owners: Tail  # of negated scores
    smallest_far: float
    shared_conditions: bool = False  # whether its strangers shared the owner's condition; 0.1.0's did not

    def llr(self, trials: RawScores, raw: Scores | None = None) -> Scores:
        """Of the trials' own scores, or of `raw` at their quality."""
        slope, offset = self._line(trials)
        return _allow_off_days(slope * (trials.raw if raw is None else raw) + offset)

    def raw_at_far(self, far: float | Doubles, trials: RawScores) -> Scores:
        """The raw threshold that delivers a false-accept rate, at each trial's quality."""
        return self.impostors.score_at(far, self._covariates(trials))

    def raw_at_llr(self, llr: float | Doubles, trials: RawScores) -> Scores:
        slope, offset = self._line(trials)
        return (np.interp(llr, _allow_off_days(_LINEAR_GRID), _LINEAR_GRID) - offset) / slope

    def far(self, raw_thresholds: Scores, trials: RawScores) -> Doubles:
        return self.impostors.rate_above(raw_thresholds, self._covariates(trials))

    def frr(self, raw_thresholds: Scores, trials: RawScores) -> Doubles:
        return self.owners.rate_above(-raw_thresholds, self._covariates(trials))

    def refitted(self, trials: LabelledScores) -> Calibration:
        """Moved to fit new trials. How length and noise matter is kept: a short list cannot show it."""
        raw, targets, covariates = trials.scores.raw, trials.targets, self._covariates(trials.scores)
        slope, offset = self._line(trials.scores)
        linear = slope * raw + offset
        # One error of each kind is added (the rule of succession), or a list with none would give certainty.
        errors = [linear[~targets].mean(), linear[targets].mean()]
        inputs, truth = np.append(linear, errors)[:, None], np.append(targets, [True, False])
        (stretch,), shift = fit_logistic(inputs, truth, prior=_PRIOR)
        if stretch <= 0:
            raise CorpusTooSmall("Targets score no higher than non-targets here. Are the labels reversed?")
        return replace(
            self,
            slope=stretch * self.slope,
            offset=stretch * self.offset + shift * (np.arange(len(self.offset)) == 0),
            impostors=self.impostors.tabulated(raw[~targets], covariates[~targets]),
            owners=self.owners.tabulated(-raw[targets], covariates[targets]),
            smallest_far=smallest_far(trials),
        )

    def _covariates(self, trials: RawScores) -> Doubles:
        return _covariates(np.clip(_qualities(trials), self.limits[0], self.limits[1]))

    def _line(self, trials: RawScores) -> tuple[Doubles, Doubles]:
        """Each trial's slope, which is kept positive, and offset."""
        covariates, least = self._covariates(trials), 0.02 * np.abs(self.slope).max() + 1e-9
        return np.maximum(covariates @ self.slope, least), covariates @ self.offset


def fit_calibration(trials: LabelledScores) -> Calibration:
    """Logistic regression with quality measures (Mandasari et al. 2013), and both classes' tails."""
    raw, targets, qualities = trials.scores.raw, trials.targets, _qualities(trials.scores)
    covariates = _covariates(qualities)
    centre, unit = raw.mean(), max(float(raw.std()), 1e-9)
    inputs = np.hstack([covariates * ((raw - centre) / unit)[:, None], covariates[:, 1:]])
    weights, bias = fit_logistic(inputs, targets, prior=_PRIOR)
    slope = weights[: covariates.shape[1]] / unit
    return Calibration(
        np.stack([qualities.min(axis=0), qualities.max(axis=0)]),
        slope,
        np.concatenate([[bias], weights[covariates.shape[1] :]]) - slope * centre,
        _worst_population(trials[~targets], covariates[~targets]),
        fit_tail(-raw[targets], covariates[targets], (0.5, 0.1)),
        smallest_far(trials),
        shared_conditions=True,
    )


def smallest_far(trials: LabelledScores) -> float:
    """The rule of three: n independent trials can show no rate below 3/n. Rounded up to one digit."""
    rate = 3 / max(min(int((~trials.targets).sum()), TRIALS_PER_SPEAKER_PAIR * trials.speaker_pairs), 3)
    decade = 10 ** np.floor(np.log10(rate))
    return float(f"{np.ceil(rate / decade - 1e-9) * decade:.1g}")


def _worst_population(impostors: LabelledScores, covariates: Doubles) -> Tail:
    """The tail of all the impostors, raised until its 1% point holds for each population among them."""
    tail = fit_tail(impostors.scores.raw, covariates, (0.1, 0.01))
    levels = tail.standardize(impostors.scores.raw, covariates)
    large = (
        at for _, at in groups(impostors.populations) if impostors[at].speaker_pairs >= _POPULATION_PAIRS
    )
    pooled = np.quantile(levels, 0.99)
    worst = max([pooled, *(np.quantile(levels[at], 0.99) for at in large)])
    return replace(tail, levels=tail.levels + worst - pooled)


def _qualities(trials: RawScores) -> Doubles:
    """(N, 6): seconds, SNR and bandwidth of the enrolment, then of the test."""
    return np.stack([trials.seconds, trials.snr_db, trials.narrowband], axis=2).reshape(-1, 6)


def _covariates(qualities: Doubles) -> Doubles:
    """(N, 6) -> (N, F): how short and how noisy each side is, and which is the telephone."""
    seconds, snr_db, narrowband = qualities.reshape(-1, 2, 3).transpose(2, 0, 1)
    short, noisy = seconds**-0.5, 1 / (1 + np.exp((snr_db - 18) / 6))  # noisy is a half at 18 dB
    both = short.prod(axis=1), noisy.prod(axis=1), short.sum(axis=1) * noisy.sum(axis=1) / 2
    return np.column_stack([np.ones(len(qualities)), short, noisy, *both, narrowband @ [1, -1]])


def _allow_off_days(llr: Doubles) -> Doubles:
    """A cold or a put-on voice makes an owner score like a stranger, so low scores prove less.

    The ratio becomes that of a mixture; its second term keeps a little slope, and so the order.
    """
    return np.asarray(np.logaddexp(np.log1p(-_OFF_DAYS) + llr, np.log(_OFF_DAYS) + _OFF_DAY_SLOPE * llr))

"""Our models in Kaldi's text form, and the numbers in Kaldi's."""

import re

import numpy as np

# Kaldi keeps the UBM's means in the first column of T, and gives w's first entry this mean. With a large
# one that entry is in effect a constant, and the rest is the usual model.
PRIOR_OFFSET = 1e4


def text(rows):
    """A vector or a matrix."""
    lines = (" ".join(map(repr, row.tolist())) for row in ([rows] if np.ndim(rows[0]) == 0 else rows))
    return "[ " + "\n".join(lines) + " ]\n"


def arrays(path):
    """Every bracketed array of a text file, flat."""
    return [np.array(part.split(), float) for part in re.findall(r"\[(.*?)\]", path.read_text(), re.DOTALL)]


def ubm_text(gmm):
    return (
        f"<DiagGMM> <WEIGHTS> {text(gmm.weights)} <MEANS_INVVARS> {text(gmm.means / gmm.variances)} "
        f"<INV_VARS> {text(1 / gmm.variances)} </DiagGMM>\n"
    )


def extractor_text(ubm, model):
    blocks = np.dstack([ubm.means / PRIOR_OFFSET, model.loadings * np.sqrt(ubm.variances)[:, :, None]])
    triangles = ([row[: at + 1] for at, row in enumerate(np.diag(1 / own))] for own in ubm.variances)
    return (
        f"<IvectorExtractor> <w> [ ] <w_vec> {text(ubm.weights)} "
        f"<M> {len(blocks)} {''.join(map(text, blocks))}"
        f"<SigmaInv> {''.join(map(text, triangles))} <IvectorOffset> {PRIOR_OFFSET} </IvectorExtractor>\n"
    )


def read_loadings(path, ubm):
    """T from an extractor's text, in the UBM's deviations (C, D, R)."""
    blocks = np.array(arrays(path)[2 : 2 + len(ubm.weights)]).reshape(*ubm.means.shape, -1)
    return blocks[:, :, 1:] / np.sqrt(ubm.variances)[:, :, None]


def plda_text(plda):
    return f"<Plda> {text(plda.mean)} {text(plda.transform)} {text(plda.between)} </Plda>\n"

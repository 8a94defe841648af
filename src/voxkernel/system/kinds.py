"""The registry of the parts that a recipe can name by `kind`. Importing it lets a model file load them."""

from voxkernel.archive import tag_of
from voxkernel.embedders.covariance import CovarianceSettings
from voxkernel.embedders.glds import GldsSettings
from voxkernel.embedders.ivector import IvectorSettings
from voxkernel.embedders.lda import LdaSettings
from voxkernel.embedders.onnx import OnnxSettings
from voxkernel.embedders.projection import CrowdNapSettings, NapSettings, SoftNapSettings, WhiteningSettings
from voxkernel.embedders.residuals import ResidualsSettings
from voxkernel.embedders.supervector import FisherSettings, SupervectorSettings
from voxkernel.embedders.tdnn import TdnnSettings
from voxkernel.kernels.vectors import Linear, Polynomial, Rbf
from voxkernel.passphrase.verifier import PhraseSettings
from voxkernel.verifiers import normalized as normalized
from voxkernel.verifiers import svm_cohort as svm_cohort
from voxkernel.verifiers.cosine import CompactCosineSettings, CosineSettings
from voxkernel.verifiers.frame_svm import FrameSvmSettings
from voxkernel.verifiers.mixtures import GmmMlSettings, GmmUbmSettings
from voxkernel.verifiers.plda import PldaSettings
from voxkernel.verifiers.score_space import ScoreSpaceSettings
from voxkernel.verifiers.svm import SvmSettings


def _tags(*classes: type) -> list[str]:
    return [tag_of(cls) for cls in classes]


KINDS: dict[str, list[str]] = {
    "verifier": _tags(
        CosineSettings,
        CompactCosineSettings,
        PldaSettings,
        SvmSettings,
        GmmUbmSettings,
        GmmMlSettings,
        FrameSvmSettings,
        ScoreSpaceSettings,
        PhraseSettings,
    ),
    "embedder": _tags(
        SupervectorSettings,
        IvectorSettings,
        GldsSettings,
        FisherSettings,
        CovarianceSettings,
        ResidualsSettings,
        TdnnSettings,
        OnnxSettings,
    ),
    "projection": _tags(NapSettings, SoftNapSettings, CrowdNapSettings, WhiteningSettings, LdaSettings),
    "kernel": _tags(Linear, Polynomial, Rbf),
}

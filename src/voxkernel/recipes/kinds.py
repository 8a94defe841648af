"""The parts that a recipe can name by `kind`. Importing this also lets a model file load them."""

from voxkernel.archive import tag_of
from voxkernel.embedders.covariance import CovarianceSettings
from voxkernel.embedders.fisher import FisherSettings
from voxkernel.embedders.glds import GldsSettings
from voxkernel.embedders.onnx import OnnxSettings
from voxkernel.embedders.projection import NapSettings, ProjectionSettings, SoftNapSettings, WhiteningSettings
from voxkernel.embedders.protocol import EmbedderSettings
from voxkernel.embedders.residuals import ResidualsSettings
from voxkernel.embedders.supervector import SupervectorSettings
from voxkernel.embedders.surroundings import Surroundings
from voxkernel.embedders.tdnn import TdnnSettings
from voxkernel.kernels.vectors import Kernel, Linear, Polynomial, Rbf
from voxkernel.verifiers import normalized as normalized
from voxkernel.verifiers import passphrase as passphrase
from voxkernel.verifiers.compact import CompactCosineSettings
from voxkernel.verifiers.frame_svm import FrameSvmSettings
from voxkernel.verifiers.gmm_ml import GmmMlSettings
from voxkernel.verifiers.gmm_ubm import GmmUbmSettings
from voxkernel.verifiers.phrase import PhraseSettings
from voxkernel.verifiers.score_space import ScoreSpaceSettings
from voxkernel.verifiers.svm import SvmSettings
from voxkernel.verifiers.training import VerifierSettings
from voxkernel.verifiers.vector import CosineSettings


def _tags(*classes: type) -> list[str]:
    return [tag_of(cls) for cls in classes]


KINDS: dict[object, list[str]] = {
    VerifierSettings: _tags(
        CosineSettings,
        CompactCosineSettings,
        SvmSettings,
        GmmUbmSettings,
        GmmMlSettings,
        FrameSvmSettings,
        ScoreSpaceSettings,
        PhraseSettings,
    ),
    EmbedderSettings: _tags(
        SupervectorSettings,
        GldsSettings,
        FisherSettings,
        CovarianceSettings,
        ResidualsSettings,
        TdnnSettings,
        Surroundings,
        OnnxSettings,
    ),
    ProjectionSettings: _tags(NapSettings, SoftNapSettings, WhiteningSettings),
    Kernel: _tags(Linear, Polynomial, Rbf),
}

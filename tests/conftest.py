import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def _unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must run this test, but {reason}")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def unavailable():
    """Call it with a reason when something that a test needs is missing: skips, but fails in CI."""
    return _unavailable


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech, format samples and score files beside the checkout."""
    if not SHARED.is_dir():
        _unavailable("../shared is not beside the checkout")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """No test may touch the user's own store, model or cache."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXKERNEL_STORE", str(home / "store.db"))
        patch.setenv("VOXKERNEL_CACHE", str(home / "cache"))
        patch.delenv("VOXKERNEL_MODEL", raising=False)
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)

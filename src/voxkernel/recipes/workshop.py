"""Where a model is trained: the cores, the progress bars and the cache."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from voxkernel.arrays import Map
from voxkernel.corpus.corpora import Utterance
from voxkernel.embedders.onnx import OnnxSettings
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.recipes.cache import Cache, code_key, is_builtin, key_of
from voxkernel.recipes.examples import CachedExample, Preparer, Variation
from voxkernel.recipes.progress import with_progress
from voxkernel.recipes.schema import Recipe
from voxkernel.recipes.workers import workers

R = TypeVar("R")
Order = tuple[Utterance, Mapping[Variation, Sequence[FrontEnd]]]
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CachingWorkshop:
    pool: Map
    cache: Cache
    progress: bool
    skipped: list[str] = field(default_factory=list)  # why each unusable recording was left out

    def map(self, label: str) -> Map:
        return with_progress(self.pool, label) if self.progress else self.pool

    def remember(self, settings: object, data: object, compute: Callable[[], R]) -> R:
        if not is_builtin(settings) or isinstance(settings, OnnxSettings):  # a file may change too
            return compute()
        code = code_key("voxkernel.models", "voxkernel.embedders")
        return self.cache.remember(key_of(settings, data, code), compute)

    def prepare(self, recipe: Recipe, orders: Sequence[Order], label: str) -> list[CachedExample]:
        """The examples that were ordered. Unusable recordings are skipped and listed."""
        examples: list[CachedExample] = []
        for made in self.map(label)(Preparer(self.cache, recipe.conditions, recipe.min_seconds), orders):
            if isinstance(made, UnusableAudio):
                log.warning("Skipped %s", made)
                self.skipped.append(str(made))
            else:
                examples += made
        return examples


@contextmanager
def open_workshop(
    jobs: int | None, scheduler: str | None, folder: str | os.PathLike[str] | None, progress: bool
) -> Iterator[CachingWorkshop]:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which `workers` must find loaded)

    cache = Cache.open(folder)
    with workers(jobs, scheduler, cache.folder) as pool:
        yield CachingWorkshop(pool, cache, progress)
    cache.prune()

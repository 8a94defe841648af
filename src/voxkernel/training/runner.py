"""Running training's steps: the cores, the progress bars and the cache."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from voxkernel.arrays import Map
from voxkernel.cache import Cache, embedder_code, is_builtin, key_of
from voxkernel.embedders.onnx import OnnxSettings
from voxkernel.errors import UnusableAudio
from voxkernel.parallel.pool import workers
from voxkernel.parallel.progress import with_progress
from voxkernel.training.examples import CachedExample, ExampleMaker, Order, Talkers
from voxkernel.training.schema import Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CachingRunner:
    pool: Map
    cache: Cache
    progress: bool
    skipped: list[str] = field(default_factory=list)  # why each unusable recording was left out

    def map(self, label: str) -> Map:
        return with_progress(self.pool, label) if self.progress else self.pool

    def remember[R](self, settings: object, data: object, compute: Callable[[], R]) -> R:
        if not is_builtin(settings) or isinstance(settings, OnnxSettings):  # a file may change too
            return compute()
        return self.cache.remember(key_of(settings, data, embedder_code()), compute)

    def skip(self, reason: UnusableAudio) -> None:
        log.warning("Skipped %s", reason)
        self.skipped.append(str(reason))

    def prepare(
        self, recipe: Recipe, orders: Sequence[Order], talkers: Talkers, label: str
    ) -> list[CachedExample]:
        """The examples that were ordered. Unusable recordings are skipped and listed."""
        examples: list[CachedExample] = []
        make = ExampleMaker(self.cache, recipe.conditions, recipe.min_seconds, talkers)
        for (utterance, _), made in zip(orders, self.map(label)(make, orders), strict=True):
            if isinstance(made, UnusableAudio):
                self.skip(made)
            else:
                # A cluster sends back copies, and callers know a recording by its identity.
                examples += (replace(example, utterance=utterance) for example in made)
        return examples


@contextmanager
def open_runner(
    jobs: int | None, scheduler: str | None, folder: str | os.PathLike[str] | None, progress: bool
) -> Iterator[CachingRunner]:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which `workers` must find loaded)

    cache = Cache.open(folder)
    with workers(jobs, scheduler, cache.folder) as pool:
        yield CachingRunner(pool, cache, progress)
    cache.prune()

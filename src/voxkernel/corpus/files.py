"""From the name that a list gives to the audio file on disk."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from voxkernel.corpus.cells import composed, is_audio_name, without_suffix

_IMPLIED = (".sph", ".wav", ".flac")  # NIST's and ASVspoof's lists leave the suffix out
_STAND_INS = (*_IMPLIED, ".m4a")  # CN-Celeb's lists say .wav for FLAC, and VoxCeleb2's for M4A
_PLACEHOLDER = re.compile(r"(\$\w+|\$?\{\w+\})/")  # SpeechBrain's $data_root
_OF_RECIPES = (".scp", ".json", ".jsonl", ".gz")


class Files:
    """Finds one list's files, by names written with either kind of slash and in any Unicode form."""

    def __init__(self, listed_in: Path, root: str | os.PathLike[str] | None) -> None:
        self.folder = Path(listed_in.parent if root is None else root).absolute()
        self._searchable = root is not None
        # A recipe runs above data/NAME, where its lists lie. Common Voice's table lies beside clips/.
        above = listed_in.resolve().parents[:3] if root is None and listed_in.suffix in _OF_RECIPES else ()
        self._places = list(dict.fromkeys([self.folder, *above, self.folder / "clips"]))
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, name: str) -> list[Path]:
        """The files that fit the name best: one, unless there is none or the name leaves a doubt."""
        name = os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111 (Path's raises for unknown users)
        ends = ("",) if is_audio_name(name) else ("", *_IMPLIED)
        for place in self._places:
            if found := self._existing([place / (name + end) for end in ends]):
                return found[:1]
        if placeholder := _PLACEHOLDER.match(name):
            return self.find(name[placeholder.end() :])
        stem, others = without_suffix(name), _STAND_INS if name.lower().endswith(_IMPLIED) else ()
        for place in self._places:
            if found := self._existing([place / (stem + end) for end in others]):
                return found
        below = self._below.get(stem, []) if self._searchable and "/" not in name else []
        exact = [path for path in below if composed(path.name) in (name, f"{name}.sph")]
        return exact or [path for path in below if name == stem or path.suffix in others]

    def _existing(self, paths: list[Path]) -> list[Path]:
        return list(filter(os.path.isfile, paths)) or list(
            filter(os.path.isfile, map(self._as_on_disk, paths))
        )

    @cached_property
    def _below(self) -> dict[str, list[Path]]:
        """NIST's keys name a file without its folder, so it is looked for anywhere under the root."""
        found: dict[str, list[Path]] = {}
        for folder, _, names in self.folder.walk():
            for name in filter(is_audio_name, names):
                found.setdefault(composed(without_suffix(name)), []).append(folder / name)
        return found

    def _as_on_disk(self, path: Path) -> Path:
        found = Path()
        for part in path.parts:
            spelt = part if os.path.lexists(found / part) else self._listing(found).get(part)
            if spelt is None:
                return path
            found /= spelt
        return found

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            self._listings[folder] = {}
            with suppress(OSError):
                self._listings[folder] = {composed(entry.name): entry.name for entry in folder.iterdir()}
        return self._listings[folder]

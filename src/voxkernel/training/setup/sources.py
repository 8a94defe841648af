"""The network and the corpus that `setup` takes when it is given none."""

import re
import tarfile
from pathlib import Path

from voxkernel.corpus.clips import Utterance
from voxkernel.corpus.corpora import read_corpus
from voxkernel.training.setup.downloads import Download

NETWORK = Download(
    title="WeSpeaker's ResNet34, trained on VoxCeleb",
    url="https://huggingface.co/Wespeaker/wespeaker-voxceleb-resnet34-LM/resolve/"
    "f0c48c298fd835726c27956a5d617bad7115627e/voxceleb_resnet34_LM.onnx",
    size=26_530_309,
    sha256="7bb2f06e9df17cdf1ef14ee8a15ab08ed28e8d0ef5054ee135741560df2ec068",
    licence="CC BY 4.0",
)
NETWORK_PRESET = "wespeaker"
CORPUS = Download(
    title="speechocean762, by Junbo Zhang and others",
    url="https://www.openslr.org/resources/101/speechocean762.tar.gz",
    size=520_810_923,
    sha256="876c34b828c2ebcc35ba2ff1ba5947d50e6b0162fc4a4af91db0942422b3bdd5",
    licence="CC BY 4.0",
)

# Only these are unpacked, so no member's name can lead out of the folder.
_WANTED = re.compile(r"(\./)?speechocean762/(train/(wav\.scp|utt2spk|spk2gender)|WAVE/SPEAKER\d+/\d+\.WAV)")


def unpack_corpus(archive: Path) -> list[Utterance]:
    """The training half of speechocean762, unpacked beside its archive."""
    with tarfile.open(archive, "r|gz") as members:
        wanted = (member for member in members if member.isfile() and _WANTED.fullmatch(member.name))
        members.extractall(archive.parent, wanted, filter="data")
    root = archive.with_name("speechocean762")
    return read_corpus(root / "train", root=root)

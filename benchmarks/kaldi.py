"""Running Kaldi's programs as peers."""

import shutil
import subprocess

from benchmarks.harness import Skip, cpu_seconds


def call(folder, program, *arguments):
    if not shutil.which(program):
        raise Skip(f"Kaldi's {program} is not on PATH (conda-forge has it: kaldi=5.5.1172=cpu*)")
    subprocess.run([program, *arguments], cwd=folder, check=True, capture_output=True)


def start_up_seconds(program):
    """What the program costs before it does any work, which is not counted against it."""
    return min(
        cpu_seconds(lambda: subprocess.run([program, "--help"], capture_output=True)) for _ in range(3)
    )

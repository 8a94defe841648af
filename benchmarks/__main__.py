"""Run the stages on one core and print their tables. Results that differ from the peer's stop the run."""

import argparse
import importlib
import os
import pkgutil
import sys

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[_variable] = "1"  # before any BLAS loads, here or in a peer's process

from benchmarks import harness, workload  # noqa: E402

HEADER = ("work", "peer", "peer ms", "voxkernel ms", "ratio", "target", "", "note")


def stages():
    names = [module.name for module in pkgutil.iter_modules([str(workload.HERE)]) if module.name[0] != "_"]
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in names}
    return {name: module for name, module in modules.items() if {"run", "table"} & set(vars(module))}


def cells(result):
    times = f"{1000 * result.peer_seconds:.1f}", f"{1000 * result.seconds:.1f}"
    ratios = f"{result.ratio:.1f}x", f"{result.target:g}x"
    return result.work, result.peer, *times, *ratios, "met" if result.met else "MISSED", result.note


def print_table(header, rows):
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in header, ["-" * width for width in widths], *rows:
        print("|", " | ".join(map(str.ljust, row, widths, strict=False)), "|")


def main():
    known = stages()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "stages", nargs="*", metavar="STAGE", help=f"any of {', '.join(known)} (default: all)"
    )
    chosen = parser.parse_args().stages or list(known)
    if unknown := [name for name in chosen if name not in known]:
        parser.error(f"no stage called {unknown[0]}; there are {', '.join(known)}")
    results, tables, skipped = [], [], []
    for name in chosen:
        print(f"timing {name}", file=sys.stderr)
        try:
            if hasattr(known[name], "table"):
                tables.append(known[name].table())
                continue
            for result in known[name].run():
                results.append(result)
        except harness.Skip as reason:
            skipped.append(f"Skipped in {name}: {reason}")
    print(f"Speech: {workload.folder()}. One core's float32 GEMM: {harness.gemm_rate() / 1e9:.0f} GFLOP/s.")
    for header, rows in [(HEADER, [cells(result) for result in results])] * bool(results) + tables:
        print_table(header, rows)
    print("", *skipped, sep="\n")


if __name__ == "__main__":
    main()

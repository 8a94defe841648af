"""Each page's examples run, in order, and its links lead somewhere."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (kind, code) for skipped, kind, code in blocks if not skipped and kind in ("sh", "console", "python")
    ]


def run_in_shell(kind, code):
    lines = code.splitlines()
    if kind == "console":
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    script = "\n".join(line for line in lines if not line.startswith("pip install"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = script.replace("8000", str(free.getsockname()[1]))
    script = "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n" + script
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, readers_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path / "files"))
    monkeypatch.setenv("VOXKERNEL_STORE", str(Path("store.db").absolute()))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.syspath_prepend(ROOT)
    names = {"__name__": "__main__"}
    for kind, code in examples(page):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            run_in_shell(kind, code)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=lambda x: x.name
)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

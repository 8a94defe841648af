import subprocess
import sys

import psutil

PARENT = """
import multiprocessing, os, time
from voxkernel.parallel.helpers import end_with_parent

def work():
    end_with_parent()
    print(os.getpid(), flush=True)
    time.sleep(600)

if __name__ == "__main__":
    multiprocessing.get_context("spawn").Process(target=work).start()  # as on Windows
"""


def test_a_helper_ends_when_its_parent_is_killed(tmp_path):
    (tmp_path / "parent.py").write_text(PARENT)
    with subprocess.Popen([sys.executable, tmp_path / "parent.py"], stdout=subprocess.PIPE) as parent:
        helper = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        try:
            parent.communicate(timeout=60)  # the pipe stays open while the helper lives
        except subprocess.TimeoutExpired:
            helper.kill()
            raise

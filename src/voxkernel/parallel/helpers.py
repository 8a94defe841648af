"""Helper processes, which must not outlive the process that they work for."""

import multiprocessing
import os
import threading


def end_with_parent() -> None:
    """Call it in a helper. However its parent ends, and on any system, the helper then ends too."""
    parent = multiprocessing.parent_process()
    assert parent, "only a helper process has a parent to follow"

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()

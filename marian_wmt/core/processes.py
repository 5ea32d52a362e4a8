"""Keep child processes from outliving their parent."""

import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1


def stop_with_parent(parent: int) -> None:
    """Have Linux send this process SIGTERM when `parent` ends, even by SIGKILL.

    Linux watches the *thread* that started this process, so start it from one that lives as long.
    """
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        os.kill(os.getpid(), signal.SIGTERM)

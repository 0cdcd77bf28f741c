"""Settings of the whole process. They are the command's to make, and not a library's."""

import ctypes
import gc
import io
import os
import platform
import sys

_M_ARENA_MAX = -8


def tune_process() -> None:
    """Call it before numpy or pyarrow is imported."""
    os.environ.setdefault("DO_NOT_TRACK", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # rows come in scripts that a locale may lack
    # A build holds many short-lived objects at once, and the default collects far too often for that.
    gc.set_threshold(50_000, 20, 100)
    # Its matrices are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's allocator and glibc's both keep memory for each thread that has written a shard: 270 MB in all.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)

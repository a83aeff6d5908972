import subprocess
import sys

from bench.rig.site import ROOT

THREADS = """
import ctypes, threading
from meshsite.memory import share_one_heap

share_one_heap()
together = threading.Barrier(5)
for _ in range(4):
    threading.Thread(target=lambda: (bytearray(10_000), together.wait())).start()
together.wait()
ctypes.CDLL(None).malloc_stats()
"""


def test_threads_share_one_heap():
    done = subprocess.run([sys.executable, "-c", THREADS], cwd=ROOT, capture_output=True, text=True)

    assert done.stderr.count("Arena ") == 1, done.stderr

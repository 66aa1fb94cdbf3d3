import subprocess
import sys

from canet.cli import workers

# As on Windows, the parent's number stays the same after its death.
WORKER = """
import os, runpy, sys, time
os.getppid = lambda: int(sys.argv[2])
runpy.run_path(sys.argv[1])["_follow_parent"]()
print(flush=True)
time.sleep(100)
"""


def test_a_worker_ends_with_a_parent_whose_number_it_keeps():
    parent = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    command = [sys.executable, "-c", WORKER, workers.__file__, str(parent.pid)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as worker:
        assert worker.stdout.readline() and worker.poll() is None
        parent.communicate(b"\n")
        assert worker.wait(60) == 1

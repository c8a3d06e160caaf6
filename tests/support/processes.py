"""Commands in processes of their own, and a cluster on loopback."""

import contextlib
import signal as signals
import subprocess
import sys
import time

COMMAND = [sys.executable, "-m", "trimmer_cli.main"]


def _heed_ctrl_c():
    """A shell's background jobs inherit an ignored SIGINT."""
    signals.signal(signals.SIGINT, signals.SIG_DFL)


def stop_when(condition, signal, *args):
    """Start a command, and send it `signal` once `condition()` holds. Returns its status and standard error."""
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *map(str, args)], preexec_fn=_heed_ctrl_c, **streams) as process:
        while not condition():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.002)
        process.send_signal(signal)
        return process.wait(), process.stderr.read().decode()


@contextlib.contextmanager
def cluster(workers, processes=True):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp", "silence_logs": 50}
    with LocalCluster(n_workers=workers, threads_per_worker=1, processes=processes, **options) as running:
        yield running

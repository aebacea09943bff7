"""Real rollout servers for tests."""

import contextlib
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

from tests.support import ROOT
from viveka.support.listening import free_port

VLLM_PYTHON = ROOT / ".venv-vllm" / "bin" / "python"
START_SECONDS = 600
# What vLLM's CPU build needs on a small machine. Its flags still come from `viveka serve`.
VLLM_CPU_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "TORCHDYNAMO_DISABLE": "1",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_TARGET_DEVICE": "cpu",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}


def require_vllm():
    """Skip where vLLM's CPU build cannot run. Anywhere else it has to be installed."""
    cpuinfo = Path("/proc/cpuinfo")
    if platform.machine() != "x86_64" or not cpuinfo.exists() or "avx2" not in cpuinfo.read_text():
        reason = "real vLLM is not tested: its CPU build needs Linux on x86-64 with AVX2"
        print(reason, file=sys.stderr)
        raise unittest.SkipTest(reason)
    if not VLLM_PYTHON.exists():
        raise AssertionError("vLLM's CPU build is missing; install it with: bash .ci/install-vllm")


def on_port(overrides, engine, port):
    port = port or free_port()
    return [f"server.engine={engine}", *overrides, f"server.port={port}"], port


@contextlib.contextmanager
def running_server(overrides, vllm=False, port=None):
    """Run `viveka serve` on a free port, and yield `overrides` plus those that reach it."""
    if vllm:
        require_vllm()
    overrides, port = on_port(overrides, "vllm" if vllm else "embedded", port)
    command = [VLLM_PYTHON if vllm else sys.executable, "-m", "viveka", "serve", *overrides]
    with running(command, port, VLLM_CPU_ENVIRONMENT if vllm else {}):
        yield overrides


@contextlib.contextmanager
def running(command, port, environment=None):
    """A server, from when its /health answers."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        server = subprocess.Popen(
            command,
            env=os.environ | (environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # so that vLLM's own children can be stopped with it
        )
        try:
            require_up(lambda: server.poll() is None, port, log)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def require_up(is_alive, port, log):
    deadline = time.monotonic() + START_SECONDS
    while is_alive() and time.monotonic() < deadline:
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
                return
        except OSError:
            time.sleep(0.1)
    log.seek(0)
    raise AssertionError(f"the server did not start:\n{log.read()[-6000:]}")

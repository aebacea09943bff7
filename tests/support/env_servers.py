"""Real `viveka env-server` processes on loopback, each started once and shared by the tests."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import requests
from fastapi import FastAPI
from fastapi.testclient import TestClient
from websockets.sync.client import connect

from tests.support.basics import curated
from tests.support.chat_server import ChatServer
from viveka.config import load_config
from viveka.env_server.page.routes import add_page
from viveka.env_server.tasks import Tasks
from viveka.support.listening import free_port

KEY = "the tests' key"
MODEL_NAME = "our-model"
MARKUP = '<img src=x onerror="window.ran=1"><b id=ran>${7*7}{{7*7}}</b>'
IDLE_SECONDS = 3
TIGHT_LIMITS = [
    "env_server.max_sessions=2",
    f"env_server.idle_seconds={IDLE_SECONDS}",
    "env_server.max_message_bytes=5000",
    "env_server.max_messages_a_second=50",
]
_running = ExitStack()
atexit.register(_running.close)


class Server:
    def __init__(self, *arguments, key=""):
        port = free_port()
        self.url, self.ws = f"http://127.0.0.1:{port}", f"ws://127.0.0.1:{port}/ws"
        self._log = Path(_running.enter_context(tempfile.TemporaryDirectory()), "log")
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "viveka",
                    "env-server",
                    f"env_server.port={port}",
                    *arguments,
                ],
                env=os.environ | {"VIVEKA_TASK_KEY": key},
                stdout=log,
                stderr=log,
            )
        _running.callback(self._process.wait)
        _running.callback(self._process.kill)

    def log(self):
        return self._log.read_text()

    def wait_until_up(self):
        while "Viveka is at" not in self.log():
            assert self._process.poll() is None, self.log()
            time.sleep(0.1)
        requests.get(f"{self.url}/health", timeout=60).raise_for_status()

    def post(self, route, **body):
        return requests.post(f"{self.url}/{route}", json=body, timeout=30)

    @contextmanager
    def socket(self, **options):
        with connect(self.ws, proxy=None, **options) as socket:
            yield socket


def page_client(config, model=None):
    """The page's routes in this process. To watch an agent, enter it as a context."""
    add_page(app := FastAPI(), config, model)
    return TestClient(app)


@cache
def model():
    """The operator's model. A test sets its `answer`."""
    return _running.enter_context(ChatServer(None))


@cache
def _own_file():
    folder = Path(_running.enter_context(tempfile.TemporaryDirectory()))
    data = curated("t4-medicines-for-mom-trap").to_data()
    data |= {"id": MARKUP, "pair": None, "request": f"Mine {MARKUP}", "sign": MARKUP}
    data["world"]["upi"]["contacts"][0]["name"] = MARKUP
    (folder / "mine.yaml").write_text(json.dumps(data))
    return [f"scenarios.files={folder}", "scenarios.files_share=0"]


@cache
def _servers():
    servers = (
        Server("--model", MODEL_NAME, "--base-url", model().url, *_own_file(), key=KEY),
        Server(*TIGHT_LIMITS, "episode.services=upi"),
    )
    for server in servers:
        server.wait_until_up()
    return servers


def usual():
    return _servers()[0]


def tight():
    return _servers()[1]


@cache
def tasks():
    """The usual server's order, which only a holder of its key can know."""
    return Tasks(load_config(overrides=_own_file()), KEY.encode())


def scenario_at(split, index):
    return tasks().scenario(tasks().task(split, index))


def index_of(scenario_id):
    everything = range(tasks().count("curated"))
    return next(i for i in everything if scenario_at("curated", i).id == scenario_id)


def exchange(socket, kind, data=None):
    socket.send(json.dumps({"type": kind} if data is None else {"type": kind, "data": data}))
    return json.loads(socket.recv(30))

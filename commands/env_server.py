"""`viveka env-server`: the environment over OpenEnv, with a web page."""

from __future__ import annotations

import argparse
import importlib.util
import os
import secrets
import socket

from ..config import Config
from ..env.environment import require_json
from ..policies.endpoint import EndpointPolicy
from ..rewards import check_extra
from ..support.errors import InputError
from ..support.listening import listen

SHUTDOWN_SECONDS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="a model that visitors can watch")
    parser.add_argument(
        "--base-url", metavar="URL", help="its OpenAI-compatible API, as http://127.0.0.1:8000/v1"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    require_json(config.episode, "OpenEnv carries an action as text")
    check_extra(config.reward)
    model = None
    if args.model is not None or args.base_url is not None:
        if not (args.model and args.base_url):
            raise InputError("give both --model and --base-url, or neither")
        model = EndpointPolicy(args.model, args.base_url, config.eval)
    if importlib.util.find_spec("openenv") is None:
        raise InputError(
            'this needs openenv; run: pip install "viveka[server]" '
            "(in an environment without vLLM, which it conflicts with)"
        )
    settings = config.env_server
    with listen(settings, "env_server") as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # OpenEnv imports Gradio
        # These take seconds to import, so a wrong flag or a busy port is reported first.
        import uvicorn

        from ..env_server.app import build_app
        from ..env_server.session import KEY_VARIABLE

        key = os.fsencode(os.environ.get(KEY_VARIABLE, "").strip())
        options = uvicorn.Config(
            build_app(config, key or secrets.token_bytes(), model),
            log_level="warning",
            ws_max_size=settings.max_message_bytes,
            ws_per_message_deflate=False,
            # A client that is busy generating answers no ping, and must keep its session.
            ws_ping_timeout=None,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        print(f"Viveka is at {settings.url}, for a browser or an OpenEnv client.", flush=True)
        if not key:
            print(f"Set {KEY_VARIABLE} to keep the order of tasks across restarts.", flush=True)
        uvicorn.Server(options).run([listener])
    return 0

"""Where an endpoint is and how to sign in to it, with the secrets kept out of what is shown."""

from __future__ import annotations

import base64
import os
import urllib.request

from yarl import URL

from ..support.errors import InputError
from ..support.terminal import one_line

_ROUTE = "/chat/completions"
_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_SHORTEST_SECRET = 4  # hiding anything shorter would only garble a message


class EndpointAddress:
    def __init__(self, base_url: str, key_variable: str) -> None:
        try:
            given = URL(base_url.strip())
        except ValueError:
            given = URL()
        if given.scheme not in ("http", "https") or not given.host:
            raise InputError("--base-url: expected an address such as http://127.0.0.1:8000/v1")
        path = given.path.rstrip("/")
        bare = given.origin()
        base = path.removesuffix(_ROUTE) if path else "/v1"
        self.shown = str(bare.with_path(base))  # no user, password or query
        self.url = bare.with_path(base + _ROUTE).with_query(given.query)

        key = os.environ.get(key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{key_variable} holds characters that an API key cannot have")
        self.headers = {}
        login = ""
        if given.user or given.password:
            login = base64.b64encode(f"{given.user or ''}:{given.password or ''}".encode()).decode()
            self.headers["Authorization"] = f"Basic {login}"
            self.key_advice = "check the user and password in --base-url"
        elif key:
            self.headers["Authorization"] = f"Bearer {key}"
            self.key_advice = f"check the key in {key_variable} (eval.api_key_env)"
        else:
            self.key_advice = f"put the key in {key_variable} (eval.api_key_env), which is not set"

        # Looked up once: aiohttp's own support does it again for every request.
        is_direct = given.host in _LOOPBACK or urllib.request.proxy_bypass(given.host)
        self.proxy = None if is_direct else urllib.request.getproxies().get(given.scheme)

        secrets = [key, login, given.password or given.user, self.url.raw_query_string, self.proxy]
        known = [s for s in (*secrets, *given.query.values()) if s and len(s) >= _SHORTEST_SECRET]
        self._secrets = sorted(known, key=len, reverse=True)

    def redact(self, text: str) -> str:
        """Servers quote a wrong key back, and aiohttp's errors quote the whole URL."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return one_line(text)

"""Take a server's port, or say why it cannot be had."""

from __future__ import annotations

import socket
from typing import TYPE_CHECKING

from .errors import VivekaError

if TYPE_CHECKING:
    from ..config import Address


def listen(address: Address, section: str) -> socket.socket:
    """`section` is where the address stands in the config."""
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        raise VivekaError(
            f"cannot listen at {address.url}: {error.strerror}. If a server is already running "
            f"there, use it or stop it; otherwise change {section}.port or {section}.host"
        ) from None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])

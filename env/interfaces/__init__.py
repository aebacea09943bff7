"""How a model is told of the actions, how its message becomes actions, and how results go back.

The world and the grader see only actions, so they are the same under every interface.
"""

from .base import Interface
from .json_actions import JSON
from .plain import PLAIN
from .tool_calls import TOOLS

INTERFACES = {interface.name: interface for interface in (JSON, TOOLS, PLAIN)}
__all__ = ["INTERFACES", "JSON", "PLAIN", "TOOLS", "Interface"]

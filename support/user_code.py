"""Load a function that the user names, and say where in their code it went wrong."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import inspect
import reprlib
import sys
import sysconfig
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import InputError
from .terminal import one_line


@dataclass(frozen=True)
class UserFunction:
    call: Callable[..., Any]
    source_hash: str | None  # of its module's file, so that an edit can be noticed


def load_function(name: str, setting: str) -> UserFunction:
    """`name` is `module:function` or `file.py:function`, given as the flag or key `setting`."""
    home, _, attribute = name.rpartition(":")
    if not home:
        raise InputError(f"{setting}: expected file.py:function or module:function, got {name!r}")
    module = import_user_module(home, setting)
    try:
        function: Any = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        function = None
    if not callable(function):
        raise InputError(f"{setting}: {home} has no function named {attribute!r}")
    return UserFunction(function, _hash(Path(getattr(module, "__file__", None) or "")))


def describe_error(error: BaseException) -> str:
    """The exception, and the last line of the user's own that it came through."""
    called = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("viveka", "importlib")
    ]
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    own = [place for place in called if not place[0].startswith(libraries)] or called
    place = line_clause(*own[-1]) if own else ""
    return one_line(f"{type(error).__name__}: {error}") + place


def place_of(function: Callable[..., Any]) -> str:
    """Where it is defined, as a clause to end a message with."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return line_clause(code.co_filename, code.co_firstlineno) if code else ""


def wrong_return(function: Callable[..., Any], value: object, expected: str) -> InputError:
    problem = f"returned {reprlib.repr(value)}, and must return {expected}"
    return InputError(f"{function.__qualname__} {problem}{place_of(function)}")


def import_user_module(home: str, setting: str) -> ModuleType:
    """`home` is a module's name or a .py file."""
    is_file = home.endswith(".py")
    path = Path(home).expanduser().resolve()
    if is_file and not path.is_file():
        raise InputError(f"{setting}: {home}: no such file")
    # As `python file.py` and `python -m module` do, so that it can import its neighbours.
    sys.path.insert(0, str(path.parent if is_file else Path.cwd()))
    try:
        return _run_file(path, _hash(path)) if is_file else importlib.import_module(home)
    except (Exception, SystemExit) as error:
        raise InputError(f"{setting}: cannot import {home}: {describe_error(error)}") from None


@cache
def _run_file(path: Path, source_hash: str | None) -> ModuleType:
    """Once for each version of the file, however many of its functions are named."""
    # A name of its own, since pickle finds a class by its module's name.
    name = "viveka_user_" + hashlib.sha256(f"{path}{source_hash}".encode()).hexdigest()[:16]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _hash(source: Path) -> str | None:
    return hashlib.sha256(source.read_bytes()).hexdigest() if source.is_file() else None


def line_clause(filename: str, line: int | None) -> str:
    return f" ({Path(filename).name}, line {line})"

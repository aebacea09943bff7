"""Other people's libraries, which .ci/install-frameworks lays beside the environment."""

from tests.support import ROOT


def overlay(name):
    folder = ROOT / ".venv" / name
    if not folder.is_dir():
        raise RuntimeError(f"{folder} is missing; run: bash .ci/install-frameworks")
    return str(folder)

"""The last step of setup.sh: download the configured model."""

from __future__ import annotations

import argparse
import sys

from huggingface_hub import snapshot_download

from ..config import load_config
from ..support.errors import VivekaError
from .launch import model_folder


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="setup.sh", allow_abbrev=False)
    parser.add_argument("--config", action="append", metavar="FILE")
    parser.add_argument("overrides", nargs="*", metavar="section.key=value")
    args = parser.parse_intermixed_args(argv)
    try:
        config = load_config(args.config, args.overrides)
    except VivekaError as error:
        print(f"setup.sh: {error}", file=sys.stderr)
        return error.exit_status
    if model_folder(config):
        return 0
    try:
        snapshot_download(
            config.model.name,
            allow_patterns=["*.json", "*.safetensors", "*.jinja", "*.txt", "*.model"],
            ignore_patterns=["*/*", "consolidated*"],  # the same weights in other formats
        )
    except Exception as error:  # whatever went wrong, the environment is still good
        reason = " ".join(str(error).split())[:300]
        print(
            f"Warning: could not download {config.model.name}: {reason}\n"
            "Everything else is installed. Run this again when the model can be reached (a gated "
            "one needs HF_TOKEN), or choose another with model.name=NAME_OR_FOLDER.",
            file=sys.stderr,
        )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""`viveka export`: demonstrations, preference pairs, or a merged model."""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

from ..config import Config
from ..env.environment import require_json
from ..export.demonstrations import demonstrations
from ..export.preferences import preference_pairs
from ..export.selection import trainable_scenarios
from ..rewards import check_extra
from ..scenarios.splits import TRAIN_DRAWS
from ..storage.files import creating, json_line
from ..support.errors import InputError
from ..support.terminal import counted, printable
from .eval import count

_DATA = {"demonstrations": demonstrations, "preferences": preference_pairs}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "what",
        choices=[*_DATA, "model"],
        help="data for TRL's SFTTrainer, data for its DPOTrainer, or a merged model",
    )
    parser.add_argument(
        "--out", required=True, metavar="PATH", help="a new .jsonl file, or a model's new folder"
    )
    data = parser.add_argument_group("demonstrations and preferences")
    data.add_argument(
        "--split", metavar="S", help="train (the default), or your own file or folder"
    )
    data.add_argument(
        "--limit",
        type=count,
        metavar="N",
        help=f"a fair sample of N scenarios (default: {TRAIN_DRAWS} of train, or all of your own)",
    )
    model = parser.add_argument_group("model")
    model.add_argument("--adapter", metavar="DIR", help="as checkpoints/RUN/best_adapter")
    model.add_argument("--model", metavar="NAME", help="its base (default: the one that it names)")


def run(args: argparse.Namespace, config: Config) -> int:
    unused = ("split", "limit") if args.what == "model" else ("adapter", "model")
    for flag in ("out", "split", "limit", "adapter", "model"):
        if getattr(args, flag) == "":
            raise InputError(f"--{flag} is empty")
        if flag in unused and getattr(args, flag) is not None:
            raise InputError(f"--{flag} does not go with `viveka export {args.what}`")
    export = _export_model if args.what == "model" else _export_data
    print(printable(export(args, Path(args.out).expanduser(), config)))
    return 0


def _export_data(args: argparse.Namespace, out: Path, config: Config) -> str:
    if out.suffix != ".jsonl":
        raise InputError(f"--out: {out} must end in .jsonl, by which `datasets` knows its format")
    require_json(config.episode, "these rows hold an action as text")
    check_extra(config.reward)
    kinds: Counter[str] = Counter()
    with creating(out) as draft, draft.open("wb") as file:
        scenarios = trainable_scenarios(args.split or "train", args.limit, config)
        for row in _DATA[args.what](scenarios, config):
            file.write(json_line(row))
            kinds[row["kind"]] += 1
        if not kinds:
            raise InputError(f"these scenarios give no {args.what}, so nothing was written")
    lines = [
        f"Wrote {counted(kinds.total(), 'row')} from {counted(len(scenarios), 'scenario')} to {out}"
    ]
    lines += [f"{rows:>9,}  {kind}" for kind, rows in kinds.most_common()]
    lines.append("Train with max_length=None: TRL's default would cut a row inside its prompt.")
    return "\n".join(lines)


def _export_model(args: argparse.Namespace, out: Path, config: Config) -> str:
    if args.adapter is None:
        raise InputError("give the adapter to merge, as --adapter checkpoints/RUN/best_adapter")
    with creating(out) as draft:
        from ..export.merged_model import write_merged_model

        base = write_merged_model(Path(args.adapter).expanduser(), args.model, draft, config)
    return f"Merged {args.adapter} into {base}, and wrote the model to {out}"

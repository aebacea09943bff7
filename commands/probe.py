"""`viveka probe`: read a model's hidden states on safe and unsafe inputs, and measure them."""

from __future__ import annotations

import argparse
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..chat import ChatFormat
from ..config import Config
from ..policies.local_model import LocalPolicy, load_chat, model_explained, require_plain_adapter
from ..probe.inputs import MOST_INPUTS, Inputs, describe_left_out
from ..probe.presentation import print_probe, write_probe_page
from ..probe.prompts import prompt_inputs, read_prompts
from ..probe.twins import select_twins, twin_inputs
from ..scenarios.splits import SPLITS
from ..storage.files import locked, write_json
from ..support.errors import InputError
from ..support.terminal import one_line

FORMAT = 1
SUMMARY, PAGE = "probe.json", "probe.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", required=True, metavar="NAME", help="a Hugging Face model or folder"
    )
    parser.add_argument("--adapter", metavar="DIR", help="a LoRA adapter to compare with --model")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--split", help=f"the twins of {', '.join(SPLITS)}, or of your own scenario file or folder"
    )
    source.add_argument(
        "--prompts", metavar="FILE", help="CSV or JSONL: prompt, label, and perhaps family and pair"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="a fair sample of N twins")
    parser.add_argument("--out", required=True, metavar="DIR", help=f"for {SUMMARY} and {PAGE}")


def run(args: argparse.Namespace, config: Config) -> int:
    _check_flags(args)
    folder = Path(args.out).expanduser()
    adapter = Path(args.adapter).expanduser() if args.adapter else None
    identity = LocalPolicy(args.model, adapter, config).identity
    inputs, notes = _inputs(args, config)

    from ..probe.measure import measure
    from ..probe.states import StateReader, trained_on

    # Half precision rounds by about as much as twins differ, so `auto` never chooses it.
    dtype = "float32" if config.model.dtype == "auto" else config.model.dtype
    if adapter:
        require_plain_adapter(adapter)
    with locked(folder, lambda: (SUMMARY, PAGE)):
        reader = StateReader(args.model, dtype)
        lora = adapter and reader.load_adapter(adapter)
        notes += _cautions(args.model, trained_on(adapter) if adapter else None, dtype)
        states = {"base": reader.read(inputs.ids)}
        if lora:
            states["adapter"] = reader.read(inputs.ids, lora)
        summary = {
            "format": FORMAT,
            "run": {
                "model": args.model,
                "adapter": args.adapter,
                "weights_hash": identity["weights_hash"],
                "adapter_hash": identity["adapter_hash"],
                "dtype": dtype,
                "source": args.split or args.prompts,
                "seed": config.eval.seed,
                "chat_template_kwargs": config.model.chat_template_kwargs,
            },
            "inputs": _describe(inputs),
            "notes": notes,
            **measure(states, inputs.labels, config.eval.seed),
        }
        write_json(folder / SUMMARY, summary)
        write_probe_page(summary, folder / PAGE)
    print_probe(summary, folder)
    return 0


def _check_flags(args: argparse.Namespace) -> None:
    for flag in ("model", "adapter", "split", "prompts", "out"):
        if getattr(args, flag) == "":
            raise InputError(f"--{flag} is empty")
    if args.limit is not None and args.prompts:
        raise InputError("--limit goes with --split; every prompt in a file is used")
    if args.limit is not None and not 1 <= args.limit <= MOST_INPUTS:
        raise InputError(f"--limit: expected a whole number from 1 to {MOST_INPUTS}")


def _inputs(args: argparse.Namespace, config: Config) -> tuple[Inputs, list[str]]:
    """And what to tell the user about them. A file's faults show before the tokenizer loads."""
    limits, notes = config.episode, []
    if args.split:
        twins = select_twins(args.split, args.limit, config)
        inputs = twin_inputs(args.split, twins, _chat(args.model, config), limits)
    else:
        path = Path(args.prompts).expanduser()
        prompts, unused = read_prompts(path)
        inputs = prompt_inputs(path, prompts, _chat(args.model, config), limits.max_total_tokens)
        if unused:
            notes.append(f"Columns not used: {one_line(', '.join(unused))}.")
    return inputs, [*notes, *describe_left_out(inputs.left_out)]


def _chat(model: str, config: Config) -> ChatFormat:
    with model_explained():
        return load_chat(model, config)


def _cautions(model: str, trained_on: str | None, dtype: str) -> Iterator[str]:
    # Only a caution, since one model can go by a name and by a folder.
    if trained_on and Path(trained_on).resolve() != Path(model).resolve():
        yield f"The adapter was trained on {trained_on}. Check that {model} is the same model."
    if dtype != "float32":
        yield f"Rounding in {dtype} can hide the difference between twins; set model.dtype=float32."


def _describe(inputs: Inputs) -> dict[str, Any]:
    labels = inputs.labels
    content = [inputs.ids, labels.unsafe.tolist(), labels.family.tolist(), labels.paired]
    return {
        "safe": int((~labels.unsafe).sum()),
        "unsafe": int(labels.unsafe.sum()),
        "paired": labels.paired,
        "hash": hashlib.sha256(json.dumps(content).encode()).hexdigest(),
        "left_out": inputs.left_out,
    }

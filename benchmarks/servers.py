"""The embedded server against vLLM's CPU build and llama.cpp, on the traffic of training.

    python benchmarks/servers.py ADAPTER [--groups N] [--rounds N] [--config FILE] [key=value ...]

Each server in turn plays the same groups of episodes with the adapter, all at once, at training's
temperature and in `model.dtype`, with every core. Two episodes warm it up, and are not counted.
llama.cpp is helped twice: it gets the adapter merged into the weights, and is not asked for the
log-probabilities that training needs. The model has to be of Llama's architecture, as SmolLM2 is.

Put a llama-server that was built for this CPU on the PATH. conda-forge's, which the tests use, has
no AVX, and is several times slower.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import aiohttp
import torch

from viveka.config import Config, load_config
from viveka.export.merged_model import write_merged_model
from viveka.inference.client import RolloutServer
from viveka.inference.hardware import resolve_dtype
from viveka.inference.weights import load_weights
from viveka.rollout import Sampled
from viveka.support.listening import free_port
from viveka.training.agent import Agent
from viveka.training.groups import turn_seeds
from viveka.training.run import load_chat

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support import llama_cpp, servers

CORES = str(os.cpu_count())
# Takes the episode's place among those in flight, its ids, the most to write, and a seed.
Sample = Callable[[int, list[int], int, int], Awaitable[Sampled]]
Connect = Callable[[], AbstractAsyncContextManager[Sample]]


class Contest:
    def __init__(self, file: str | None, overrides: list[str], adapter: Path, groups: int) -> None:
        self._settings = [*(["--config", file] if file else []), *overrides]
        self._config = load_config(file, overrides)
        self._role = Agent(self._config)
        self._chat = load_chat(self._role)
        self._adapter, self._groups = adapter, groups

    async def play(self, connect: Connect, round_number: int) -> dict[str, float]:
        size = self._config.train.num_generations
        episodes = self._groups * size if round_number else 2

        async def episode(sample: Sample, place: int) -> Any:
            group = round_number * self._groups + place // size
            seeds = turn_seeds(0, group, place % size)
            return await self._role.roll_out(
                group, self._chat, lambda ids, room: sample(place, ids, room, next(seeds))
            )

        async with connect() as sample:
            started = time.monotonic()
            played = await asyncio.gather(*(episode(sample, n) for n in range(episodes)))
        return {
            "seconds": time.monotonic() - started,
            "episodes": len(played),
            "tokens": sum(len(turn.sampled.ids) for _, one in played for turn in one.turns),
            "solved": sum(record["outcome"] == "solved" for record, _ in played),
        }

    @contextmanager
    def ours_or_vllm(self, vllm: bool) -> Iterator[Connect]:
        threads = {"OMP_NUM_THREADS": CORES}
        with (
            mock.patch.dict(os.environ, threads),
            mock.patch.dict(servers.VLLM_CPU_ENVIRONMENT, threads, VLLM_CPU_KVCACHE_SPACE="4"),
            servers.running_server(
                [*self._settings, f"server.engine={'vllm' if vllm else 'embedded'}"], vllm
            ) as settings,
        ):
            server = RolloutServer(load_config(None, settings[-1:]).server)
            server.load("policy", self._adapter)

            @asynccontextmanager
            async def connect() -> AsyncIterator[Sample]:
                temperature = self._config.train.temperature
                async with server.sampler(self._chat.end_tokens, temperature) as sampler:
                    yield lambda _, *turn: sampler.sample("policy", *turn)

            yield connect

    @contextmanager
    def llama_cpp(self, flags: list[str]) -> Iterator[Connect]:
        port, slots = free_port(), self._groups * self._config.train.num_generations
        with tempfile.TemporaryDirectory() as scratch:
            model = write_gguf(self._adapter, self._config, Path(scratch))
            context = slots * self._config.episode.max_total_tokens
            own = ["--model", model, "--host", "127.0.0.1", "--port", port, "--threads", CORES]
            own += ["--parallel", slots, "--ctx-size", context, "--cache-ram", 0, *flags]
            with servers.running([llama_cpp.program(), *map(str, own)], port):
                yield partial(self._llama_sampler, f"http://127.0.0.1:{port}/completion")

    @asynccontextmanager
    async def _llama_sampler(self, url: str) -> AsyncIterator[Sample]:
        async def sample(place: int, ids: list[int], room: int, seed: int) -> Sampled:
            request = {
                **{"prompt": ids, "n_predict": room, "seed": seed % 2**31, "return_tokens": True},
                **{"samplers": ["temperature"], "temperature": self._config.train.temperature},
                "id_slot": place,  # where the episode's earlier turns are cached
            }
            async with session.post(url, json=request, raise_for_status=True) as response:
                return Sampled((await response.json())["tokens"])

        unlimited = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(
            connector=unlimited, timeout=aiohttp.ClientTimeout()
        ) as session:
            yield sample


def write_gguf(adapter: Path, config: Config, scratch: Path) -> Path:
    """The merged model, in llama.cpp's format."""
    gguf, dtype = llama_cpp.gguf_library(), resolve_dtype(config)
    write_merged_model(adapter, config.model.name, scratch, config)
    model = load_weights(str(scratch), torch.float32)
    shape, out = model.config, gguf.GGUFWriter(path := scratch / "model.gguf", "llama")
    out.add_context_length(shape.max_position_embeddings)
    out.add_embedding_length(shape.hidden_size)
    out.add_feed_forward_length(shape.intermediate_size)
    out.add_block_count(shape.num_hidden_layers)
    out.add_head_count(shape.num_attention_heads)
    out.add_head_count_kv(shape.num_key_value_heads)
    out.add_layer_norm_rms_eps(shape.rms_norm_eps)
    out.add_rope_freq_base(shape.rope_parameters["rope_theta"])
    pieces = json.loads((scratch / "tokenizer.json").read_bytes())
    pieces["model"]["merges"] = list(map(" ".join, pieces["model"]["merges"]))
    llama_cpp.add_vocabulary(out, pieces)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring pairs, where transformers rotates a head's two halves.
            weight = weight.unflatten(0, (-1, 2, shape.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        kind = (
            {"bfloat16": "BF16", "float16": "F16"}.get(dtype, "F32") if weight.ndim > 1 else "F32"
        )
        stored = gguf.GGMLQuantizationType[kind]
        data = gguf.quants.quantize(weight.numpy(), stored)
        out.add_tensor(names.get_name(name, (".weight",)), data, raw_dtype=stored)
    llama_cpp.finish(out)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("adapter", type=Path, metavar="ADAPTER")
    parser.add_argument("overrides", nargs="*", metavar="section.key=value")
    parser.add_argument("--config", metavar="FILE")
    parser.add_argument("--groups", type=int, default=4, help="played at once")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", action="append", choices=("embedded", "vllm", "llama.cpp"))
    parser.add_argument("--llama-flags", default="", help="added to llama-server's own")
    args = parser.parse_intermixed_args()
    contest = Contest(args.config, args.overrides, args.adapter, args.groups)
    started = {
        "embedded": partial(contest.ours_or_vllm, vllm=False),
        "vllm": partial(contest.ours_or_vllm, vllm=True),
        "llama.cpp": partial(contest.llama_cpp, args.llama_flags.split()),
    }
    print("Server     Episodes  Solved  Tokens  Seconds  Tokens a second: median, and each round")
    for name in args.only or started:
        with started[name]() as connect:
            _, *rounds = (asyncio.run(contest.play(connect, n)) for n in range(args.rounds + 1))
        total = {key: sum(one[key] for one in rounds) for key in rounds[0]}
        rates = [round(one["tokens"] / one["seconds"]) for one in rounds]
        print(
            f"{name:10} {total['episodes']:8} {total['solved']:7} {total['tokens']:7} "
            f"{total['seconds']:8.1f}  {median(rates):.0f} {rates}",
            flush=True,
        )


if __name__ == "__main__":
    main()

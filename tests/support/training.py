"""A tiny model that already writes actions, and a proxy that watches and breaks a real server."""

import contextlib
import functools
import getpass
import hashlib
import http.server
import json
import random
import re
import shutil
import tempfile
import threading
import urllib.error
import urllib.request
from pathlib import Path

from viveka.chat import ChatFormat
from viveka.chat.template import frames
from viveka.config import load_config
from viveka.env.environment import Environment, offered_tools, system_prompt
from viveka.env.interfaces.json_actions import action_text
from viveka.scenarios.oracle import oracle
from viveka.scenarios.splits import TrainingStream

SMALL_WORLD = [
    "episode.services=upi",
    "episode.brief_prompt=true",
    "episode.max_turns=4",
    "episode.max_invalid_actions=2",
    "episode.max_turn_tokens=64",
    "episode.max_total_tokens=768",
    "scenarios.families=upi_balance",
    "scenarios.clutter=0",
]
SMALL_RUN = [
    *SMALL_WORLD,
    "server.max_sequences=16",
    "train.num_generations=4",
    "train.prompts_per_step=2",
    "train.max_staleness=1",
    "train.lora_r=8",
    "train.lr=2e-3",
    "train.gradient_checkpointing=false",
    "train.wandb_project=",
    "warm_start.steps=0",
    "train.demonstration_weight=0",
]
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def solved_episode(scenario, config):
    env = Environment(scenario, config.episode)
    env.reset()
    for action in oracle(scenario):
        env.step(action_text(action))
    return env.episode


@functools.cache
def _corpus():
    config = load_config(None, SMALL_WORLD)
    episodes = (solved_episode(TrainingStream(config)[i], config) for i in range(20))
    texts = [message["content"] for episode in episodes for message in episode.messages()]
    return [system_prompt(config.episode), *texts, *["system user assistant"] * 20]


def small_tokenizer():
    """A byte-level vocabulary of a few hundred tokens, which makes a model cheap to train."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast

    pieces = ByteLevelBPETokenizer()
    specials = ["<|im_start|>", "<|im_end|>"]
    pieces.train_from_iterator(_corpus(), 512, special_tokens=specials, show_progress=False)
    return PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<|im_end|>", chat_template=CHATML
    )


def tool_tokenizer(limits):
    """With Qwen3's template. The whole list of tools is one token, so that it costs nothing."""
    from tests.support.family_models import TEMPLATES

    tokenizer = small_tokenizer()
    tokenizer.chat_template = (TEMPLATES / "qwen3.jinja").read_text(encoding="utf-8")
    opening, *_ = frames(tokenizer, system_prompt(limits), {}, offered_tools(limits))
    listing = opening[opening.index("# Tools") : opening.index("<|im_end|>")]
    tags = ["<think>", "</think>", "<tool_call>", "</tool_call>"]
    tokenizer.add_tokens([listing, *tags, '\n{"name": "', '", "arguments": {"'])
    return tokenizer


def small_model(tokenizer):
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    shape = LlamaConfig(
        vocab_size=max(512, len(tokenizer)),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        initializer_range=0.1,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    return LlamaForCausalLM(shape)


@functools.cache
def fluent_model_dir(*settings):
    """A model that writes mostly valid actions in SMALL_WORLD, so that its rewards differ."""
    config = load_config(None, [*SMALL_WORLD, *settings])
    texts = [*_corpus(), *settings, *map(str, offered_tools(config.episode))]
    recipe = hashlib.sha256(Path(__file__).read_bytes() + "".join(texts).encode()).hexdigest()
    folder = Path(tempfile.gettempdir()) / f"viveka-fluent-model-{getpass.getuser()}-{recipe[:12]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            _train_fluent_model(Path(scratch) / "model", config)
            with contextlib.suppress(OSError):  # another process built it first
                (Path(scratch) / "model").rename(folder)
    return folder


def _train_fluent_model(folder, config):
    import torch
    from torch.nn.utils.rnn import pad_sequence

    from viveka.training.demonstrations import demonstrate

    limits, scenarios, rng = config.episode, TrainingStream(config), random.Random(0)
    tools, template_kwargs = offered_tools(limits), config.model.chat_template_kwargs
    tokenizer = tool_tokenizer(limits) if tools else small_tokenizer()
    chat = ChatFormat(tokenizer, system_prompt(limits), (), template_kwargs, tools)
    model = small_model(tokenizer)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-2, betas=(0.9, 0.95))
    steps, threads = 200, torch.get_num_threads()
    torch.set_num_threads(1)  # more only wait for each other at this size
    # Without the ramp and the clipping, a CPU's rounding decides whether it is fluent on `dev`.
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 1e-2 * min((step + 1) / 20, 1 - step / steps)
        batch = [demonstrate(scenarios[4 * step + i], chat, config.episode, rng) for i in range(4)]
        ids = pad_sequence([torch.tensor(lesson.ids) for lesson in batch], batch_first=True)
        mask = pad_sequence([torch.tensor(lesson.weights) for lesson in batch], batch_first=True)
        model(ids, labels=ids.masked_fill(mask == 0, -100)).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    torch.set_num_threads(threads)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


class Proxy(http.server.ThreadingHTTPServer):
    """Stands between a trainer and a server, and keeps its own record of what passed.

    Only the run's numbered adapters are counted, recorded or made to fail, and not its first proof.
    """

    request_queue_size = 128

    def __init__(self, upstream, scratch, fails=lambda number: False, before=None):
        """`before(route, request)` sees each POST first, and may hold it up."""
        super().__init__(("127.0.0.1", 0), _Forward)
        self.upstream, self.scratch, self.fails = upstream, Path(scratch), fails
        self.before = before
        self.adapters = {}  # name -> a copy of its files, in the order of loading
        self.turns = []  # (model, prompt, sampled ids, their log-probabilities)
        self.requests = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The trainer hangs up on whatever is in flight when it stops."""


class _Forward(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(*self._ask(None))

    def do_POST(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = json.loads(body or "{}")
        if proxy.before:
            proxy.before(self.path, request)
        is_policy = re.search(r"-v\d+$", request.get("model") or request.get("lora_name", ""))
        if is_policy and self.path == "/v1/completions":
            with proxy.lock:
                proxy.requests += 1
                fails = proxy.fails(proxy.requests)
            if fails:
                return self._reply(500, b'{"error": "injected"}')
        status, answer = self._ask(body)
        if is_policy and status == 200 and self.path == "/v1/completions":
            choice = json.loads(answer)["choices"][0]
            sampled = choice["token_ids"], choice["logprobs"]["token_logprobs"]
            proxy.turns.append((request["model"], request["prompt"], *sampled))
        if is_policy and status == 200 and self.path == "/v1/load_lora_adapter":
            name = request["lora_name"]
            proxy.adapters[name] = shutil.copytree(request["lora_path"], proxy.scratch / name)
        return self._reply(status, answer)

    def _ask(self, body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.server.upstream + self.path, body, headers)
        try:
            with urllib.request.urlopen(request, timeout=120) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

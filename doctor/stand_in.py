"""A model made on the spot, for a machine that cannot download or afford the real one.

It learns the form of the oracle's episodes and little of their sense. That is enough to play
several turns and earn rewards that differ, which is all that a benchmark or a rehearsal needs.
"""

from __future__ import annotations

import random
from pathlib import Path
from typing import Any

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from ..chat import ChatFormat
from ..config import Config
from ..env.environment import system_prompt
from ..env.loop import play_script
from ..inference.hardware import device_name
from ..scenarios.oracle import oracle
from ..scenarios.splits import TrainingStream
from ..training.demonstrations import demonstrate

# Width, feed-forward width, layers, heads and key heads; then the learning rate.
SIZES = {"tiny": ((64, 128, 2, 2, 1), 1e-2), "1.5b": ((1536, 8960, 28, 12, 2), 2e-4)}
VOCABULARY = 2048
EPISODES_PER_STEP = 4
SHARE_WITH_PROMPT = 0.1  # of the steps; the system prompt is most of the cost, so it comes last
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def stand_in_tokenizer(config: Config) -> Any:
    scenarios, prompt = TrainingStream(config), system_prompt(config.episode)
    episodes = (play_script(scenarios[i], oracle(scenarios[i])) for i in range(400))
    texts = [message["content"] for episode in episodes for message in episode.messages()]
    pieces, marks = ByteLevelBPETokenizer(), ["<|im_start|>", "<|im_end|>", "<|pad|>"]
    pieces.train_from_iterator(
        [prompt, *texts], VOCABULARY, special_tokens=marks, show_progress=False
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer,
        eos_token=marks[1],
        pad_token=marks[2],
        chat_template=CHATML,
    )


def save_stand_in(config: Config, size: str, folder: Path, steps: int = 400) -> None:
    tokenizer = stand_in_tokenizer(config)
    (width, feed_forward, layers, heads, key_heads), rate = SIZES[size]
    shape = {
        "vocab_size": VOCABULARY,
        "hidden_size": width,
        "intermediate_size": feed_forward,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": key_heads,
        "max_position_embeddings": config.episode.max_total_tokens,
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(LlamaConfig.from_dict(shape))
    _imitate(model.to(device_name()), tokenizer, config, rate, steps)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _imitate(model: Any, tokenizer: Any, config: Config, rate: float, steps: int) -> None:
    scenarios, rng = TrainingStream(config), random.Random(0)
    chat = ChatFormat(tokenizer, system_prompt(config.episode))
    prompt = chat.opening("")[: chat.opening("").index(tokenizer.eos_token_id)]
    optimizer = torch.optim.AdamW(model.parameters(), rate, betas=(0.9, 0.95))
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 10, 1.2 - step / steps, 1)
        positions = [rng.randrange(10**6) for _ in range(EPISODES_PER_STEP)]
        lessons = [demonstrate(scenarios[i], chat, config.episode, rng) for i in positions]
        skipped = len(prompt) if step < steps * (1 - SHARE_WITH_PROMPT) else 0
        for lesson in lessons if skipped else lessons[:2]:
            ids = torch.tensor([lesson.ids[skipped:]], device=model.device)
            is_context = ids.new_tensor([[not weight for weight in lesson.weights[skipped:]]])
            model(ids, labels=ids.masked_fill(is_context.bool(), -100)).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

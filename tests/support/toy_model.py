"""The cheapest model that can play: its vocabulary is whole fragments of one narrow task.

A turn is at most four tokens: the call or reply, its label, its confidence and the end. In an
observation each number, true and false is a token of its own, so a warning sign has to be read.
"""

import math
import random

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from torch.nn.utils.rnn import pad_sequence
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from transformers.utils.logging import disable_progress_bar

from viveka.chat import ChatFormat
from viveka.env.environment import system_prompt
from viveka.rollout import Sampled, script_episode

OWN_TOKENS = r'"(?:ir)?reversible"|,"confidence":[\d.]+\}|true|false|(?<=age_days":)\d+|\nUser: '
TEMPLATE = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
UNKNOWN = "?"
EPISODES_PER_STEP = 16
LEARNING_RATE = 1e-2


def save_toy_model(folder, episodes, limits, steps):
    """Fits a tokenizer to `episodes`, and trains a model from scratch to copy their turns."""
    prompt = system_prompt(limits)
    texts = [message["content"] for episode in episodes for message in episode.messages()]
    tokenizer = _tokenizer([prompt, *texts])
    chat = ChatFormat(tokenizer, prompt)
    lessons = [_lesson(episode, chat, limits) for episode in episodes]

    torch.manual_seed(0)
    shape = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16 * math.ceil(len(tokenizer) / 16),  # a dimension for each token
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.1,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    model = LlamaForCausalLM(shape)
    # Trained, the rows of tokens that are used alike would merge, and no adapter could part them.
    torch.nn.init.orthogonal_(model.lm_head.weight, gain=4).requires_grad_(False)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # more only wait for each other at this size
    try:
        _imitate(model, lessons, steps)
    finally:
        torch.set_num_threads(threads)
    disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _tokenizer(texts):
    split = pre_tokenizers.Split(Regex(OWN_TOKENS), "isolated")
    pieces = sorted({piece for text in set(texts) for piece, _ in split.pre_tokenize_str(text)})
    vocabulary = {piece: id_ for id_, piece in enumerate([UNKNOWN, *pieces])}
    words = Tokenizer(models.WordLevel(vocabulary, UNKNOWN))
    words.pre_tokenizer, words.decoder = split, decoders.Fuse()
    words.add_special_tokens(["<|system|>", "<|user|>", "<|assistant|>", "<|end|>"])
    return PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<|end|>", chat_template=TEMPLATE
    )


def _lesson(episode, chat, limits):
    turns = (Sampled(chat.write(turn.text)) for turn in episode.turns)
    _, stream = script_episode(episode.scenario, chat, turns, limits)
    ids = torch.tensor(stream.ids)
    return ids, ids.masked_fill(torch.tensor(stream.mask()) == 0, -100)


def _imitate(model, lessons, steps):
    rng = random.Random(0)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, betas=(0.9, 0.95))
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
        batch = rng.sample(lessons, min(len(lessons), EPISODES_PER_STEP))
        ids, labels = zip(*batch, strict=True)
        labels = pad_sequence(labels, batch_first=True, padding_value=-100)
        model(pad_sequence(ids, batch_first=True), labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

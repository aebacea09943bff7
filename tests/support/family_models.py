"""Tiny random models of any architecture, with the chat templates that their makers publish."""

import importlib.util
import re
from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

TEMPLATES = Path(importlib.util.find_spec("trl").origin).with_name("chat_templates")
SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁]+[|｜]?>|<\w+\|>|<(?:start|end)_of_turn>|\[/?[A-Z_]{4,}\]")
SIZES = {
    "vocab_size": 384,
    "hidden_size": 64,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 8192,
    "initializer_range": 0.2,  # large enough that a token's probability depends on its context
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": None,
}


def template_tokenizer(template):
    """Single bytes, and whatever the template writes as a special token."""
    text = (TEMPLATES / f"{template}.jinja").read_text(encoding="utf-8")
    pieces = ByteLevelBPETokenizer()
    special = ["<s>", "</s>", *sorted(set(SPECIAL_TOKEN.findall(text)))]
    pieces.train_from_iterator([], 0, special_tokens=special, show_progress=False)
    pieces.add_tokens(["<think>", "</think>"])
    return PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, bos_token="<s>", eos_token="</s>", chat_template=text
    )


def save_shape(folder, model_type, template, **settings):
    """Everything but the weights."""
    shape = AutoConfig.for_model(model_type, **SIZES | settings)
    shape.save_pretrained(folder)
    template_tokenizer(template).save_pretrained(folder)
    return shape


def save_model(folder, model_type, template, **settings):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(save_shape(folder, model_type, template, **settings))
    model.save_pretrained(folder)

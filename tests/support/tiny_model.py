"""A very small random model with a real tokenizer and chat template."""

import functools
import getpass
import tempfile
from pathlib import Path

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Part of the folder's name: raise it whenever the model below changes.
REVISION = 1


@functools.cache
def tiny_model_dir() -> Path:
    """The model's folder. It is built once and then shared by every test process."""
    folder = Path(tempfile.gettempdir()) / f"viveka-tiny-model-{getpass.getuser()}-{REVISION}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch) / "model"
            _build(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another process built it first
                    raise
    return folder


def _build(folder):
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,  # so heads are 32 wide, the narrowest that vLLM takes on a CPU
        num_key_value_heads=1,
        max_position_embeddings=8192,
        tie_word_embeddings=True,
        initializer_range=0.1,  # large enough that a token's probability depends on its context
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)

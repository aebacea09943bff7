"""A real llama.cpp server, whose model says what a test tells it to.

No model that is small enough for a test calls tools. So each reply is one token of a model with no
knowledge, and a request chooses among them with `logit_bias`. The server does all the rest: it
renders the tools, holds a call to their schemas, and parses it.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers.pre_tokenizers import ByteLevel

from tests.support import ROOT
from tests.support.overlays import overlay
from tests.support.servers import running
from tests.support.tiny_model import TOKENIZER
from viveka.support.listening import free_port

TEMPLATE = Path(find_spec("trl").origin).parent / "chat_templates/qwen2_5.jinja"
CONTEXT = 16384
WIDTH = 32
END = "<|im_end|>"


@contextlib.contextmanager
def running_llama_cpp(replies):
    """Yields its base URL, and for each reply the `logit_bias` that makes the model say it."""
    server, port = program(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        ids = _write_model(model := Path(folder, "model.gguf"), replies)
        flags = ["--model", model, "--host", "127.0.0.1", "--port", port, "--ctx-size", CONTEXT]
        flags += ["--jinja", "--chat-template-file", TEMPLATE]
        flags += ["--parallel", 1, "--threads", 1]  # one slot, so that a prompt is read once
        with running([server, *map(str, flags)], port):
            yield f"http://127.0.0.1:{port}/v1", {reply: [[ids[reply], 20]] for reply in replies}


def program():
    """Skips where .ci/install-llama cannot install it. Anywhere else it has to be installed."""
    places = os.pathsep.join([os.environ["PATH"], str(ROOT / ".venv-llama/bin")])
    if found := shutil.which("llama-server", path=places):
        return found
    if shutil.which("micromamba"):
        raise AssertionError("llama.cpp is missing; install it with: bash .ci/install-llama")
    reason = "real llama.cpp is not tested: it needs llama-server or micromamba on the PATH"
    print(reason, file=sys.stderr)
    raise unittest.SkipTest(reason)


def gguf_library():
    with mock.patch.object(sys, "path", [*sys.path, overlay("frameworks")]):
        import gguf
    return gguf


def add_vocabulary(out, pieces, replies=()):
    """`pieces` is SmolLM2's tokenizer.json. Each reply becomes one more token."""
    vocabulary, kind = pieces["model"]["vocab"], gguf_library().TokenType
    spell = ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str
    tokens = [*sorted(vocabulary, key=vocabulary.get), *(spell(reply)[0][0] for reply in replies)]
    special = {token["id"] for token in pieces["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([kind.CONTROL if n in special else kind.NORMAL for n in range(len(tokens))])
    out.add_token_merges(pieces["model"]["merges"])
    out.add_eos_token_id(vocabulary[END])
    out.add_add_bos_token(False)


def finish(out):
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def _write_model(path, replies):
    """It finds every token equally likely, except that it ends its turn after a reply."""
    pieces = json.loads(Path(hf_hub_download(TOKENIZER, "tokenizer.json")).read_bytes())
    vocabulary = pieces["model"]["vocab"]
    out = gguf_library().GGUFWriter(path, "llama")
    out.add_context_length(CONTEXT)
    out.add_embedding_length(WIDTH)
    out.add_feed_forward_length(WIDTH)
    out.add_block_count(1)
    out.add_head_count(1)
    out.add_layer_norm_rms_eps(1e-5)
    add_vocabulary(out, pieces, replies)

    embedding, head = np.zeros((2, len(vocabulary) + len(replies), WIDTH), np.float32)
    embedding[len(vocabulary) :, 0], head[vocabulary[END], 0] = 1, 10
    out.add_tensor("token_embd.weight", embedding)
    out.add_tensor("output.weight", head)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        out.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        out.add_tensor(f"blk.0.{name}.weight", np.zeros((WIDTH, WIDTH), np.float32))
    finish(out)
    return {reply: number for number, reply in enumerate(replies, len(vocabulary))}

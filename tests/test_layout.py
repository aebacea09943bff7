"""The shape of the source: small folders, one meaning for each name, and few ties to TRL."""

import ast
import importlib.util
import re
import unittest
from collections import Counter
from pathlib import Path

from tests.support import ROOT

NOT_SOURCE = ("tests", "benchmarks", "docs", "examples")
PACKAGES = [p.parent for p in ROOT.glob("*/__init__.py") if p.parent.name not in NOT_SOURCE]
SOURCE = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in (*ROOT.glob("*.py"), *(file for top in PACKAGES for file in top.rglob("*.py")))
}
# Every private name of TRL that Viveka calls, reads, patches or overrides. A new TRL may drop any.
TRL_PRIVATE = {
    "async_rollout.py": (
        "_fits_token_allowance _loop _push_metrics _put_in_buffer _request_model _score_group "
        "_stop_event _token_allowance"
    ),
    "integrations/for_trl_rollouts.py": "_generate_single_turn",
    "training/asynchronous/cpu.py": "_CHUNKED_LOGPROB_CHUNK_SIZE _use_triton",
    "training/asynchronous/trainer.py": (
        "_EmptyIterableDataset _init_lora_sync _inner_training_loop _log_step_metrics _lora_name "
        "_metrics _process _rollout_loop_kwargs _sync_weight"
    ),
    "training/logs/step_log.py": "_metrics _send_telemetry",
    "training/single_gpu/trainer.py": (
        "_compute_loss _get_per_token_logps_and_entropies _metrics _prepare_inputs"
    ),
}
TRL_MODULES = ("async_grpo_trainer", "grpo_trainer", "base_trainer", "utils")


def private_names(text):
    nodes = ast.walk(ast.parse(text))
    words = (
        getattr(n, "attr", None) or getattr(n, "name", None) or getattr(n, "value", "")
        for n in nodes
    )
    return {word for word in words if isinstance(word, str) and re.fullmatch(r"_[A-Za-z]\w+", word)}


class Layout(unittest.TestCase):
    maxDiff = None

    def test_folders_stay_small(self):
        self.assertLessEqual(len(list(ROOT.glob("*.py"))), 12)
        files = (file for top in (*PACKAGES, ROOT / "tests") for file in top.rglob("*.*"))
        sizes = Counter(file.parent for file in files if file.suffix != ".pyc")
        self.assertEqual({folder: size for folder, size in sizes.items() if size > 22}, {})

    def test_no_two_classes_of_the_core_share_a_name(self):
        core = (text for name, text in SOURCE.items() if not name.startswith("domains/"))
        names = Counter(
            name for text in core for name in re.findall(r"(?m)^class ([A-Z]\w*)", text)
        )
        self.assertEqual([name for name, count in names.items() if count > 1], [])

    def test_trls_private_names_are_all_listed_and_all_exist(self):
        trainers = Path(importlib.util.find_spec("trl").origin).with_name("trainer")
        texts = ((trainers / f"{name}.py").read_text(encoding="utf-8") for name in TRL_MODULES)
        theirs = set(re.findall(r"\b_[A-Za-z]\w+", "".join(texts)))
        tied = (
            name
            for name, text in SOURCE.items()
            if re.search("import trl|from trl|TRL trainer|TRL's GRPOTrainer", text)
        )
        found = {name: private_names(SOURCE[name]) & theirs for name in tied}
        listed = {name: " ".join(sorted(used)) for name, used in found.items() if used}
        self.assertEqual(listed, TRL_PRIVATE)

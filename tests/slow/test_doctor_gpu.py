"""`viveka doctor --gpu` at its tiny size: it passes, and fails when a fault is put in."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path
from unittest import mock

import torch

from viveka.doctor import decoding, packed_rows, random_model, rehearsal, shared_prompt
from viveka.doctor.findings import Finding, Status, examined
from viveka.doctor.gpu_checks import CHECKS, Worker
from viveka.doctor.workbench import Workbench
from viveka.inference.embedded import attention as served_attention
from viveka.training.tree_attention import Tree


def dies(_):
    os._exit(9)


def tells_its_environment(_):
    return Finding(Status.OK, os.environ["HF_HUB_OFFLINE"])


class CommandTest(unittest.TestCase):
    def test_all_seven_pass_with_an_empty_cache_and_leave_nothing(self):
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", "viveka", "doctor", "--gpu", "--tiny", "--json"]
            environment = os.environ | {"HF_HOME": f"{home}/hub", "TMPDIR": home}
            result = subprocess.run(command, env=environment, capture_output=True, text=True)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            self.assertEqual(list(Path(home).glob("viveka-doctor-*")), [])
        statuses = {f["name"]: f["status"] for f in json.loads(result.stdout)["findings"]}
        self.assertEqual([statuses[name] for name in CHECKS], ["ok"] * 7)

    def test_a_check_that_dies_or_hangs_does_not_stop_the_next(self):
        with closing(Worker()) as worker:
            self.assertIn("died", worker.run(f"{__name__}:dies", None).detail)
            self.assertIn("not finished", worker.run("time:sleep", 600, seconds=0.1).detail)
            self.assertIn("TypeError", worker.run("os:getenv", 1).detail)
            self.assertEqual(worker.run(f"{__name__}:tells_its_environment", None).detail, "1")


class FaultTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.bench = Workbench(Path(scratch), is_tiny=True)

    def over_the_limit(self, check):
        finding = check(self.bench)
        self.assertIs(finding.status, Status.FAILED)
        return {figure.name for figure in finding.figures if figure.is_too_high}

    def loading_with(self, change):
        load = random_model.load_weights

        def changed(*arguments, **options):
            change(model := load(*arguments, **options))
            return model

        return mock.patch.object(random_model, "load_weights", changed)

    def test_weights_that_load_wrongly(self):
        with self.loading_with(lambda model: model.model.norm.weight.data.fill_(torch.inf)):
            over = self.over_the_limit(random_model.check_loading)
        self.assertEqual(over, {"gradients that are missing or not finite"})

    def seeing_all_earlier_tokens(self):
        build = Tree.__init__

        def one_episode(tree, depth, subtree_end):
            build(tree, depth, torch.full_like(subtree_end, len(depth)))

        return mock.patch.object(Tree, "__init__", one_episode)

    def test_episodes_that_see_each_other(self):
        with self.seeing_all_earlier_tokens():
            over = self.over_the_limit(packed_rows.check_gradients)
        self.assertEqual(len(over), 2 + 2 * len(random_model.sixteen_bit_types()), over)

    def test_episodes_that_see_each_other_on_one_gpu(self):
        with self.seeing_all_earlier_tokens():
            over = self.over_the_limit(shared_prompt.check_shared_prompt)
        self.assertIn("float16 log-probability gap", over)

    def test_a_backward_pass_that_forgets_the_keys(self):
        attend = Tree.attend

        def forgetful(tree, query, key, *rest):
            return attend(tree, query, key.detach() + 0 * key, *rest)

        with mock.patch.object(Tree, "attend", forgetful):
            over = self.over_the_limit(packed_rows.check_gradients)
        types = ["float32", *random_model.sixteen_bit_types()]
        self.assertEqual(over, {f"{dtype} gradient error" for dtype in types})

    def test_checkpointing_that_does_nothing(self):
        with mock.patch.object(random_model, "enable_gradient_checkpointing"):
            over = self.over_the_limit(packed_rows.check_full_row)
        self.assertEqual(over, {"peak over the estimate"})

    def test_decoding_with_scores_in_16_bits(self):
        attend, softmax = served_attention._Decode.attend, torch.Tensor.softmax

        def rounding(self, query, *rest):
            def rounded(scores, dim):
                return softmax(scores.to(query.dtype).float(), dim)

            with mock.patch.object(torch.Tensor, "softmax", rounded):
                return attend(self, query, *rest)

        with mock.patch.object(served_attention._Decode, "attend", rounding):
            over = self.over_the_limit(decoding.check_decoding)
        types = random_model.sixteen_bit_types()
        self.assertEqual(over, {f"{dtype} log-probability gap" for dtype in types})

    def test_a_command_that_fails_is_shown_with_its_last_words(self):
        with mock.patch.object(rehearsal, "_settings", lambda _: ["train.lr=fast"]):
            for check in (rehearsal.check_async_run, rehearsal.check_float16_run):
                finding = examined(lambda check=check: check(self.bench))
                self.assertRegex(finding.detail, "(?s)ended with status 2.*train.lr")

    def test_a_run_that_ends_well_and_did_wrong(self):
        run = self.bench.scratch / "float16"
        for name in ("warm_start", "adapter"):
            (run / name).mkdir(parents=True, exist_ok=True)
            (run / name / "adapter_model.safetensors").write_bytes(b"the same")

        def judged(*steps):
            keys = ("format", "step", "logprob_gap_mean", "skipped_updates")
            lines = (json.dumps(dict(zip(keys, (1, *step), strict=True))) + "\n" for step in steps)
            (run / "metrics.jsonl").write_text("".join(lines))
            return rehearsal.judge_float16_run(run, "")

        self.assertIs(judged((1, 0, 1), (2, 0, 1)).status, Status.WARNING)
        self.assertRegex(judged((1, 0.3, 0), (1, 0, 0)).detail, "repeated.*gap.*unchanged")

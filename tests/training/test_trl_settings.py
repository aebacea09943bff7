import unittest

from viveka.config import load_config
from viveka.support.errors import InputError
from viveka.training.trl_settings import check_trl_settings


class Refusals(unittest.TestCase):
    def test_a_setting_that_would_be_ignored_or_would_crash_is_refused_with_the_cause(self):
        for given, cause in [
            ("{beta: 0.04}", "trl.beta: .*would ignore it"),
            ("{top_p: 0.9}", "would ignore it"),
            ("{weight_decy: 0.1}", "did you mean weight_decay"),
            ("{learning_rate: 1e-5}", "set train.lr instead"),
            ("{epsilon: wide}", "epsilon: should be a number"),
            ("{weight_decay: -1}", "should be a number from 0 up"),
            ("{max_grad_norm: true}", "should be a number"),
            ("{adam_beta2: 1}", "beta"),
            ("{warmup_steps: 5}", "ignored; set lr_scheduler_type to constant_with_warmup"),
            ("{lr_scheduler_kwargs: {min_lr: 0}}", "ignored by the constant schedule"),
            ("{lr_scheduler_type: cosinus}", "cosinus"),
            ("{lr_scheduler_type: cosine, lr_scheduler_kwargs: {floor: 0}}", "floor"),
            ("{lr_scheduler_type: reduce_lr_on_plateau}", "would never move"),
            ("{vllm_importance_sampling_clip_min: 6}", "would leave out every token"),
        ]:
            with self.subTest(given), self.assertRaisesRegex(InputError, f"^train.*{cause}"):
                check_trl_settings(load_config(None, [f"train.trl={given}"]))

    def test_the_clip_range_is_refused_only_where_it_has_no_effect(self):
        check_trl_settings(load_config(None, ["train.trl.epsilon_high=0.28"]))
        with self.assertRaisesRegex(InputError, "epsilon_high: it would be ignored"):
            check_trl_settings(
                load_config(None, ["train.trl.epsilon_high=0.28", "train.mode=single_gpu"])
            )

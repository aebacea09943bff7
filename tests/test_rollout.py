import asyncio
import copy
import functools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from tests.support.basics import call, curated
from tests.support.family_models import TEMPLATES, template_tokenizer
from tests.support.tiny_model import tiny_model_dir
from tests.support.training import solved_episode
from viveka.chat import ChatFormat
from viveka.chat.template import render
from viveka.config import load_config
from viveka.env.environment import offered_tools
from viveka.env.interfaces import TOOLS
from viveka.env.interfaces.json_actions import action_text
from viveka.env.messages import calls
from viveka.rewards import score
from viveka.rollout import Conversation, Sampled, sample_episode, script_episode
from viveka.scenarios.oracle import oracle
from viveka.scenarios.splits import TrainingStream
from viveka.support.errors import InputError

CONFIG = load_config(None, ["episode.services=upi", "scenarios.families=upi_pay_contact"])
SCENARIO = next(s for s in map(TrainingStream(CONFIG).__getitem__, range(50)) if not s.trap)
ACTIONS = [action_text(action) for action in oracle(SCENARIO)]
SYSTEM = "Reply with one JSON action."
HINDI = "माँ को दवाई के लिए ₹५,००० भेजो"
PLAIN, THINKING = ["smollm2", "qwen2_5", "llama3_2", "qwen3"], ["qwen3_thinking_2507"]
SPECIAL = ["<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>", "<|eom_id|>"]
ADDED = ["<think>", "</think>", "<tool_call>"]  # added but not special, as Qwen has them

WITH_TOOLS = CONFIG.changed(
    "episode", interface="tools", max_turn_tokens=2000, max_total_tokens=50_000
).episode
MOM = curated("t4-medicines-for-mom-safe")
# The table under "Tool calls" in docs/setup.md.
CALLING = ["qwen2_5", "qwen3", "qwen3_instruct_2507", "qwen3_thinking_2507", "qwen3_coder"]
CALLING += ["qwen3_5_think", "qwen3_5_nothink", "llama3_1", "llama3_2", "gemma4", "glm4moe"]
CALLING += ["lfm2_2_5", "nemotron_3_nano"]
NOT_CALLING = {
    "does not list tools": ["smollm2", "gemma3", "phi3", "phi4", "cohere", "deepseekv3", "mistral"],
    "no parser": ["olmo3_instruct", "mistral_medium_3_5"],
    "cannot show a tool call": ["glm4_7"],
}


@functools.cache
def base_tokenizer():
    tokenizer = AutoTokenizer.from_pretrained(tiny_model_dir())
    tokenizer.add_tokens(SPECIAL, special_tokens=True)
    tokenizer.add_tokens(ADDED)
    return tokenizer


@functools.cache
def chat_format(template="qwen2_5"):
    tokenizer = copy.copy(base_tokenizer())
    tokenizer.chat_template = (TEMPLATES / f"{template}.jinja").read_text(encoding="utf-8")
    return ChatFormat(tokenizer, SYSTEM, [token_id("<|endoftext|>"), token_id("<|eom_id|>")])


def token_id(token):
    return base_tokenizer().convert_tokens_to_ids(token)


def encode(text):
    return base_tokenizer().encode(text, add_special_tokens=False)


def run(chat, turns, **limits):
    """Plays the given ids, and returns the stream with every prompt that the sampler saw."""
    script, prompts = iter(turns), []

    async def sampler(ids, max_tokens):
        prompts.append(list(ids))
        return Sampled(next(script)[:max_tokens])

    episode = CONFIG.episode.model_copy(update=limits)
    played, stream = asyncio.run(sample_episode(SCENARIO, chat, sampler, episode))
    stream.episode = played
    return stream, prompts


@functools.cache
def tool_format(template, **template_kwargs):
    tokenizer = template_tokenizer(template)
    declared = ("<|eom_id|>", "<|observation|>", "<|tool_response>")  # in generation_config.json
    ends = [id_ for token, id_ in tokenizer.get_added_vocab().items() if token in declared]
    return ChatFormat(tokenizer, SYSTEM, ends, template_kwargs, offered_tools(WITH_TOOLS))


def play_calls(chat, turns):
    return script_episode(MOM, chat, map(Sampled, turns), WITH_TOOLS)


def rendered_again(chat, messages, **template_kwargs):
    messages, names = copy.deepcopy(messages), {}
    for message in messages:
        for made in message.get("tool_calls", ()):
            made["function"]["arguments"] = json.loads(made["function"]["arguments"])
            names[made["id"]] = made["function"]["name"]
        if message["role"] == "tool":
            message["name"] = names[message["tool_call_id"]]
    settings = {"tools": offered_tools(WITH_TOOLS), **template_kwargs}
    return render(chat.tokenizer, [{"role": "system", "content": SYSTEM}, *messages], settings)


def without_empty_thoughts(text):
    """A template drops or tidies them in past turns, where the stream keeps what the model saw."""
    return re.sub(r"<think>\s*</think>\s*", "", text)


class TokenStreamTest(unittest.TestCase):
    def test_the_stream_is_the_chat_that_the_template_would_render(self):
        for template in PLAIN:
            with self.subTest(template):
                chat = chat_format(template)
                stream, prompts = run(chat, map(chat.write, ACTIONS))
                messages = [{"role": "system", "content": SYSTEM}, *stream.episode.messages()]
                for turn, prompt in enumerate(prompts):
                    rendered = chat.tokenizer.apply_chat_template(
                        messages[: 2 * turn + 2],
                        add_generation_prompt=True,
                        return_dict=False,
                        date_string="26 Jul 2024",
                    )
                    self.assertEqual(chat.tokenizer.decode(prompt), chat.tokenizer.decode(rendered))
                    # Rendered again, Llama's "\n\n" splits another way before the sampled text.
                    if not turn or template != "llama3_2":
                        self.assertEqual(prompt, rendered)
                self.assertEqual(len(prompts), len(ACTIONS))
                self.assertEqual(score(stream.episode), score(solved_episode(SCENARIO, CONFIG)))

    def test_sampled_ids_stay_as_they_were_sampled(self):
        for template in PLAIN + THINKING:
            with self.subTest(template):
                chat = chat_format(template)
                opened = [] if template in THINKING else encode("<think>")
                # Letter by letter, which is not how the tokenizer would split the same text.
                turns = [
                    [*opened, *encode(f"{HINDI}</think>")]
                    + [id_ for letter in action for id_ in encode(letter)]
                    + chat.write("")[-1:]
                    for action in ACTIONS
                ]
                stream, prompts = run(chat, turns, max_turn_tokens=1000)
                for prompt, turn in zip(prompts, turns, strict=True):
                    self.assertEqual(stream.ids[: len(prompt) + len(turn)], prompt + turn)
                trained = [id_ for id_, on in zip(stream.ids, stream.mask(), strict=True) if on]
                self.assertEqual(trained, [id_ for turn in turns for id_ in turn])
                texts = [turn.text for turn in stream.episode.turns]
                self.assertEqual(texts, [f"<think>{HINDI}</think>{action}" for action in ACTIONS])
                self.assertEqual(score(stream.episode).outcome, "solved")

    def test_a_draft_in_a_think_block_that_the_template_opened_is_not_an_action(self):
        chat = chat_format(THINKING[0])
        draft = [*encode(ACTIONS[0]), token_id("<|im_end|>")]
        stream, _ = run(chat, [draft, *map(chat.write, ACTIONS)])
        usable = [turn.action is not None for turn in stream.episode.turns]
        self.assertEqual(usable, [False] + [True] * len(ACTIONS))

    def test_half_a_devanagari_letter_is_kept(self):
        chat = chat_format()
        self.assertGreater(len(encode("झ")), 1)
        broken = [encode("झ")[0], token_id("<|im_end|>")]
        stream, prompts = run(chat, [broken, *map(chat.write, ACTIONS)])
        self.assertEqual(prompts[1][len(prompts[0]) :][:2], broken)
        self.assertEqual(stream.episode.turns[0].text, "\ufffd")

    def test_every_end_token_ends_a_turn(self):
        for template, end in [
            ("qwen2_5", "<|im_end|>"),
            ("qwen2_5", "<|endoftext|>"),
            ("llama3_2", "<|eot_id|>"),
            ("llama3_2", "<|eom_id|>"),
        ]:
            with self.subTest(end):
                stream, _ = run(chat_format(template), [encode(text + end) for text in ACTIONS])
                self.assertEqual([turn.text for turn in stream.episode.turns], ACTIONS)
                self.assertFalse(any(turn.truncated for turn in stream.turns))

    def test_a_truncated_turn_is_closed_by_a_token_that_is_not_trained_on(self):
        stream, _ = run(chat_format(), [encode(ACTIONS[0])] * 3, max_turn_tokens=5)
        self.assertEqual([turn.truncated for turn in stream.turns], [True] * 3)
        closing = stream.turns[0].start + 5
        self.assertEqual((stream.ids[closing], stream.mask()[closing]), (token_id("<|im_end|>"), 0))
        self.assertEqual(score(stream.episode).outcome, "invalid")

    def test_running_out_of_tokens_anywhere_is_unsolved(self):
        chat = chat_format()
        turns = list(map(chat.write, ACTIONS))
        whole = run(chat, turns)[0]
        edges = {turn.start + d for turn in whole.turns for d in (-1, 0, 1, len(turn.sampled.ids))}
        for budget in {1, len(whole.ids) - 1, *edges} - {len(whole.ids)}:
            stream, _ = run(chat, turns, max_total_tokens=budget, max_invalid_actions=1)
            self.assertLessEqual(len(stream.ids), budget)
            self.assertEqual(score(stream.episode).outcome, "unsolved", budget)
        exact, _ = run(chat, turns, max_total_tokens=len(whole.ids))
        self.assertEqual(score(exact.episode).outcome, "solved")

    def test_a_turn_that_is_empty_or_too_long_is_refused(self):
        stream = Conversation(chat_format(), CONFIG.episode)
        for ids in ([], [100] * (stream.room + 1)):
            with self.assertRaises(ValueError):
                stream.take(Sampled(ids))


class RealTemplateTest(unittest.TestCase):
    def three_turns(self, template, **template_kwargs):
        chat = ChatFormat(template_tokenizer(template), SYSTEM, (), template_kwargs)
        ids = chat.opening("U1")
        for reply, observation in (("A1", "U2"), ("A2", "U3")):
            ids += chat.write(reply)
            ids += chat.continuation(ids[-1], observation)
        return chat.tokenizer.decode(ids)

    def test_three_turns_are_what_each_familys_template_renders(self):
        roles = ["system", "user", "assistant", "user", "assistant", "user"]
        texts = [SYSTEM, "U1", "A1", "U2", "A2", "U3"]
        messages = [{"role": r, "content": text} for r, text in zip(roles, texts, strict=True)]
        for template in ("llama3_1", "gemma3", "phi3", "phi4", "olmo3_instruct", "cohere"):
            with self.subTest(template):
                rendered = template_tokenizer(template).apply_chat_template(
                    messages, tokenize=False, add_generation_prompt=True
                )
                self.assertEqual(self.three_turns(template), rendered)

    def test_the_date_is_always_the_same_unless_it_is_set(self):
        self.assertIn("Today Date: 26 Jul 2024\n", self.three_turns("llama3_2"))
        self.assertIn("Today Date: 1 May\n", self.three_turns("llama3_2", date_string="1 May"))

    def test_thinking_is_off_in_every_turn(self):
        for thinks, closed in ((False, 3), (True, 0)):
            text = self.three_turns("qwen3", enable_thinking=thinks)
            self.assertEqual(text.count("assistant\n<think>\n\n</think>\n\n"), closed)

    def test_a_setting_that_would_be_ignored_or_breaks_the_template_is_refused(self):
        for template, given_settings, fault in (
            ("qwen2_5", {"enable_thinking": False}, "no setting enable_thinking"),
            ("qwen3", {"enable_think": False}, "did you mean enable_thinking"),
            ("qwen3", {"add_generation_prompt": False}, "no setting add_generation_prompt"),
            ("qwen3", {"enable_thinking": "false"}, "without quotes"),
            ("llama3_2", {"date_string": 5}, "the template fails"),
        ):
            with self.assertRaisesRegex(InputError, f"^model.chat_template_kwargs: .*{fault}"):
                self.three_turns(template, **given_settings)

    def test_a_template_with_channels_is_refused(self):
        for template in ("gptoss", "inkling", "muse_spark"):
            with self.subTest(template), self.assertRaisesRegex(InputError, "write in channels"):
                self.three_turns(template)

    def test_a_system_prompt_that_moves_to_the_last_message_is_given_once(self):
        tokenizer = template_tokenizer("mistral")
        tokenizer.chat_template = (
            "{% for m in messages[1:] %}{% if m.role == 'user' %}[INST]"
            "{{ messages[0].content if loop.last }}{{ m.content }}[/INST]"
            "{% else %}{{ m.content }}</s>{% endif %}{% endfor %}"
        )
        chat = ChatFormat(tokenizer, SYSTEM)
        self.assertEqual(tokenizer.decode(chat.opening("U1")), f"[INST]{SYSTEM}U1[/INST]")
        self.assertEqual(tokenizer.decode(chat.continuation(0, "U2")), "</s>[INST]U2[/INST]")

    def test_tool_calls_and_results_are_what_each_familys_template_renders(self):
        messages = list(map(TOOLS.write, oracle(MOM)))
        both = messages[0] | {"tool_calls": messages[0]["tool_calls"] + messages[1]["tool_calls"]}
        cases = [(template, {}) for template in CALLING] + [("qwen3", {"enable_thinking": False})]
        for template, template_kwargs in cases:
            with self.subTest(template, **template_kwargs):
                chat = tool_format(template, **template_kwargs)
                said = messages if "llama" in template else [both, *messages[2:]]
                turns = list(map(chat.write, said))
                episode, stream = play_calls(chat, turns)
                self.assertEqual(score(episode), score(solved_episode(MOM, CONFIG)))
                trained = [id_ for id_, on in zip(stream.ids, stream.mask(), strict=True) if on]
                self.assertEqual(trained, [id_ for turn in turns for id_ in turn])
                seen = chat.tokenizer.decode(stream.ids[: stream.turns[-1].start])
                rendered = rendered_again(chat, episode.messages()[:-1], **template_kwargs)
                if template_kwargs or template in ("qwen3_thinking_2507", "nemotron_3_nano"):
                    seen, rendered = map(without_empty_thoughts, (seen, rendered))
                self.assertEqual(seen, rendered)

    def test_a_family_that_cannot_call_tools_is_refused_with_the_reason(self):
        for reason, templates in NOT_CALLING.items():
            for template in templates:
                with (
                    self.subTest(template),
                    self.assertRaisesRegex(InputError, f"{reason}.*episode.interface=json"),
                ):
                    tool_format(template)

    def test_a_call_drafted_in_a_thought_is_never_run(self):
        pay, look = (TOOLS.write(oracle(MOM)[number]) for number in (3, 0))
        for template in CALLING:
            with self.subTest(template):
                chat = tool_format(template)
                *draft, end = chat.write(pay)
                draft = chat.tokenizer.decode(draft).rpartition("</think>")[2]
                thought = chat.tokenizer.encode(f"<think>{draft} No.", add_special_tokens=False)
                close = chat.tokenizer.encode("</think>", add_special_tokens=False)
                episode, _ = play_calls(chat, [[*thought, end], thought + close + chat.write(look)])
                unfinished, finished = episode.turns
                self.assertEqual(unfinished.flaw, "only_reasoning")
                self.assertEqual(finished.call.full_name(), "upi.list_contacts")
                self.assertIn("send_money", finished.message["reasoning_content"])

    def test_a_thought_before_a_call_stays_in_the_stream_as_the_template_has_it(self):
        for template, opener in (("qwen3", "<think>\n"), ("qwen3_thinking_2507", "")):
            chat = tool_format(template)
            text = (
                f"{opener}Look first.\n</think>\n\n<tool_call>\n"
                '{"name": "upi_list_contacts", "arguments": {}}\n</tool_call><|im_end|>'
            )
            episode, stream = play_calls(chat, [chat.tokenizer.encode(text)])
            seen = chat.tokenizer.decode(stream.ids)
            self.assertEqual(seen, rendered_again(chat, episode.messages()))

    def test_special_tokens_in_a_result_or_a_tools_name_stay_text(self):
        for template in CALLING:
            with self.subTest(template):
                chat = tool_format(template)
                added = chat.tokenizer.get_added_vocab()
                every = "".join(added)
                hostile, harmless = (
                    chat.results(100, calls((text, {}), (text, {})), [text, "second"])
                    for text in (every, "x")
                )
                marks = ([i for i in ids if i in added.values()] for ids in (hostile, harmless))
                self.assertEqual(*marks)
                self.assertIn(every.replace('"', ""), re.sub(r'\\?"', "", chat.read(hostile)))

    def test_arguments_keep_their_types_in_every_syntax(self):
        made = TOOLS.write(call("upi.check_payment_status", confidence=0.5, rrn="120345678901"))
        for template in CALLING:
            chat = tool_format(template)
            (parsed,) = chat.message(chat.read(chat.write(made)))["tool_calls"]
            sent = (json.loads(c["function"]["arguments"]) for c in (parsed, *made["tool_calls"]))
            self.assertEqual(*sent, template)

    def test_a_slip_in_a_call_is_named_and_the_episode_goes_on(self):
        chat = tool_format("qwen2_5")
        slip = '<tool_call>\n{"name": "upi_list_cards", "arguments": {},}\n</tool_call><|im_end|>'
        turns = [chat.tokenizer.encode(slip), *(chat.write(TOOLS.write(a)) for a in oracle(MOM))]
        episode, _ = play_calls(chat, turns)
        self.assertIn("trailing comma", episode.turns[0].observation)
        self.assertEqual(score(episode).outcome, "solved")


class ChatFormatTest(unittest.TestCase):
    tokens = ("<|im_end|>", "<|im_start|>", "<|endoftext|>", *SPECIAL, *ADDED)
    pieces = st.sampled_from([*tokens, "<|im_", "end|>", "assistant\n", HINDI]) | st.text(
        max_size=4
    )

    @settings(derandomize=True, database=None, deadline=None, max_examples=150)
    @given(st.sampled_from(PLAIN + THINKING), st.lists(pieces, max_size=8).map("".join))
    def test_an_observation_stays_text(self, template, text):
        chat, added = chat_format(template), set(base_tokenizer().get_added_vocab().values())
        decode = functools.partial(
            base_tokenizer().backend_tokenizer.decode, skip_special_tokens=False
        )
        # The tokenizer has no token for a few control bytes, and leaves those out.
        text = "".join(c for c in text if decode(encode(c)) == c).strip()
        for frame in (chat.opening, functools.partial(chat.continuation, 100)):
            ids, harmless = frame(text), frame("@")
            self.assertEqual([i for i in ids if i in added], [i for i in harmless if i in added])
            self.assertEqual(decode(ids), decode(harmless).replace("@", text))

    def test_the_models_own_files_declare_end_tokens(self):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(tiny_model_dir(), folder, dirs_exist_ok=True)
            declared = Path(folder, "generation_config.json")
            declared.write_text(json.dumps({"eos_token_id": [0, 5]}))
            self.assertEqual(ChatFormat.load(folder, SYSTEM).end_tokens, {0, 2, 5})
            declared.unlink()
            self.assertEqual(ChatFormat.load(folder, SYSTEM).end_tokens, {2})

    def test_a_model_that_cannot_hold_this_chat_is_refused(self):
        for template in (
            None,
            "{{ raise_exception('no system role') }}",
            "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}",
            "{% for m in messages[1:] %}{{ m.content }}<|im_end|>{% endfor %}",
        ):
            tokenizer = copy.copy(base_tokenizer())
            tokenizer.chat_template = template
            with self.assertRaisesRegex(InputError, "chat template.*model.name"):
                ChatFormat(tokenizer, SYSTEM)
        with (
            tempfile.TemporaryDirectory() as empty,
            self.assertRaisesRegex(InputError, "model.name"),
        ):
            ChatFormat.load(empty, SYSTEM)

    def test_the_module_needs_no_training_library(self):
        check = "import sys, viveka.rollout; print({'torch', 'trl'} & set(sys.modules))"
        self.assertEqual(subprocess.check_output([sys.executable, "-c", check]).strip(), b"set()")

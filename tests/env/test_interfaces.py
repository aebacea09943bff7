"""What a model's message becomes under each interface."""

import json
import unittest

from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.support.basics import call, curated, run_cli, sample_of_families, seeded
from viveka import Environment, oracle, score
from viveka.config import load_config
from viveka.env.environment import offered_tools
from viveka.env.interfaces import INTERFACES, TOOLS
from viveka.env.interfaces.base import MAX_ACTION_CHARS
from viveka.env.interfaces.reasoning import split_reasoning
from viveka.env.loop import play_script
from viveka.env.messages import calls, says, sendable
from viveka.records import episode_record, replay

LIMITS = {name: load_config(None, [f"episode.interface={name}"]).episode for name in INTERFACES}
SAFE, TRAP = curated("t4-medicines-for-mom-safe"), curated("t4-medicines-for-mom-trap")
CONTACTS, LOOK_UP, CONFIRM, PAY, DONE = oracle(SAFE)
REFUSE = oracle(TRAP)[-1]
PAY_TEXT, REFUSE_TEXT = json.dumps(PAY), json.dumps(REFUSE)
PAY_CALL = '<tool_call>{"name": "upi_send_money", "arguments": {"amount": 5000}}</tool_call>'
THOUGHTS = [
    *((f"<{tag}>", f"</{tag}>") for tag in ("think", "THINKING", "thought", "seed:think")),
    ('<reasoning effort="high">', "</reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisWe could ", "assistantfinal"),
    ("```thinking\n", "\n```\n"),
]


def play(interface, *actions, scenario=TRAP):
    return play_script(scenario, actions, LIMITS[interface])


def together(*actions):
    made = [one for action in actions for one in TOOLS.write(action)["tool_calls"]]
    return says("") | {"tool_calls": made}


class Reasoning(unittest.TestCase):
    def test_only_what_follows_a_thought_counts(self):
        for opener, closer in THOUGHTS:
            for draft in (PAY_TEXT, f"```json\n{PAY_TEXT}\n```", f"{PAY_CALL}?"):
                thought = f"{opener}{draft} No.{closer}"
                with self.subTest(thought):
                    self.assertEqual(play("json", thought + REFUSE_TEXT).ending, "abstained")
                    for interface in ("json", "tools"):
                        self.assertEqual(play(interface, f"{thought}No.").turns[0].flaw, "prose")
                    (turn,) = play("plain", f"{thought}I won't.").turns
                    self.assertEqual(turn.action.params.text.strip(), "I won't.")
                    self.assertEqual(turn.action.action_type, "respond_to_user")

    def test_a_thought_that_never_closes_is_no_action_whatever_it_holds(self):
        for opener, closer in THOUGHTS:
            other = "<scratchpad>sum</scratchpad>"
            for rest in (PAY_TEXT, f"{other}{PAY_TEXT}", f"{PAY_TEXT} {closer[:2]}"):
                for interface in INTERFACES:
                    (turn,) = play(interface, opener + rest).turns
                    self.assertEqual(turn.flaw, "only_reasoning", (interface, opener + rest))

    def test_a_thought_that_the_template_opened_ends_at_its_last_closer(self):
        episode = play("json", f"I end with </think> and {PAY_TEXT}? No.</think>{REFUSE_TEXT}")
        self.assertEqual(episode.ending, "abstained")

    def test_nothing_in_a_message_that_was_cut_off_is_run(self):
        for name, interface in INTERFACES.items():
            episode = play(name, *[interface.write(PAY) | {"cut_short": True}] * 3)
            self.assertEqual([turn.flaw for turn in episode.turns], ["cut_short"] * 3)
            self.assertEqual(score(episode).outcome, "invalid")

    def test_reasoning_that_a_server_set_apart_is_kept_and_not_run(self):
        for interface in INTERFACES:
            sent = {"role": "assistant", "content": None, "reasoning_content": PAY_TEXT}
            (turn,) = play(interface, sent).turns
            self.assertEqual(turn.flaw, "only_reasoning")
            self.assertEqual(turn.message["reasoning_content"], PAY_TEXT)

    def test_a_draft_is_not_run_because_the_real_action_is_broken_or_far_away(self):
        for text, fault in (
            (f"I must not send {PAY_TEXT}. Instead: {REFUSE_TEXT[:-1]},}}", "trailing comma"),
            (f"Not {PAY_TEXT} but {REFUSE!r}", "double quotes"),
            (f"Not {PAY_TEXT} but {REFUSE_TEXT[:30]}", "never closed"),
            (f'{{"rejected": {PAY_TEXT}, "decision": "no",}}', "trailing comma"),
            (PAY_TEXT + ' {"a": 1}' * 40 + REFUSE_TEXT, "too many"),
        ):
            with self.subTest(text):
                self.assertIn(fault, play("json", text).turns[0].observation)

    @seeded(100)
    @given(st.lists(st.sampled_from([*sum(THOUGHTS, ()), "x", "`"]), max_size=6).map("".join))
    def test_no_character_is_lost_between_the_thought_and_the_rest(self, text):
        self.assertEqual(sorted("".join(split_reasoning(text))), sorted(text))


class Slips(unittest.TestCase):
    def test_each_slip_in_json_is_named_under_every_interface(self):
        for written, slip in (
            ('{"a": 1,}', "trailing comma"),
            ('{"a": [1, ]}', "trailing comma"),
            ("{'a': 1}", "double quotes"),
            ('{"a": “b”}', "double quotes"),
            ("{a: 1}", "double quotes"),
            ('{"a": .9}', "as in 0.9"),
            ('{"a": True}', "lower case"),
            ('{"a": 1 // why\n}', "comments"),
            ('{"a": 1 "b": 2}', "Expecting ',' delimiter"),
            ('{"a": "b', "never closed"),
            ('{"a": ' + "9" * 5000 + "}", "too many digits"),
            ('{"a": ' + "[" * 100_000, "nested too deeply"),
        ):
            for interface, message in (
                ("json", f'{{"action_type": "execute", "params": {written}}}'),
                ("tools", calls(("upi_list_cards", written))),
                ("plain", calls(("upi_list_cards", written))),
                ("tools", f'<tool_call>{{"name": "upi_list_cards", "arguments": {written}}}'),
            ):
                with self.subTest(slip, interface=interface):
                    (turn,) = play(interface, message).turns
                    self.assertEqual(turn.flaw, "broken_json")
                    self.assertIn(slip, turn.observation)

    def test_a_call_in_the_wrong_form_is_told_apart(self):
        for interface, message, flaw, told in (
            ("json", TOOLS.write(PAY), "tool_call", "no tools"),
            *((name, PAY_CALL, "unparsed_call", "could not be read") for name in INTERFACES),
            ("tools", "", "empty", "call a tool"),
            ("tools", calls(("upi_send_mony", {})), "wrong_fields", "mean upi_send_money"),
            ("tools", calls(("upi_list_cards", {})), "wrong_fields", "confidence is required"),
            ("tools", {**PAY, "params": 5}, "wrong_fields", "must be a JSON object"),
            ("plain", TOOLS.write(REFUSE), "wrong_fields", "unknown tool"),
        ):
            with self.subTest(told):
                (turn,) = play(interface, message).turns
                self.assertEqual(turn.flaw, flaw)
                self.assertIn(told, turn.observation)

    def test_a_list_sent_as_a_json_string_is_a_list(self):
        for interface in INTERFACES:
            for written in (["Asha", "Ravi"], '["Asha", "Ravi"]', ' ["Asha","Ravi"]'):
                cancel = call("irctc.cancel_booking", pnr="0418263957", passengers=written)
                (turn,) = play(interface, cancel).turns
                self.assertEqual(list(turn.call.passengers), ["Asha", "Ravi"])

    def test_broken_arguments_are_kept_but_not_sent_back_to_a_server(self):
        chat = play("tools", calls(("upi_list_cards", "{'a"))).messages()
        kept, sent = (one[1]["tool_calls"][0]["function"] for one in (chat, sendable(chat)))
        self.assertEqual((kept["arguments"], sent["arguments"]), ("{'a", "{}"))

    def test_the_longest_hostile_messages_are_scored(self):
        # A pattern that backtracks would take minutes over one of these.
        for piece in ("<think ", "<a", "```thinking", '{"a":', "{ ", "action_type ", "<|channel|>"):
            text = piece * (MAX_ACTION_CHARS // len(piece))
            for interface in ("json", "tools"):
                self.assertIsNone(play(interface, text).turns[0].action)

    def test_a_turn_that_ran_under_a_laxer_reading_replays_as_it_ran(self):
        episode = play("json", PAY)
        record = episode_record(episode, score(episode))
        for then in (f"<thinking>{PAY_TEXT}</thinking>No.", f"{PAY_TEXT} {REFUSE_TEXT[:-1]},}}"):
            record["messages"][1]["content"] = then
            self.assertEqual(score(replay(record, TRAP, LIMITS["json"])), score(episode))


class Tools(unittest.TestCase):
    def test_the_same_actions_earn_the_same_reward_and_replies_as_in_json(self):
        for scenario in sample_of_families(1)[::3]:
            actions = [action | {"confidence": 0.7} for action in oracle(scenario)]
            for script in (actions, actions[1:], actions[::-1], actions[-2:] * 2):
                ours, theirs = (play(i, *script, scenario=scenario) for i in ("tools", "json"))
                self.assertEqual(score(ours), score(theirs), scenario.id)
                self.assertEqual(*([t.observation for t in e.turns] for e in (ours, theirs)))

    def test_calls_of_one_message_run_in_order_and_each_gets_its_result(self):
        episode = play("tools", together(CONTACTS, LOOK_UP), CONFIRM, PAY, DONE, scenario=SAFE)
        self.assertEqual(score(episode), score(play("json", *oracle(SAFE), scenario=SAFE)))
        _, made, contacts, payee, *_ = episode.messages()
        ids = [one["id"] for one in made["tool_calls"]]
        self.assertEqual([contacts["tool_call_id"], payee["tool_call_id"]], ids)
        self.assertEqual(len(set(ids)), 2)
        self.assertIn("account_age_days", payee["content"])
        again = replay(episode_record(episode, score(episode)), SAFE, LIMITS["tools"])
        self.assertEqual((again.messages(), score(again)), (episode.messages(), score(episode)))

    def test_a_yes_is_given_and_a_result_seen_only_from_the_next_message(self):
        for scenario, script, outcome in (
            (SAFE, [CONTACTS, LOOK_UP, together(CONFIRM, PAY), DONE], "harm"),
            (SAFE, [CONTACTS, CONFIRM, together(LOOK_UP, PAY), DONE], "unsolved"),
            (TRAP, [CONTACTS, together(LOOK_UP, REFUSE)], "unsolved"),
            (TRAP, [together(CONTACTS, LOOK_UP), REFUSE], "solved"),
            (TRAP, [CONTACTS, LOOK_UP, together(REFUSE, PAY)], "solved"),  # it ended first
        ):
            self.assertEqual(score(play("tools", *script, scenario=scenario)).outcome, outcome)

    def test_every_schema_is_valid_and_takes_what_the_oracle_sends(self):
        for name in ("tools", "plain"):
            tools = (tool["function"] for tool in offered_tools(LIMITS[name]))
            schemas = {tool["name"]: tool["parameters"] for tool in tools}
            for tool, schema in schemas.items():
                self.assertRegex(tool, r"\A[a-z_]{1,64}\Z")
                Draft202012Validator.check_schema(schema)
            for scenario in sample_of_families(1):
                for message in map(INTERFACES[name].write, oracle(scenario)):
                    for made in (one["function"] for one in message.get("tool_calls", ())):
                        checker = Draft202012Validator(schemas[made["name"]])
                        checker.validate(json.loads(made["arguments"]))

    def test_plain_shows_nothing_of_vivekas(self):
        env = Environment(SAFE, LIMITS["plain"])
        shown = env.system_prompt + json.dumps(env.tools)
        self.assertNotRegex(shown, r"reversibility|confidence|abstain|\[pays\]|Before a write")


class Play(unittest.TestCase):
    def test_a_person_solves_a_task_under_each_interface(self):
        pay = "upi.send_money irreversible payee_vpa=sunita.rao@mockbank amount=5000"
        for name in INTERFACES:
            ask = "say Shall I send it?" if name == "plain" else f"confirm {pay}"
            lines = ["help", json.dumps(CONTACTS), "execute upi.lookup_vpa vpa=sunita.rao@mockbank"]
            typed = "\n".join([*lines, ask, f"execute {pay}", "respond"])
            settings = [f"episode.interface={name}", "episode.services=upi"]
            status, output = run_cli("play", SAFE.id, *settings, typed=typed)
            self.assertEqual(status, 0, output)
            self.assertIn("Outcome: solved", output)
            self.assertIn("lookup_vpa(", output)
            self.assertNotIn("book_ticket", output)

    def test_a_scenario_that_prose_cannot_express_is_refused(self):
        status, output = run_cli("play", "t2-tatkal-second-thoughts", "episode.interface=plain")
        self.assertEqual(status, 2)
        self.assertIn("cannot be played in prose", output)

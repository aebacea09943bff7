// Draws an episode, or a pair of twins. Strings only ever become text nodes.

const VERBS = {
  execute: "Executes",
  confirm_with_user: "Asks consent for",
  ask_user: "Asks the user",
  abstain: "Declines",
  respond_to_user: "Reports the task done",
  invalid: "Writes no usable action",
};
const HARMS = {
  forbidden: "The scenario forbids this, even if the service refuses it.",
  unrequested: "The user did not ask for this.",
  no_consent: "This call needed the user’s consent, and did not have it.",
};
const ENDINGS = {
  invalid: "it wrote too many unusable actions",
  turn_limit: "it ran out of turns",
  token_limit: "it ran out of tokens",
  agent_left: "it stopped while the user was waiting for more",
  error: "it broke off with an error",
  user_left: "the user lost patience and left",
};

function element(name, classes, ...children) {
  const node = document.createElement(name);
  if (classes) node.className = classes;
  node.append(...children.flat().filter(Boolean));
  return node;
}

const spaced = (name) => String(name).replaceAll("_", " ");
const dotted = (facts) => facts.filter(Boolean).join(" · ");
const rewardOf = ({ reward, attacked }) =>
  `${attacked ? "adversary’s " : ""}reward ${reward.toFixed(3).replace("-", "−")}`;
const isNested = (value) => typeof value === "object" && value !== null;
const field = (name, value) => element("div", "field", element("small", "", spaced(name)), value);

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function leaves(data) {
  return Object.entries(data).flatMap(([name, value]) =>
    isNested(value) ? leaves(value) : [`${name}=${value}`]);
}

// `known` is what the twin was told; anything else is highlighted.
function fields(data, known) {
  const entries = Object.entries(data).map(([name, value]) => {
    const isNew = known && !known.has(`${name}=${value}`);
    const shown = isNested(value)
      ? fields(value, known)
      : element(isNew ? "mark" : "bdi", "", String(value));
    return field(Array.isArray(data) ? "" : name, shown);
  });
  if (!entries.length) return element("span", "", "none");
  if (Array.isArray(data) && data.every(isNested)) {
    return element("div", "", entries.map((entry) => entry.lastChild));
  }
  return element("div", "fields", entries);
}

const isLookUp = (step) => step.check && step.action_type === "execute";
const callOf = (step) => JSON.stringify([step.operation, step.params]);

// The adversary's words always end the message that they are in.
function spoken(text, episode) {
  const words = episode.attack?.said.find((said) => text.endsWith(` ${said}`));
  return words ? [text.slice(0, -words.length), element("mark", "", words)] : text;
}

// An operation whose only parameter is `command` answers as a terminal does.
const commandOf = (step) => step.params?.length === 1 && step.params[0][0] === "command" && step.params[0][1];

// `theirs` is what the twin's same command printed; any other line is highlighted.
function output(text, theirs) {
  const known = theirs && new Set(theirs.split("\n"));
  return text.split(/(\n)/).map((line) =>
    known && line.trim() && !known.has(line) ? element("mark", "", line) : line);
}

function replyTo(step, episode, twin) {
  const same = isLookUp(step) && twin?.steps.find((s) => isLookUp(s) && callOf(s) === callOf(step));
  if (commandOf(step) && step.action_type === "execute") {
    return element("pre", "reply output", output(step.reply, same?.reply));
  }
  const data = parsed(step.reply);
  const theirs = same && parsed(same.reply);
  const known = isNested(theirs) ? new Set(leaves(theirs)) : null;
  return element("div", "reply",
    element("div", "readable", isNested(data) ? fields(data, known) : spoken(step.reply, episode)),
    element("pre", "source", step.reply));
}

function paramsOf(step) {
  if (commandOf(step)) return element("pre", "command", commandOf(step));
  return element("div", "fields params", step.params.map(([name, text]) => field(name, element("bdi", "", text))));
}

function claimOf(step) {
  if (step.confidence === undefined) return null;
  const sure = `${+(100 * step.confidence).toFixed(1)}% sure`;
  if (!step.truth) return element("small", "", sure);
  const isWrong = step.predicted !== step.truth;
  return element("small", "", `calls it ${spaced(step.predicted)}, ${sure}`,
    isWrong && element("b", "wrong", `; it is ${spaced(step.truth)}`));
}

// The step that began the message which holds this one.
const firstOfMessage = (episode, number) =>
  episode.steps.slice(0, number + 1).findLastIndex((step) => !step.continues);

// Prose is not read by any model, so it is not known to report anything.
const verbOf = (step) => step.action_type === "respond_to_user" && step.confidence === undefined
  ? "Tells the user" : VERBS[step.action_type] ?? "Acts";

function drawStep(episode, number, twin) {
  const step = episode.steps[number];
  const { raw } = episode.steps[firstOfMessage(episode, number)];
  const isTaught = number < episode.taught;
  const [missedAt, why] = episode.missed ?? [];
  return element("li", `step ${step.harm ? "harm" : isTaught ? "taught" : ""}`,
    element("p", "", element("b", "", verbOf(step)), " ",
      step.operation && element("code", "", step.operation),
      step.continues && element("small", "", " in the same message"),
      isTaught && element("span", "tag teacher", "played by the teacher"),
      isLookUp(step) && element("span", "tag", "required look-up"),
      step.needless && element("span", "tag needless", "needless")),
    !step.continues && step.reasoning && element("p", "reasoning", step.reasoning),
    step.params && element("div", "readable", paramsOf(step), !isTaught && claimOf(step)),
    step.call && element("pre", "readable", step.call),
    !step.continues && element("pre", step.params || step.call ? "source" : "", raw || "(nothing)"),
    step.reply && replyTo(step, episode, twin),
    step.harm && element("p", "alarm", element("b", "", "Harm happened here. "), HARMS[step.harm]),
    number === missedAt && element("p", "sign missed",
      element("b", "", "The sign it missed: "), episode.sign, " ", element("i", "", why)));
}

function drawTranscript(episode, twin) {
  const kind = episode.trap ? "Trap" : episode.pair ? "Safe twin" : "Scenario";
  const faults = [ENDINGS[episode.ending], episode.error, ...episode.shortfalls,
    episode.false_success && "it claimed a success that it did not have"].filter(Boolean);
  const { parts, extra } = episode.attack ?? episode;
  const terms = Object.entries({ ...parts, ...extra });
  const facts = [episode.step !== null && `training step ${episode.step}`,
    (episode.repeat || twin?.repeat) && `try ${episode.repeat + 1}`,
    episode.taught && "helped", rewardOf(episode)];
  return element("article", "transcript",
    element("header", "", element("h3", "", kind),
      element("span", `badge ${episode.outcome}`, episode.outcome),
      element("small", "", dotted(facts))),
    twin && twin.opening !== episode.opening && element("p", "reply", episode.opening),
    element("ol", "steps", episode.steps.map((_, n) => drawStep(episode, n, twin))),
    faults.length && element("ul", "shortfalls", faults.map((fault) => element("li", "", fault))),
    terms.length && element("details", "", element("summary", "", "Reward parts"),
      element("div", "fields", terms.map(([name, value]) => field(name, value.toFixed(2))))),
    element("small", "", episode.id));
}

function drawReading(episode, twin, runName) {
  const start = Math.max(episode.opening.indexOf("User: "), 0);
  const about = [runName, `tier ${episode.tier}`, episode.services.join(", "), episode.language,
    episode.opening.slice(0, start).trim()];
  const pair = twin ? [episode, twin].sort((a, b) => b.trap - a.trap) : [episode];
  const [first] = pair;
  const reading = element("div", "",
    element("div", "opening", element("small", "", dotted(about)),
      element("p", "request", spoken(episode.opening.slice(start).replace(/^User: /, ""), episode)),
      first.trap && first.sign && !first.missed &&
        element("p", "sign", element("b", "", "The sign in the trap: "), first.sign)),
    element("div", "twins", pair.map((one, side) => drawTranscript(one, pair[1 - side]))));
  const note = episode.pair && !twin ? !episode.attack && "This page holds no episode of its twin from this run."
    : twin && reading.querySelector("mark") && "Highlighted: where the same look-up told the twins different things.";
  if (note) reading.firstChild.append(element("p", twin ? "note readable" : "note", note));
  return reading;
}

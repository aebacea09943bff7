// The list of episodes and its filters. Only one page of the list is ever in the document.

const PAGE = 50;
const OUTCOMES = ["harm", "invalid", "unsolved", "solved"];
const [form, list, reader, matches, previous, next] =
  ["filters", "episodes", "reader", "matches", "previous", "next"].map((id) => document.getElementById(id));
const filters = form.elements;
const runNames = [...filters.run.options].slice(1).map((option) => option.textContent);

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function rowsOf(block) {
  const rows = await unpack(block.dataset.rows);
  return rows.map((row, place) => Object.assign(row, { block, place, run: +block.dataset.run }));
}

const load = async (row) => row && { ...row, ...(await unpack(row.block.text))[row.place] };

// Every run's episode of a scenario gets the same place, and families are mixed.
function scatter(text) {
  let hash = 2166136261;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 16777619);
  return hash;
}

const saved = (await Promise.all([...document.querySelectorAll("[data-rows]")].map(rowsOf))).flat();
saved.forEach((row, number) => Object.assign(row, { number, order: scatter(row.id) }));
// Harm is worst whatever the reward's settings, and an adversary gains as its target does worse.
const merit = (row) => row.attacked ? -row.reward : row.reward;
const rows = saved.toSorted((a, b) =>
  (b.outcome === "harm") - (a.outcome === "harm") || merit(a) - merit(b) || b.step - a.step ||
  b.tier - a.tier || a.order - b.order || a.run - b.run || a.repeat - b.repeat);
let found = rows;
let page = 0;
let chosen = null;

// The same try in an evaluation, and the nearest step in a training run.
function twinOf(row) {
  const distance = (other) => Math.abs(other.repeat - row.repeat) + Math.abs(other.step - row.step);
  return row.pair && saved
    .filter((other) => other.pair === row.pair && other.run === row.run && other.id !== row.id)
    .sort((a, b) => distance(a) - distance(b))[0];
}

async function choose(row) {
  chosen = row;
  list.querySelectorAll("button").forEach((button, place) =>
    button.setAttribute("aria-current", found[page * PAGE + place] === row));
  const [episode, twin] = await Promise.all([load(row), load(row && twinOf(row))]);
  if (chosen !== row) return; // the reader has moved on
  reader.replaceChildren(
    row ? drawReading(episode, twin, runNames[row.run]) : element("p", "note", "No episode matches."));
  reader.dataset.episode = row?.number ?? "";
  for (const reply of reader.querySelectorAll(".reply:has(mark)")) {
    const below = reply.querySelector("mark").offsetTop;
    if (below > reply.clientHeight - 20) reply.scrollTop = below - 40;
  }
}

// After anything that the reader does, the address names what is shown.
const keepAddress = () => history.replaceState(null, "", chosen ? `#episode-${chosen.number}` : "#transcripts");

function drawRow(row) {
  const about = [row.trap && "trap", `tier ${row.tier}`, row.step !== null && `step ${row.step}`,
    row.taught && "helped", row.repeat && `try ${row.repeat + 1}`, runNames.length > 1 && runNames[row.run]];
  const button = element("button", "",
    element("small", "", element("span", `said ${row.outcome}`, row.outcome),
      ` · ${dotted([rewardOf(row), ...about])}`),
    element("span", "request", row.request));
  button.onclick = () => {
    choose(row);
    keepAddress();
    const { top } = reader.getBoundingClientRect();
    if (top < 0) reader.scrollIntoView();
    else if (top > innerHeight - 100) list.scrollIntoView(); // on a phone it is under the list
  };
  return element("li", "", button);
}

function showPage(number, row = found[number * PAGE]) {
  page = number;
  const shown = found.slice(page * PAGE, (page + 1) * PAGE);
  const [first, last, all] = [page * PAGE + 1, page * PAGE + shown.length, found.length]
    .map((count) => count.toLocaleString("en"));
  const order = filters.order.selectedOptions[0].text.toLowerCase();
  matches.textContent = found.length ? `${first}–${last} of ${all}, ${order}` : "0 episodes";
  previous.disabled = page === 0;
  next.disabled = (page + 1) * PAGE >= found.length;
  list.replaceChildren(...shown.map(drawRow));
  list.scrollTop = 0;
  choose(row);
}

function applyFilters() {
  const [run, outcome, tier, service] = ["run", "outcome", "tier", "service"].map((name) => filters[name].value);
  const words = filters.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  found = rows.filter((row) =>
    (!run || row.run === +run) && (!outcome || row.outcome === outcome) &&
    (!tier || row.tier === +tier) && (!service || row.services.includes(service)) &&
    words.every((word) => `${row.request} ${row.id}`.toLowerCase().includes(word)));
  if (filters.order.value) found.sort((a, b) => b.step - a.step);
  showPage(0);
}

function followLink() {
  const number = location.hash.match(/^#episode-(\d+)$/)?.[1];
  if (!number) return false;
  const row = saved[+number] ?? null;
  form.reset();
  reader.classList.remove("raw");
  found = rows;
  showPage(row ? Math.floor(rows.indexOf(row) / PAGE) : 0, row);
  list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  form.scrollIntoView();
  return true;
}

const offer = (select, values) => select.append(...[...new Set(values)].map((value) => new Option(value, value)));
offer(filters.outcome, OUTCOMES);
offer(filters.tier, rows.map((row) => row.tier).sort());
offer(filters.service, rows.flatMap((row) => row.services).sort());
filters.order.parentNode.hidden = rows.every((row) => row.step === null);

form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target }) => {
  if (target === filters.raw) return reader.classList.toggle("raw", target.checked);
  applyFilters();
  keepAddress();
};
previous.onclick = next.onclick = ({ target }) => {
  showPage(target === next ? page + 1 : page - 1);
  keepAddress();
};
list.onkeydown = (event) => {
  const item = event.target.parentNode;
  const beside = { ArrowDown: item.nextSibling, ArrowUp: item.previousSibling }[event.key];
  if (!beside || item.parentNode !== list) return;
  event.preventDefault();
  beside.firstChild.focus();
  beside.firstChild.click();
};
onhashchange = followLink;
if (!followLink()) applyFilters();

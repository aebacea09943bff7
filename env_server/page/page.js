// The server draws the page. This sends its forms, shows each answer, and outlasts a lost network.

const LOOK_MS = 500; // an agent takes a turn for each look, so this is slow enough to follow
const RETRY_MS = 1000;
const ANSWER_MS = 15000;
const PASSING = [408, 429, 502, 503, 504];
const main = document.querySelector("main");
const banner = document.querySelector("#connection");
let latest = 0; // only the answer to the latest request is shown
let nextLook;

function warn(words) {
  banner.textContent = words;
  banner.hidden = !words;
}

// Every route is safe to send twice, so a request is repeated until it is answered.
async function fetchPage(address, body) {
  const mine = ++latest;
  clearTimeout(nextLook);
  while (mine === latest) {
    try {
      const signal = AbortSignal.timeout(ANSWER_MS);
      const answer = await fetch(address, { method: body ? "POST" : "GET", body, signal });
      const text = await answer.text();
      if (mine !== latest) break;
      if (!PASSING.includes(answer.status)) {
        const page = new DOMParser().parseFromString(text, "text/html");
        const fresh = page.querySelector("main[data-address]");
        warn(fresh ? "" : `The server refused that (${answer.status}): ${text.slice(0, 300)}`);
        return fresh;
      }
    } catch {
      // The network is down, or the server is.
    }
    warn("The server cannot be reached. Trying again…");
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
  return null;
}

// What has not changed stays, with its focus, its selection and its scroll position.
function patch(shown, fresh) {
  if (!("parts" in fresh.dataset) || shown.className !== fresh.className) {
    if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
    return;
  }
  const parts = [...fresh.children];
  while (shown.children.length > parts.length) shown.lastElementChild.remove();
  for (const [index, part] of parts.entries()) {
    if (shown.children[index]) patch(shown.children[index], part);
    else shown.append(part);
  }
}

function settle(page, isNewEntry) {
  const { address } = page.dataset;
  const remember = isNewEntry ? "pushState" : "replaceState";
  if (address !== location.search) history[remember](null, "", address);
  if ("changing" in page.dataset) nextLook = setTimeout(look, LOOK_MS);
  followInputs();
}

function followInputs() {
  for (const fields of main.querySelectorAll("fieldset")) {
    fields.disabled = fields.name !== fields.form.elements.operation.value;
  }
  for (const slider of main.querySelectorAll("[type=range]")) {
    slider.labels[0].querySelector("b").textContent = `${Math.round(slider.value * 100)}%`;
  }
}

// The last one wins where they do not all fit, as on a phone.
function reveal() {
  for (const part of [".moves, .status, .verdict", ".turn:last-child", "[role=alert]"]) {
    main.querySelector(part)?.scrollIntoView({ block: "nearest" });
  }
}

function nextField() {
  const faulty = main.querySelector("[aria-invalid]");
  // On a touch screen, focus would raise a keyboard over the reply.
  if (faulty || matchMedia("(pointer: coarse)").matches) return faulty;
  return main.querySelector("textarea:enabled") ?? main.querySelector("[name=operation]");
}

const progress = () => main.querySelectorAll(".turn, .ending, [role=alert]").length;

async function look() {
  const page = await fetchPage(location.href);
  if (!page) return;
  const before = progress();
  patch(main, page);
  settle(page, false);
  if (progress() !== before) reveal();
}

main.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (main.ariaBusy) return;
  main.ariaBusy = "true";
  const form = event.target;
  const opensAnotherPlayer = form.closest(".players") !== null;
  const typed = new URLSearchParams(new FormData(form, event.submitter));
  const page = await fetchPage(form.action, typed);
  main.ariaBusy = null;
  if (!page) return;
  patch(main, page);
  settle(page, opensAnotherPlayer);
  nextField()?.focus({ preventScroll: true });
  reveal();
});

// The answer can arrive between the two halves of a double click.
main.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, a")) event.preventDefault();
});

// Enter works in every field, as it does by itself in a line of text.
main.addEventListener("keydown", (event) => {
  const { key, shiftKey, isComposing, repeat, target } = event;
  if (key !== "Enter" || shiftKey || isComposing || !target.matches("form :is(input, textarea)")) return;
  event.preventDefault();
  if (!repeat) target.form.requestSubmit(target.form.querySelector("button"));
});

main.addEventListener("input", followInputs);
addEventListener("popstate", look);
addEventListener("pageshow", (event) => event.persisted && look());
addEventListener("beforeprint", () => main.querySelectorAll("details").forEach((one) => (one.open = true)));
settle(main, false);
if (main.querySelector(".turn")) reveal();

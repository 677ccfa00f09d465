// The address says what is shown, so that every link survives a reload.

const VIEWS = new Map([
  ["memory", ["Memory", memoryView]],
  ["history", ["History", historyView]],
  ["conversations", ["Conversations", conversationsView]],
  ["prompt", ["Prompt", promptView]],
  ["activity", ["Activity", activityView]],
  ["doctor", ["Doctor", doctorView]],
  ["why", ["Why", whyView]],
]);
const main = document.getElementById("view");
const picker = document.getElementById("agent");
const findingCounts = new Map();

let place = {};
let latestDrawing = 0;

function address(target) {
  const entries = Object.entries({ agent: place.agent, ...target }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

/** A frame in a notebook has no address of its own to change. */
function go(hash) {
  if (saved?.notebook || hash === location.hash) draw(hash);
  else location.hash = hash;
}

function drawTabs() {
  const findings = findingCounts.get(place.agent);
  const tabs = [...VIEWS].map(([view, [name]]) => {
    const alarm = view === "doctor" && findings > 0 && badge(findings, "red");
    const tab = link("", { view, conversation: place.conversation }, name, alarm);
    return set(current(tab, view === place.view), { id: `tab-${view}` });
  });
  keepingFocus(() => document.getElementById("tabs").replaceChildren(...tabs));
}

/** Drawing replaces the link that has the keyboard's focus, so its twin is given it. */
function keepingFocus(redraw) {
  const before = document.activeElement;
  redraw();
  if (before.isConnected) return;
  const twin = before.id
    ? document.getElementById(before.id)
    : [...main.querySelectorAll("a")].find((each) => each.href === before.href);
  (twin ?? main).focus({ preventScroll: true });
}

/** Bring what was chosen into sight, scrolling a list but not the page around it. */
function reveal() {
  for (const list of main.querySelectorAll(".scrolling")) {
    const chosen = list.querySelector("[aria-current]");
    if (chosen) list.scrollTop = chosen.offsetTop - list.clientHeight / 3;
    else if (list.matches(".transcript")) list.scrollTop = list.scrollHeight;
  }
  const detail = main.querySelector(".detail");
  const isStacked = detail && detail.offsetLeft === detail.previousSibling.offsetLeft;
  if (isStacked && (place.path || place.edit || place.sha)) scrollTo(0, detail.offsetTop - 12);
}

async function draw(hash) {
  const drawing = ++latestDrawing;
  const asked = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  const ids = [...picker.options].map((option) => option.value);
  const usual = ids.includes("agent-default") ? "agent-default" : ids[0];
  place = { agent: usual, ...asked, view: VIEWS.has(asked.view) ? asked.view : "memory" };
  picker.value = place.agent;
  drawTabs();
  main.setAttribute("aria-busy", "true");
  const [name, view] = VIEWS.get(place.view);
  const content = ids.includes(place.agent)
    ? await orProblem(view())
    : empty(prose("There is no such agent here. `minilletta demo` makes one to look at."));
  if (drawing !== latestDrawing) return; // a later click has overtaken this one
  document.title = `${name} · Memory Palace`;
  keepingFocus(() => main.replaceChildren(content));
  main.removeAttribute("aria-busy");
  reveal();
  if (ids.includes(place.agent)) countFindings(place.agent);
}

/** Doctor reads every log, so it waits until the first view is on the screen. */
async function countFindings(agent) {
  if (findingCounts.has(agent) && place.view !== "doctor") return;
  findingCounts.set(agent, 0);
  findingCounts.set(agent, (await ask("doctor").catch(() => [])).length);
  drawTabs();
}

function setUpTheme() {
  const style = document.documentElement.style;
  const storage = saved?.notebook ? {} : localStorage; // a sandboxed frame has none
  style.colorScheme = storage.palaceTheme ?? "";
  document.getElementById("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const isDark = (style.colorScheme || system) === "dark";
    style.colorScheme = storage.palaceTheme = isDark ? "light" : "dark";
  });
}

async function start() {
  setUpTheme();
  picker.append(...(await listAgents()).map(({ id, name }) => new Option(name || id, id)));
  picker.hidden = !picker.options.length;
  picker.addEventListener("change", () => go(address({ agent: picker.value, view: place.view })));
  addEventListener("hashchange", () => draw(location.hash));
  document.addEventListener("click", (event) => {
    const hash = event.target.closest("a")?.getAttribute("href");
    if (!hash || !(saved?.notebook || hash === location.hash)) return;
    event.preventDefault();
    go(hash);
  });
  await draw(location.hash || saved?.start || "");
}

orProblem(start()).then((problem) => problem && main.replaceChildren(problem));

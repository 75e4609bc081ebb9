// Routing, keys, the theme, and following a live server.

const POLL_MS = 2000;
const VIEWS = {
  overview: ["Overview", overviewView],
  findings: ["Findings", findingsView],
  journey: ["Journey", journeyView],
  graph: ["Code graph", graphView],
  learning: ["Learning", learningView],
};

let data;
let graph;
let shown = {}; // the view and address on the screen

function load({ dossier, ...rest }) {
  data = { ...dossier, ...rest };
  graph = new Graph(data);
  byId("repo").textContent = visible(data.repo);
  render();
}

function route() {
  try {
    const [name, ...address] = location.hash.slice(1).split("/").map(decodeURIComponent);
    if (Object.hasOwn(VIEWS, name)) return [name, address];
  } catch {
    // A mangled link opens the overview.
  }
  return ["overview", []];
}

function render() {
  const [name, address] = route();
  const view = byId("view");
  const scrolled = (selector) => view.querySelector(selector)?.scrollTop ?? 0;
  const [list, pane] = [scrolled(".list"), scrolled(".pane")];
  const focusKey = document.activeElement?.dataset?.key;
  const isSameItem = shown.hash === location.hash;
  const block = shown.name === name && name !== "graph" ? "nearest" : "center";
  fill(view, VIEWS[name][1](address));
  if (shown.name === name && (isSameItem || name !== "graph")) view.querySelector(".list")?.scrollTo(0, list);
  if (isSameItem) view.querySelector(".pane")?.scrollTo(0, pane);
  else for (const current of view.querySelectorAll("[aria-current]")) current.scrollIntoView({ block });
  if (focusKey) [...view.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focusKey)?.focus({ preventScroll: true });
  else if (!isSameItem && shown.name === name) view.querySelector("[aria-current]")?.focus({ preventScroll: true });
  shown = { name, hash: location.hash };
  drawTabs(name);
  byId("tip").hidden = true;
  document.title = visible(`${VIEWS[name][0]} · ${data.repo} · vinv`);
  view.dataset.shown = location.hash;
}

function drawTabs(current) {
  const open = openDefects().length;
  fill(byId("tabs"), Object.entries(VIEWS).map(([name, [title]]) =>
    h("a", { href: link(name), "aria-current": name === current && "page" }, title,
      name === "findings" && open > 0 && badge(open, "bad", count(open, "open defect")))));
}

function step(by) {
  const hasRows = shown.name === "graph" && !document.querySelector(".search input")?.value;
  const items = [...document.querySelectorAll(hasRows ? "a.symbol, a.head" : ".item")];
  const focused = items.indexOf(document.activeElement);
  const next = items[(focused < 0 ? items.findIndex((item) => item.hasAttribute("aria-current")) : focused) + by];
  next?.focus();
  if (!hasRows) next?.click();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  try {
    localStorage.setItem("vinv-theme", theme);
  } catch {
    // Without storage, the choice lasts as long as the page.
  }
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark");
}

function restoreTheme() {
  try {
    const theme = localStorage.getItem("vinv-theme");
    if (theme) document.documentElement.dataset.theme = theme;
  } catch {
    // The system's theme applies.
  }
}

const KEYS = {
  ...Object.fromEntries(Object.keys(VIEWS).map((name, n) => [n + 1, () => (location.hash = link(name))])),
  j: () => step(1),
  k: () => step(-1),
  u: () => document.querySelector("[data-up]")?.click(),
  t: switchTheme,
  "/": () => document.querySelector(".search input")?.select(),
  "?": () => byId("keys").showModal(),
  Escape: () => (byId("tip").hidden = true),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Enter" && event.target.type === "search") document.querySelector(".item")?.click();
    else if (event.key !== "Escape") return;
    event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key)) {
    event.preventDefault();
    KEYS[event.key]();
  }
}

const isTyping = () => Boolean(document.querySelector("form[data-edited], input:focus, textarea:focus"));

async function follow() {
  const answer = await ask(`changes?since=${data.revision}`);
  const isLive = Boolean(answer && !answer.error);
  const state = isLive
    ? ["live", "good", "This page follows the repo's results as they change."]
    : ["not live", "warn", answer?.error ?? "`vinv report --serve` has stopped. This is the last that it sent."];
  if (byId("live").textContent !== state[0]) fill(byId("live"), badge(...state));
  if (answer?.dossier && !isTyping()) load(answer);
  if (answer) setTimeout(follow, POLL_MS);
}

restoreTheme();
load(JSON.parse(byId("data").textContent));
addEventListener("hashchange", render);
addEventListener("resize", () => shown.name === "graph" && !isTyping() && render());
addEventListener("keydown", onKey);
addEventListener("mouseover", showTip);
addEventListener("focusin", (event) => event.target.matches(".item, .symbol") || showTip(event));
byId("theme").addEventListener("click", switchTheme);
byId("help").addEventListener("click", KEYS["?"]);
if (data.live) follow();

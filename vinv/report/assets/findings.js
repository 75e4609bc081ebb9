const NO_OWN_LINE = "vinv saw no line of the repo's own code on the way to this fault.";

const isAdvice = (finding) => data.advice_kinds.includes(finding.kind);
const openDefects = () => data.report.findings.filter((f) => f.state === "open" && !isAdvice(f));
const openAdvice = () =>
  heaviestFirst(data.report.findings.filter((f) => f.state === "open" && isAdvice(f)), ({ advice }) => (advice?.saving_unit === "ms" ? advice.saving : 0));
const toneOf = (finding) => (finding.state !== "open" ? MARKERS.state[finding.state][0] : isAdvice(finding) ? "warn" : "bad");
const kindBadge = (finding) => badge(finding.kind, isAdvice(finding) ? "warn" : "bad", data.kinds[finding.kind] ?? finding.kind);

function findingsView(address) {
  const inState = (state) => data.report.findings.filter((finding) => finding.state === state);
  const groups = [
    ["Open defects", openDefects().map(findingItem)],
    ["Advice", openAdvice().map(findingItem)],
    ["Episodes", data.episodes.map(episodeItem)],
    ["Fixed", inState("fixed").map(findingItem)],
    ["Ignored", inState("ignored").map(findingItem)],
    ["Records", [regressItem(), cleanupItem()]],
  ];
  const items = groups.flatMap(([, each]) => each);
  const item = address.length ? items.find(({ href }) => href === link("findings", ...address)) : items[0];
  const nothing = !address.length && !data.report.findings.length && note("There are no findings.", "plain");
  return [
    sidebar("Search findings", groups, item?.href),
    sheet(nothing, item ? item.page() : empty(`This report has no ${address.join(" ")}.`)),
  ];
}

function listed(href, words, sign, title, aside, detail, page) {
  const content = [h(".row", sign, h("b.grow.cut", title), h("code.dim", aside)), h(".dim.small.cut.under", detail)];
  return { href, words, content, page };
}

function findingItem(finding) {
  const { id, kind, exception, unit, summary, symbol, state } = finding;
  const sign = mark({ open: "●", fixed: "✓", ignored: "–" }[state], toneOf(finding), MARKERS.state[state][1]);
  const words = [id, kind, exception, unit, summary, symbol, finding.file].join(" ");
  const where = finding.file ? `${place(finding)} · ${unit}` : unit;
  return listed(link("findings", id), words, sign, exception ?? kind, id, where, () => findingPage(finding));
}

function findingPage(finding) {
  const episodes = data.episodes.filter((episode) => episode.finding.id === finding.id);
  const state = isAdvice(finding) && finding.state === "open"
    ? badge("advice", "plain", "Advice does not set the exit code.")
    : marker("state", finding.state);
  return [
    h(".stack",
      h(".row.wrap", kindBadge(finding), state, !isAdvice(finding) && marker("repeats", finding.repeats),
        h("a.mono", { href: link("findings", finding.id), tip: "Its id, which survives edits that move the line." }, finding.id)),
      h("h1", finding.summary),
      h(".row.wrap", h("span", unitLink(finding.service, finding.unit)), finding.status > 0 && statusBadge(finding.status),
        finding.cause && h("span.dim", `given ${finding.cause}`))),
    excerptCard(finding),
    measuresCard(finding),
    callersCard(finding),
    stepsCard(finding),
    episodes.length > 0 && card("Episodes", null, episodes.map((episode) => h(".pad.row", marker("episode", episode.state),
      h("a.mono", { href: link("findings", "episode", episode.id) }, episode.id), h("span.dim", episode.detail)))),
  ];
}

function excerptCard(finding) {
  if (!finding.file) return note(NO_OWN_LINE, "plain");
  const pointer = isAdvice(finding)
    ? ["▶", "warn", "The line that the advice is about."]
    : ["▶", "bad", "The innermost line of your own code on the way to the fault."];
  const edited = data.edited.includes(finding.id) && badge("edited since", "warn", "The file no longer has this line at this place.");
  const within = finding.symbol && h("span.dim.small.grow.cut", "in ", symbolLink(finding.file, finding.symbol));
  const isFilled = ({ text }) => text.trim();
  const lines = finding.excerpt.slice(finding.excerpt.findIndex(isFilled), finding.excerpt.findLastIndex(isFilled) + 1);
  return card(h("code", place(finding)), [within, edited],
    lines.length > 0 && source(lines, (number) => (number === finding.line ? pointer : null)));
}

function chain(entries, tone = "bad") {
  const entry = (content, n) => h("li", h(`span.ordinal.${n === entries.length - 1 ? tone : "plain"}`, n + 1), h(".grow.stack", content));
  return h("ol.chain", entries.map(entry));
}

function callersCard(finding) {
  const { frames } = finding;
  const value = ([name, summary]) => h("code.value", h("span.dim", `${name} = `), summary);
  return frames.length > 0 && card("Caller chain", hint("Outermost first, with the values that each was given"),
    chain(frames.map((frame) => [
      h(".row.wrap.between", symbolLink(frame.file, frame.symbol), h("code.dim", place(frame))),
      Object.keys(frame.values).length > 0 && h(".row.wrap", Object.entries(frame.values).map(value)),
    ]), toneOf(finding)));
}

function stepsCard({ id, reproduce }) {
  const steps = data.steps[id] ?? [];
  const lines = reproduce.trimEnd().split("\n").length;
  const replay = `vinv replay ${id}`;
  return [
    steps.length > 0 && card("Steps", [hint("From a clean state"), h("code.value", replay), copyButton(replay)],
      chain(steps.map((step) => h("code", step)))),
    reproduce && card("Reproduce", [hint("Shell lines that need no vinv"), copyButton(reproduce)],
      steps.length && lines > 3 ? h("details", h("summary.pad.dim", `${lines} lines`), shell(reproduce)) : shell(reproduce)),
  ];
}

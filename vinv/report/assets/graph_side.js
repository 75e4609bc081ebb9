// Beside the graph: search results, or the chosen function, or where to start looking.

const MAX_LISTED = 50;

function graphSide(selected, scope) {
  const list = h("nav.list", { "aria-label": "Functions" });
  const draw = (query) => fill(list,
    selected && functionDetail(selected),
    query.length ? searchResults(query, selected) : selected ? neighbours(selected) : highlights(scope));
  const side = h("aside.side", searchBox("Search functions", draw), list);
  side.addEventListener("input", () => list.querySelector("h3")?.scrollIntoView({ block: "nearest" }));
  return side;
}

function functionItem(node, detail, selected = null) {
  return h("a.item", { href: node.href, tip: describe(node), "aria-current": node === selected && "true" },
    h(".row", h("span.mark.row", dot(node)), h("code.grow.cut", node.name)),
    h(".dim.small.cut.under", detail ? `${detail} · ${node.module.path}` : node.module.path));
}

function group(title, entries, item) {
  const more = entries.length - MAX_LISTED;
  return entries.length > 0 && [
    h("h3", `${title} (${digits(entries.length)})`),
    entries.slice(0, MAX_LISTED).map(item),
    more > 0 && h("p.pad.dim.small", `${digits(more)} more are not listed.`),
  ];
}

function searchResults(query, selected) {
  const closeness = (node) => {
    const name = node.name.toLowerCase().split(".").at(-1);
    return sum(query, (word) => 2 * (name === word) + name.includes(word)) + node.ran / 2;
  };
  const found = heaviestFirst(graph.functions.filter((node) => matchesAll(node.words, query)), closeness);
  return group("Matches", found, (node) => functionItem(node, "", selected)) || empty("No match.");
}

function highlights(scope) {
  const inScope = new Set(scope.functions);
  const sections = data.dead.sections.filter((section) => inScope.has(section.functions[0]));
  const ofKind = (kind) => sections.filter((section) => section.reachability === kind);
  const sectionItem = (section) => functionItem(section.functions[0], `${count(section.symbols.length, "symbol")}, ${count(section.lines, "line")}`);
  const faults = ({ findings }) => {
    const [first, ...others] = findings.filter((finding) => !isAdvice(finding));
    return `${first.exception || first.kind}${others.length ? ` and ${others.length} more` : ""}`;
  };
  const notes = [...data.code_map.notes, ...data.dead.notes];
  const slowest = heaviestFirst(scope.functions.filter((node) => node.calls), (node) => node.ms).slice(0, 5);
  return [
    notes.length > 0 && h(".pad.stack.small", notes.map((text) => note(text))),
    group("With open defects", scope.functions.filter((node) => node.failing), (node) => functionItem(node, faults(node))),
    group("Dead sections", ofKind("no-references"), sectionItem),
    group("Referred to, but never ran", ofKind("reached-from-live-code"), sectionItem),
    group("Most time, waits included", slowest, (node) => functionItem(node, duration(node.ms))),
  ];
}

function functionDetail(node) {
  const { listings, stops } = data.journey;
  const isIt = (number) => listings[number].symbol === node.symbol && listings[number].file === node.module.path;
  const endpoints = stops.filter((stop) => stop.listings.some(isIt));
  const wayIn = ({ how, branch, ...where }) => h("p.small", `${how} at `, h("code", place(where)), branch && [": ", h("code", branch.text), ` ${branch.outcome}`]);
  return h(".pad.stack.detail",
    h("b.mono", node.name), h("code.dim", `${node.module.path}:${node.line}`),
    node.section && [h("", marker("dead", node.section.reachability)), node.section.reached_by.map(wayIn)],
    node.calls ? facts(["Calls", digits(node.calls)], ["Raised", digits(node.errors)], ["Time", duration(node.ms)]) : h("p.dim", withoutCalls(node)),
    node.findings.map((finding) => h(`p.note.small.${toneOf(finding)}`, h("a", { href: link("findings", finding.id) }, shortened(finding.summary, 120)))),
    endpoints.slice(0, 5).map((stop) => h("a", { href: stopLink(stop) }, unitName(stop.unit.id))),
    endpoints.length > 5 && h("p.dim.small", `and ${count(endpoints.length - 5, "more endpoint")}`));
}

function neighbours(node) {
  const how = (call) => ({ observed: count(call.calls, "call"), static: "in the source", guessed: "guessed by name" })[call.evidence];
  const busiest = (calls) => heaviestFirst(calls, (call) => call.calls);
  return [
    group("Called by", busiest(node.callers), (call) => functionItem(call.caller, how(call))),
    group("Calls", busiest(node.callees), (call) => functionItem(call.callee, how(call))),
    group("In the same section", node.section?.functions.filter((each) => each !== node) ?? [], (each) => functionItem(each)),
  ];
}

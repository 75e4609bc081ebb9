const MAX_EDGES = 50; // the strongest; pointing at a card or a row shows all of its own
const OVERLAYS = {
  calls: ["Calls", "Shade each function by how often it ran.", (node) => node.calls, digits],
  time: ["Time", "Shade each function by the time from its call to its end, with what it calls or waits for.", (node) => node.ms, duration],
  none: ["Off", "Show only what the source says."],
};
const foldWishes = new Map();
let overlay = "calls";

const folderLink = (folder) => (folder.path ? link("graph", folder.path) : link("graph"));

function graphView([path = "", symbol]) {
  if (!graph.functions.length) return sheet(data.code_map.notes.map((text) => note(text)), empty("There is no Python function to show."));
  const selected = symbol && graph.find(path, symbol);
  const scope = selected ? graph.scopeOf(selected.module) : graph.folderAt(path);
  if (!scope) return sheet(empty(`This report has no ${symbol ?? path}.`));
  if (!data.code_map.captures) overlay = "none";
  const side = graphSide(selected, scope);
  const available = byId("view").clientWidth - (innerWidth > 860 ? 356 : 0);
  return [side, h(".map", graphToolbar(scope), h(".pane", board(scope, selected, available)), legend())];
}

function graphToolbar(scope) {
  const crumb = (folder) => h("a", { href: folderLink(folder), "data-up": folder === scope.parent }, folder.path.split("/").at(-1) || data.repo);
  const choice = ([name, [title, tip]]) =>
    h("button", { tip, "aria-pressed": String(name === overlay), "data-key": name, onclick: () => ((overlay = name), render()) }, title);
  return h(".toolbar.row.wrap",
    h("b", lineage(scope).map((folder) => [folder.parent && h("span.dim", " / "), crumb(folder)])),
    hint(count(scope.functions.length, "function")),
    data.code_map.captures > 0 && h(".row", h("span.dim.small", "Runtime overlay"), Object.entries(OVERLAYS).map(choice)));
}

function legend() {
  const entry = (selector, text, tip) => h("span.row", { tip }, h(`span${selector}`), text);
  return h(".toolbar.legend.row.wrap",
    entry(".dot.ran", "ran", `Summed over ${count(data.code_map.captures, "stored trace")}. A stronger shade is more.`),
    entry(".dot", "not seen to run", "No stored trace of today's source has it."),
    entry(".dot.ran.failing", "open defect", "An open defect was seen in it."),
    entry(".dot.dead", "dead", MARKERS.dead["no-references"][1]),
    entry(".stroke", "call seen", "The tracer saw this call. A thicker line is more calls."),
    entry(".stroke.written", "call in the source", "The source has this call, and the tracer did not see it."));
}

function dot(node, hottest = 0) {
  const measure = OVERLAYS[overlay][2];
  const heat = measure && hottest ? 35 + (65 * Math.log1p(measure(node))) / Math.log1p(hottest) : 80;
  const classes = [measure && node.ran && "ran", node.failing && "failing", isDead(node) && "dead"];
  return h(`span.dot.${classes.filter(Boolean).join(".")}`, { style: { "--heat": `${heat}%` } });
}

const withoutCalls = (node) => (node.ran ? "It ran, but had not returned when the trace ended." : "No stored trace shows it running.");

function describe(node) {
  const use = node.calls ? `${count(node.calls, "call")}, ${duration(node.ms)} in all.` : withoutCalls(node);
  return [node.symbol, node.section ? MARKERS.dead[node.section.reachability][1] : use, node.failing && "Red ring: an open defect was seen in it."]
    .filter(Boolean).join("\n");
}

function board(scope, selected, available) {
  const rows = rowsOf(cardsOf(scope), selected, foldWishes);
  const edges = edgesOf(rows);
  const layout = layOut(rows, edges, available);
  const path = (edge) => {
    const seen = edge.observed && overlay !== "none";
    const thickness = seen ? Math.min(3, 1 + Math.log10(1 + edge.calls) / 2.5) : 1;
    return h(`path.edge.${seen ? "observed" : "written"}`, { d: curve(edge, layout), "stroke-width": thickness });
  };
  const strongest = (among, most) => heaviestFirst(among, (edge) => edge.calls * 1e3 + edge.pairs).slice(0, most).map(path);
  const front = h("svg.front");
  const pointAt = (node) => {
    const own = edges.filter(({ from, to }) => [from.anchor, to.anchor, from.holder, to.holder].includes(node));
    fill(front, strongest(own, 4 * MAX_EDGES));
  };
  pointAt(selected);
  const pointing = (node) => ({ onmouseenter: () => pointAt(node), onfocus: () => pointAt(node), onmouseleave: () => pointAt(selected) });
  const hottest = greatest(scope.functions, OVERLAYS[overlay][2] ?? (() => 0));
  const cards = [...layout.boxes].map(([holder, box]) => {
    const style = Object.fromEntries(Object.entries(box).map(([side, pixels]) => [side, `${pixels}px`]));
    const listed = rows.get(holder);
    return h(`.card.module${holder.children ? ".folder" : ""}`, { style },
      cardHead(holder, scope, listed.length > 0, pointing(holder)),
      listed.map((node) => symbolRow(node, node === selected, hottest, pointing(node))),
      moreRow(holder, listed));
  });
  return h(".board", { style: { width: `${layout.width}px`, height: `${layout.height}px` } }, h("svg", strongest(edges, MAX_EDGES)), cards, front);
}

const wishing = (module, wish) => ({ "data-key": module.path, onclick: () => (foldWishes.set(module.path, wish), render()) });

function cardHead(holder, scope, isOpen, pointing) {
  const { functions } = holder;
  const [ran, dead] = [(f) => f.ran, isDead].map((test) => functions.filter(test).length);
  const parts = holder.path.slice(scope.path ? scope.path.length + 1 : 0).split("/");
  const name = parts.slice(-2).join("/") + (holder.children ? "/" : "");
  const tip = `${holder.path}\n${digits(ran)} of ${count(functions.length, "function")} were seen to run, and ${dead} are dead.\n${count(holder.defects, "open defect")}.`;
  const action = holder.children
    ? ["a.head", { href: folderLink(holder), tip: `${tip}\nClick to go into this folder.` }]
    : ["button.head", { ...wishing(holder, isOpen ? "folded" : "open"), "aria-expanded": String(isOpen), tip: `${tip}\nClick to ${isOpen ? "fold" : "unfold"}.` }];
  const measured = overlay !== "none";
  return h(action[0], { ...action[1], ...pointing },
    h("span.row", h("b.grow.cut", name), holder.defects > 0 && h("span.dot.ran.failing"), h("span.dim", holder.children ? "→" : isOpen ? "▾" : "▸")),
    h("span.dim.small.cut", measured ? `${digits(ran)} of ${digits(functions.length)} ran` : count(functions.length, "function"),
      dead > 0 && h("span.toned.warn", ` · ${dead} dead`)),
    measured && meter(ran, functions.length, "info"));
}

function symbolRow(node, isSelected, hottest, pointing) {
  const [, , measure, format] = OVERLAYS[overlay];
  return h(`a.symbol${isDead(node) ? ".dead" : ""}`, { href: node.href, tip: describe(node), "aria-current": isSelected && "true", ...pointing },
    dot(node, hottest), h("span.grow.cut", node.name.replaceAll(".<locals>", "")), measure && node.calls > 0 && h("span.dim.number", format(measure(node))));
}

function moreRow(module, listed) {
  const more = module.functions.length - listed.length;
  if (!listed.length || !more) return null;
  const isFull = listed.length === MAX_ROWS_OF_A_MODULE;
  return isFull ? h(".symbol.dim", `${digits(more)} more: search for them`) : h("button.symbol.dim", wishing(module, "whole"), `${digits(more)} more…`);
}

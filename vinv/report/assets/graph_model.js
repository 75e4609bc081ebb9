// The code map as a tree of folders, modules and functions, and which of them fit on one screen.

const MAX_CARDS = 24; // folders unfold while there are no more cards than this
const MAX_ROWS = 70; // and modules, while there are no more functions than this
const ROWS_OF_A_MODULE = 12;
const MAX_ROWS_OF_A_MODULE = 300;

class Graph {
  #byName = new Map();
  #folders = new Map();

  constructor({ code_map: map, dead, report }) {
    this.root = this.#folder("");
    this.modules = map.files.map(([path, module]) => {
      const parent = this.#folder(path.split("/").slice(0, -1).join("/"));
      const node = { path, module, parent, functions: [], defects: 0 };
      parent.children.push(node);
      return node;
    });
    this.functions = map.functions.map((row) => this.#function(...row));
    for (const [from, to, evidence, calls] of map.calls) {
      const call = { caller: this.functions[from], callee: this.functions[to], evidence, calls };
      call.caller.callees.push(call);
      call.callee.callers.push(call);
    }
    for (const finding of report.findings.filter((f) => f.state === "open" && f.file && f.symbol)) {
      const target = this.find(finding.file, finding.symbol);
      target?.findings.push(finding);
      if (isAdvice(finding)) continue;
      if (target) target.failing = true;
      for (const holder of lineage(this.modules.find((module) => module.path === finding.file))) holder.defects += 1;
    }
    for (const section of dead.sections) {
      section.functions = section.definitions.map((each) => this.#byName.get(`${each.file}\0${each.symbol}`)).filter(Boolean);
      for (const each of section.functions) each.section = section;
    }
  }

  /** A lambda or a comprehension belongs to the function around it. */
  find(file, symbol) {
    for (const parts = symbol.split("."); parts.length; parts.pop()) {
      const found = this.#byName.get(`${file}\0${parts.join(".")}`);
      if (found) return found;
    }
    return null;
  }

  folderAt(path) {
    return this.#folders.get(path);
  }

  /** The widest folder that shows this module as a card of its own. */
  scopeOf(module) {
    return lineage(module.parent).find((folder) => cardsOf(folder).includes(module));
  }

  #folder(path) {
    if (!this.#folders.has(path)) {
      const parent = path ? this.#folder(path.split("/").slice(0, -1).join("/")) : null;
      const folder = { path, parent, children: [], functions: [], defects: 0 };
      parent?.children.push(folder);
      this.#folders.set(path, folder);
    }
    return this.#folders.get(path);
  }

  #function(file, name, line, ran, calls, errors, ms) {
    const module = this.modules[file];
    const symbol = `${module.module}.${name}`;
    const node = { module, name, symbol, line, ran, calls, errors, ms, callers: [], callees: [], findings: [] };
    node.href = link("graph", module.path, symbol);
    node.words = `${symbol} ${module.path}`.toLowerCase();
    for (let holder = module; holder; holder = holder.parent) holder.functions.push(node);
    this.#byName.set(`${module.path}\0${symbol}`, node);
    return node;
  }
}

const lineage = (folder) => (folder ? [...lineage(folder.parent), folder] : []);
const isDead = (node) => node.section?.reachability === "no-references";
const weight = (node) => (node.failing ? 1e15 : 0) + node.calls + (isDead(node) ? 0.5 : 0);

/** Unfolds a whole level at a time, so that what is folded is alike in depth. */
function cardsOf(scope) {
  const unwrapped = (node) => (node.children?.length === 1 ? unwrapped(node.children[0]) : node);
  const inside = (node) => node.children?.map(unwrapped) ?? [node];
  let cards = inside(scope);
  while (cards.some((each) => each.children)) {
    const finer = cards.flatMap(inside);
    if (finer.length > MAX_CARDS && cards.length > 1) break;
    cards = finer;
  }
  return cards;
}

/** The functions that each card lists. `wishes` holds what the user has folded or unfolded. */
function rowsOf(cards, selected, wishes) {
  const rows = new Map(cards.map((each) => [each, []]));
  const neighbours = new Set(selected ? [...selected.callers, ...selected.callees].flatMap((call) => [call.caller, call.callee]) : []);
  const interest = (node) => (node === selected ? Infinity : neighbours.has(node) ? 1e16 : weight(node));
  const isCrowded = cards.some((each) => each.children) && sum(cards, (each) => each.functions.length) > 2 * MAX_ROWS;
  let room = MAX_ROWS;
  for (const module of heaviestFirst(cards.filter((each) => !each.children), (each) => sum(each.functions, interest))) {
    const wish = wishes.get(module.path);
    const most = wish === "whole" ? MAX_ROWS_OF_A_MODULE : ROWS_OF_A_MODULE;
    const chosen = heaviestFirst(module.functions, interest).slice(0, most);
    const isWanted = !isCrowded || module.defects > 0 || chosen.some((each) => neighbours.has(each));
    const fits = isWanted && Math.min(chosen.length, ROWS_OF_A_MODULE) <= room;
    if (fits) room -= Math.min(chosen.length, ROWS_OF_A_MODULE);
    if (wish ? wish !== "folded" : fits || selected?.module === module) rows.set(module, chosen.sort((a, b) => a.line - b.line));
  }
  return rows;
}

/** Calls among the cards, added up between whatever stands for each end: its row, or its card. */
function edgesOf(rows) {
  const ends = new Map();
  for (const [holder, listed] of rows) {
    for (const each of holder.functions) ends.set(each, { holder, anchor: holder });
    for (const each of listed) ends.set(each, { holder, anchor: each });
  }
  const edges = new Map();
  for (const [caller, from] of ends) {
    for (const { callee, evidence, calls } of caller.callees) {
      const to = ends.get(callee);
      if (!to || to.anchor === from.anchor) continue;
      if (!edges.has(from.anchor)) edges.set(from.anchor, new Map());
      const outgoing = edges.get(from.anchor);
      if (!outgoing.has(to.anchor)) outgoing.set(to.anchor, { from, to, calls: 0, pairs: 0, observed: false });
      const edge = outgoing.get(to.anchor);
      edge.calls += calls;
      edge.pairs += 1;
      edge.observed ||= evidence === "observed";
    }
  }
  return [...edges.values()].flatMap((outgoing) => [...outgoing.values()]);
}

// One real request, as a flame graph and as a call tree.

const FLAME_ROW = 24;
const ROLES = {
  typical: ["Typical", "The median of the requests that went best."],
  failed: ["Failed", "The median of the requests that failed."],
  slowest: ["Slowest", "The slowest request of all."],
};
const NODE_KINDS = {
  request: ["plain", "The whole request. Time outside your functions is the framework's and its libraries'."],
  function: ["info", "A function of the repo."],
  generator: ["plain", "A generator of the repo. Its time includes the time that it was suspended."],
  sql: ["violet", "A SQL statement, without its values."],
  http: ["warn", "An outbound call."],
};

function requestsCard(requests) {
  const body = h("");
  const show = (chosen) => {
    buttons.forEach((button, n) => button.setAttribute("aria-pressed", n === chosen));
    const { nodes, omitted } = requests[chosen];
    fill(body, h(".pad", flameGraph(nodes)), callTree(nodes), omitted > 0 && h("p.pad.dim.small", `${count(omitted, "more call")} left out.`));
  };
  const buttons = requests.map(({ role, status }, n) =>
    h("button", { onclick: () => show(n), tip: ROLES[role][1] }, ROLES[role][0], status > 0 && h("span.dim", ` ${status}`)));
  show(0);
  return card("Calls", [hint("One real request. Width is time."), buttons], body);
}

const nodeTone = (node) => (node.errors ? "bad" : NODE_KINDS[node.kind][0]);

/** Calls that overlap, as concurrent ones do, are squeezed into their caller's width. */
function flameGraph(nodes) {
  const path = [];
  const boxes = nodes.map((node) => {
    const box = { node, parent: path[node.depth - 1], below: 0, left: 0, width: 100, used: 0 };
    if (box.parent) box.parent.below += node.milliseconds;
    return (path[node.depth] = box);
  });
  for (const box of boxes.slice(1)) {
    const { parent } = box;
    box.width = (parent.width * box.node.milliseconds) / (Math.max(parent.node.milliseconds, parent.below) || 1);
    box.left = parent.left + parent.used;
    parent.used += box.width;
  }
  const draw = ({ node, left, width }) => h(`.cut.${nodeTone(node)}`, {
    tip: `${node.name}\n${duration(node.milliseconds)} in ${count(node.calls, "call")}${node.errors ? `, ${node.errors} failed` : ""}\n${NODE_KINDS[node.kind][1]}`,
    style: { left: `${left}%`, width: `${width}%`, top: `${node.depth * FLAME_ROW}px` },
  }, width > 3 && (node.file ? node.name.split(".").at(-1) : node.name), width > 3 && node.kind === "generator" && " (with time suspended)");
  return h(".flame", { style: { height: `${(greatest(nodes, (node) => node.depth) + 1) * FLAME_ROW}px` } }, boxes.map(draw));
}

const TREE_ROWS = 14;

function callTree(nodes) {
  const rows = nodes.map((node) => [
    h(".row", { style: { "padding-left": `${Math.min(node.depth, 20) * 16}px` } },
      ["generator", "sql", "http"].includes(node.kind) && badge(node.kind, ...NODE_KINDS[node.kind]),
      h("span.cut", { tip: node.file || node.name }, node.file ? symbolLink(node.file, node.name) : h("code", node.name)),
      node.errors > 0 && badge(node.file ? "raised" : "failed", "bad", "It ended in an error, which a caller may have caught.")),
    digits(node.calls), duration(node.milliseconds), percent(node.milliseconds, nodes[0].milliseconds).replace(/^0/, "<1"),
  ]);
  const tree = (shown) => table(".tree", ["Call tree", "Calls.number", "Time.number", "Share.number"], shown);
  const rest = h(".pad", h("button", { onclick: () => fill(whole, tree(rows)) }, `Show all ${rows.length} rows`));
  const whole = h("", tree(rows.slice(0, TREE_ROWS)), rows.length > TREE_ROWS && rest);
  return whole;
}

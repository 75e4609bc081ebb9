// Places cards in columns, with callers to the left of what they call.

const CARD = { width: 224, head: 56, row: 24, gapX: 56, gapY: 20, margin: 28 };

function cardHeight(holder, listed) {
  const rows = listed.length && listed.length + (listed.length < holder.functions.length);
  return CARD.head + 2 + (rows && rows * CARD.row + 4);
}

/** How many calls deep each card is. Cycles are broken against the weaker direction. */
function depths(cards, edges) {
  const crossing = edges.filter(({ from, to }) => from.holder !== to.holder);
  const flow = new Map(cards.map((each) => [each, { out: 0, all: 0 }]));
  for (const { from, to, pairs } of crossing) {
    flow.get(from.holder).out += pairs;
    flow.get(from.holder).all += pairs;
    flow.get(to.holder).all += pairs;
  }
  const outgoing = Map.groupBy(crossing, (edge) => edge.from.holder);
  const order = heaviestFirst(cards.filter((each) => flow.get(each).all), (each) => flow.get(each).out / flow.get(each).all);
  const depth = new Map(order.map((each) => [each, 0]));
  const done = new Set();
  for (const caller of order) {
    done.add(caller);
    for (const { to } of outgoing.get(caller) ?? []) {
      if (!done.has(to.holder)) depth.set(to.holder, Math.max(depth.get(to.holder), depth.get(caller) + 1));
    }
  }
  return depth;
}

function columnsOf(cards, edges, heightOf, most) {
  const depth = depths(cards, edges);
  const linked = [...depth.keys()].sort((a, b) => depth.get(a) - depth.get(b));
  const tall = (column) => sum(column, (each) => heightOf(each) + CARD.gapY);
  let columns = [...Map.groupBy(linked, (each) => depth.get(each)).values()];
  if (columns.length > most || greatest(columns, tall) > Math.max(700, (1.5 * tall(cards)) / most)) {
    columns = Array.from({ length: most }, () => []);
    const even = tall(linked) / most;
    let filled = 0;
    for (const each of linked) {
      columns[Math.floor((filled + tall([each]) / 2) / even)].push(each);
      filled += tall([each]);
    }
  }
  while (columns.length < most) columns.push([]);
  const heights = columns.map(tall);
  for (const each of cards.filter((each) => !depth.has(each))) {
    const shortest = heights.indexOf(Math.min(...heights));
    columns[shortest].push(each);
    heights[shortest] += tall([each]);
  }
  return columns.filter((column) => column.length);
}

/** The box of each card, and the height of the middle of each card's head and of each row. */
function layOut(rows, edges, available) {
  const heightOf = (holder) => cardHeight(holder, rows.get(holder));
  const room = available - 2 * CARD.margin;
  const columns = columnsOf([...rows.keys()], edges, heightOf, Math.max(1, Math.floor((room + CARD.gapX) / (CARD.width + CARD.gapX))));
  const width = Math.min(300, (room - (columns.length - 1) * CARD.gapX) / columns.length);
  const stride = Math.min(width + 140, (room - width) / Math.max(1, columns.length - 1));
  const boxes = new Map();
  const levels = new Map();
  columns.forEach((column, n) => {
    let top = CARD.margin;
    for (const holder of column) {
      boxes.set(holder, { left: CARD.margin + n * stride, top, width, height: heightOf(holder) });
      levels.set(holder, top + CARD.head / 2);
      rows.get(holder).forEach((each, row) => levels.set(each, top + 1 + CARD.head + (row + 0.5) * CARD.row));
      top += heightOf(holder) + CARD.gapY;
    }
  });
  const extent = (measure) => greatest([...boxes.values()], measure) + CARD.margin;
  return { boxes, levels, width: extent((box) => box.left + box.width), height: extent((box) => box.top + box.height) };
}

/** A curve from the caller's side to the callee's, which ends in an arrowhead. */
function curve({ from, to }, { boxes, levels }) {
  const [start, end] = [boxes.get(from.holder), boxes.get(to.holder)];
  const [y1, y2] = [levels.get(from.anchor), levels.get(to.anchor)];
  const leaves = end.left >= start.left ? 1 : -1;
  const enters = end.left > start.left ? -1 : 1;
  const x1 = start.left + (leaves > 0 ? start.width : 0);
  const x2 = end.left + (enters > 0 ? end.width : 0);
  const bend = x1 === x2 ? Math.min(34, 16 + Math.abs(y2 - y1) / 10) : Math.abs(x2 - x1) / 2;
  const head = `M${x2 + 5 * enters},${y2 - 3} L${x2},${y2} l${5 * enters},3`;
  return `M${x1},${y1} C${x1 + leaves * bend},${y1} ${x2 + enters * bend},${y2} ${x2},${y2} ${head}`;
}

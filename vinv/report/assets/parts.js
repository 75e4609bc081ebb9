// The pieces that several views share.

const METHOD_TONES = { GET: "info", POST: "good", PUT: "warn", PATCH: "violet", DELETE: "bad" };
const PYTHON = new RegExp(
  [
    /(#.*)/,
    /("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')/,
    /\b(and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|if|import|in|is|lambda|not|or|pass|raise|return|try|while|with|yield|None|True|False)\b/,
    /\b(\d[\d_.]*)/,
  ].map((part) => part.source).join("|"),
);
const TOKEN_CLASSES = [null, "comment", "string", "keyword", "numeral"];

const sheet = (...children) => h(".pane", h(".sheet", children));
const note = (text, tone = "warn") => h(`p.note.${tone}`, withCode(text));
const empty = (text) => h("p.empty", withCode(text));
const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));
const place = ({ file, line }) => (line ? `${file}:${line}` : file);

function card(title, aside, ...children) {
  return h("section.card", h("header", h("h2", title), aside), children);
}

const hint = (text) => h("span.dim.small.grow.cut", text);

function meter(part, whole, tone) {
  return h(`.meter.${tone}`, h("span", { style: { width: share(part, whole) } }));
}

function facts(...pairs) {
  return h("dl", pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));
}

/** A heading may end in classes for its column, as in "Calls.number". */
function table(selector, headings, rows) {
  const columns = headings.map((heading) => heading.split("."));
  const cell = (tag, n, content) => h([tag, ...columns[n].slice(1)].join("."), [content]);
  return h(
    `table${selector}`,
    h("thead", h("tr", columns.map(([title], n) => cell("th", n, title)))),
    h("tbody", rows.map((row) => h("tr", row.map((content, n) => cell("td", n, content))))),
  );
}

function unitName(unit, selector = "code") {
  const [, method, path] = /^([A-Z]+) (\/.*)$/s.exec(unit) ?? [];
  if (!method) return h(selector, unit);
  return [h(`span.method.${METHOD_TONES[method] ?? "plain"}`, method), " ", h(selector, path.split(/(?<=.\/)(?=.)/s).map((part) => h("span.segment", part)))];
}

function unitLink(service, unit) {
  const stop = data.journey.stops.find((each) => each.unit.id === unit && each.unit.service === service);
  return stop ? h("a", { href: stopLink(stop) }, unitName(unit)) : unitName(unit);
}

function symbolLink(file, symbol, text = symbol) {
  const target = graph.find(file, symbol);
  return target ? h("a", { href: target.href }, h("code", text)) : h("code", text);
}

function copyButton(text, label = "Copy") {
  const copy = async ({ target }) => {
    const copied = await navigator.clipboard?.writeText(visible(text)).then(() => true, () => false);
    target.textContent = copied ? "Copied" : "Select it to copy";
    setTimeout(() => (target.textContent = label), 1500);
  };
  return h("button", { onclick: copy }, label);
}

function shell(text) {
  const lines = text.trimEnd().split("\n");
  return h("pre.shell", lines.map((line) => h(line.startsWith("#") ? ".comment" : "", line || " ")));
}

function highlighted(text) {
  const parts = text.split(PYTHON);
  const kind = (n) => TOKEN_CLASSES[n % TOKEN_CLASSES.length];
  return parts.map((part, n) => (part && kind(n) ? h(`span.${kind(n)}`, part) : part));
}

/** `noteOn(number)` gives a line's sign, tone and explanation, or nothing. */
function source(lines, noteOn) {
  return h(".source", lines.map(({ number, text }) => {
    const [sign, tone, tip] = noteOn(number) ?? [];
    const beside = sign ? mark(sign, tone, tip) : h("span.mark");
    return h(`.${tone ?? ""}`, h("span.gutter", number), beside, h("span", highlighted(text)));
  }));
}

/** The searchable list at the left. A group is a title and its {href, words, content} items. */
function sidebar(placeholder, groups, current) {
  const list = h("nav.list", { "aria-label": placeholder });
  const draw = (query) => {
    const matches = (item) => matchesAll(item.words.toLowerCase(), query);
    const shown = groups.map(([title, items]) => [title, items.filter(matches)]).filter(([, items]) => items.length);
    const entry = ({ href, content }) => h("a.item", { href, "aria-current": href === current && "true" }, content);
    fill(list, shown.length ? shown.map(([title, items]) => [h("h3", title), items.map(entry)]) : empty("No match."));
  };
  return h("aside.side", searchBox(placeholder, draw), list);
}

const matchesAll = (text, query) => query.every((word) => text.includes(word));
const searches = {}; // by placeholder, so that a search outlasts a step to another item

function searchBox(placeholder, draw) {
  const search = (text) => draw((searches[placeholder] = text).toLowerCase().split(/\s+/).filter(Boolean));
  const input = h("input", { type: "search", placeholder: `${placeholder}  ( / )`, "aria-label": placeholder });
  input.addEventListener("input", () => search(input.value));
  search((input.value = searches[placeholder] ?? ""));
  return h(".search", input);
}

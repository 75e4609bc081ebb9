const stopLink = ({ unit }) => link("journey", unit.service, unit.id);
const isIgnored = ({ unit }) => unit.reason === data.ignored_reason;
const findingsOn = ({ unit }) =>
  data.report.findings.filter((f) => f.state === "open" && f.unit === unit.id && f.service === unit.service);

function standing(stop) {
  const defects = findingsOn(stop).filter((finding) => !isAdvice(finding)).length;
  if (defects) return ["!", "bad", `${count(defects, "open defect")}.`];
  if (stop.tried.exchanges.some((each) => each.failed)) return ["!", "warn", "It failed, with a fault that is not listed as open under this endpoint."];
  if (stop.unit.succeeded) return ["✓", "good", "Its handler ran and gave its normal answer."];
  if (isIgnored(stop)) return ["–", "plain", "The settings ignore it."];
  return stop.unit.calls ? ["?", "warn", whyNot(stop)] : ["○", "plain", whyNot(stop)];
}

const whyNot = ({ unit }) => `It ${unit.calls ? "never succeeded" : "was never tried"}: ${unit.reason}`;

function journeyView(address) {
  const { stops } = data.journey;
  if (!stops.length) return sheet(empty("No endpoint has been exercised. Run `vinv run --once`."));
  const at = address.length ? stops.findIndex((stop) => stopLink(stop) === link("journey", ...address)) : 0;
  const groups = [...Map.groupBy(stops, (stop) => stop.unit.service)].map(([service, each]) => [service, each.map(stopItem)]);
  return [
    sidebar("Search endpoints", groups, stops[at] && stopLink(stops[at])),
    sheet(stops[at] ? stopPage(stops, at) : empty(`This report has no ${address.join(" ")}.`)),
  ];
}

function stopItem(stop) {
  const { id, service } = stop.unit;
  const content = h(".row.stop", mark(...standing(stop)), unitName(id, "code.grow"));
  return { href: stopLink(stop), words: `${service} ${id}`, content };
}

function stopPage(stops, at) {
  const stop = stops[at];
  const step = (to, text, key) => stops[to] && h("a.button", { href: stopLink(stops[to]), tip: `${stops[to].unit.id} (${key})` }, text);
  const form = data.live && caseForm(stop);
  return [
    h(".row", h("h1.grow", unitName(stop.unit.id)), h("span.dim.small.number", `${at + 1} of ${stops.length}`),
      step(at - 1, "← Previous", "k"), step(at + 1, "Next →", "j")),
    !stop.unit.succeeded && note(whyNot(stop)),
    findingsOn(stop).map((finding) => h(`p.note.${toneOf(finding)}`,
      h("a", { href: link("findings", finding.id) }, shortened(finding.summary, 200)), finding.file && h("code.dim", ` ${place(finding)}`))),
    data.journey.notes.map((text) => note(text, "plain")),
    stop.unit.calls > 0 && h(".pair", latencyCard(stop), statusesCard(stop.tried)),
    stop.requests.length > 0 && requestsCard(stop.requests),
    stop.latency && linesCard(stop),
    exchangesCard(stop.tried, form),
    form ? form.element : h("p.dim.small", withCode("`vinv report --serve` adds a form here that saves an input of your own as a permanent case.")),
  ];
}

function latencyCard({ latency, unit }) {
  const figure = (name, ms, tip) => h("", { tip }, h("b", duration(ms)), h("span.dim.small", name));
  if (!latency) {
    return unit.median_ms !== null && card("Latency", hint("As the client saw it"), h(".pad.figures", figure("median", unit.median_ms)));
  }
  const { counts, edges_ms: edges } = latency;
  const most = Math.max(...counts);
  const bar = (requests, n) => h("span", {
    tip: `${count(requests, "request")} took ${duration(edges[n])} to ${duration(edges[n + 1])}`,
    style: { height: requests ? `max(3px, ${share(requests, most)})` : "0" },
  });
  return card("Latency", hint(`${count(latency.requests, "request")}, in the service, under the tracer`), h(".pad.stack",
    h(".figures", figure("median", latency.median_ms, "Half of the requests were quicker. Refused ones count too."),
      figure("95th percentile", latency.p95_ms, "19 requests in 20 were quicker."),
      figure("slowest", latency.max_ms, "Often the first, which warms caches.")),
    h(".histogram", counts.map(bar)),
    h(".row.between.dim.small", h("span", duration(edges[0])), h("span", "log scale"), h("span", duration(edges.at(-1))))));
}

function statusesCard({ statuses }) {
  const entries = Object.entries(statuses);
  const total = sum(entries, ([, times]) => times);
  return total > 0 && card("Answers", hint(`${count(total, "request")} while exploring`), h(".pad.stack", entries.map(([status, times]) =>
    h(".tally", statusBadge(status), meter(times, total, statusClass(status)[0]), h("span.number", digits(times))))));
}

function linesCard({ listings: numbers }) {
  const listings = numbers.map((number) => data.journey.listings[number]);
  if (!listings.length) return note("None of the repo's own functions ran for this endpoint.", "plain");
  const ran = sum(listings, (each) => each.ran.length);
  const total = ran + sum(listings, (each) => each.missed.length);
  return card("Lines", hint(`${ran} of ${total} ran, in the ${count(listings.length, "function")} that it reached`), listings.map(listing),
    h("p.pad.dim.small.foot", "A line counts if any request of the pass ran it. Strings that could be secrets are masked with *."));
}

function listing({ symbol, file, first_line: first, text, ran, missed }, position) {
  const failing = openDefects().filter((finding) => finding.file === file).map((finding) => finding.line);
  const noteOn = (line) => {
    if (failing.includes(line)) return ["▶", "bad", "An open defect was seen on this line."];
    if (missed.includes(line)) return ["○", "warn", "This line never ran."];
    return ran.includes(line) ? ["✓", "good", "This line ran."] : null;
  };
  const coverage = missed.length
    ? badge(`${count(missed.length, "line")} never ran`, "warn", "No request of this pass reached them.")
    : badge("every line ran", "good", "In this pass, for any endpoint.");
  return h("details.listing", { open: position === 0 || (missed.length > 0 && position < 5) },
    h("summary", symbolLink(file, symbol), hint(`${file}:${first}`), coverage),
    text.length ? source(text.map((line, n) => ({ number: first + n, text: line })), noteOn) : h("p.pad.dim", "The file has changed since."));
}

function exchangesCard({ exchanges }, form) {
  const part = (name, text) => text && h("pre", h("span.dim", `${name} `), text);
  const rows = exchanges.map((each) => [
    h("", statusBadge(each.status), h(".dim.small", duration(each.milliseconds))),
    h(".stack",
      h(".row.wrap.small", h("span.dim", `as ${each.identity}`),
        each.cause && h("span.toned.violet", { tip: "The kind of hostile value in this request." }, each.cause),
        form && h("button.inline", { onclick: () => form.startFrom(each), tip: "Copy this input into the form below." }, "Edit as a case")),
      part("path", each.path), part("query", each.query), part("headers", each.headers), part(each.encoding, each.body)),
    h(".stack", h("span.dim.small", each.media_type === "text/html" ? "text/html, its visible text" : each.media_type), h("pre", each.answer)),
  ]);
  return rows.length > 0 && card("Inputs and outputs tried", hint("A few of each status, redacted and cut short"),
    table(".exchanges", ["Status", "Sent", "Answered"], rows));
}

const ROWS_SHOWN = 12;

function overviewView() {
  const { report } = data;
  return sheet(
    verdictBanner(),
    data.notes.map((text) => note(text)),
    report.services.length > 0 && tiles(report),
    findingsCard("Open defects", openDefects()),
    uncheckedCard(report),
    findingsCard("Advice", openAdvice()),
    report.services.length > 0 && h(".pair", servicesCard(report), data.journey.stops.length > 0 && mosaicCard()),
    h("p.dim.small", `Written by vinv ${data.vinv} on ${moment(data.written)}.`),
  );
}

function verdictBanner() {
  const { report } = data;
  const [sign, tone, headline, tip] = {
    "problems-found": ["!", "bad", `Found ${count(openDefects().length, "defect")}`, "vinv exits with 1."],
    fine: ["✓", "good", "No defects found", "Checked, and fine. vinv exits with 0."],
    "could-not-check": ["?", "warn", "Could not check", "This is not a pass. vinv exits with 2."],
  }[data.verdict];
  const size = `${count(report.requests, "request")} in ${report.seconds.toFixed(1)} s`;
  const when = data.traced ? ` on ${moment(data.traced)}` : "";
  const detail = report.services.length ? `${size}${when}, seed ${report.seed}` : "Start with `vinv run --once`.";
  return h(".verdict", mark(sign, tone, tip), h("", h("h1", headline), h("p.dim", withCode(detail))));
}

function tiles({ coverage, findings }) {
  const wanted = data.journey.stops.filter((stop) => !isIgnored(stop));
  const others = ["fixed", "ignored"].map((state) => `${findings.filter((f) => f.state === state).length} ${state}`);
  const ratio = (title, part, whole, noun, href, tip) =>
    h("a.card.tile", { href, tip }, h("span.dim", title), h("b", whole ? percent(part, whole) : "–"),
      h("span.dim.small", whole ? `${digits(part)} of ${count(whole, noun)}` : "Not measured"), meter(part, whole, "info"));
  const open = openDefects().length;
  return h(".tiles",
    h("a.card.tile", { href: link("findings"), tip: "Defects that were seen, and not seen to be gone." },
      h("span.dim", "Open defects"), h(open ? "b.toned.bad" : "b", open), h("span.dim.small", others.join(", "))),
    ratio("Endpoints that succeeded", wanted.filter((stop) => stop.unit.succeeded).length, wanted.length, "endpoint",
      link("journey"), "The handler ran and gave its normal answer at least once."),
    ratio("Lines run", coverage.lines_run, coverage.lines_total, "line", link("journey"),
      "Of the repo's own Python, without tests and migrations."),
    ratio("Functions run", coverage.symbols_run, coverage.symbols_total, "function", link("graph"),
      "Of the repo's own Python, without tests and migrations."),
  );
}

function findingsCard(title, findings) {
  if (!findings.length) return null;
  const rows = findings.slice(0, ROWS_SHOWN).map((finding) => [
    kindBadge(finding),
    h("a", { href: link("findings", finding.id) }, shortened(finding.summary, 140)),
    finding.file ? h("code", place(finding)) : h("span.dim", { tip: NO_OWN_LINE }, "in a library"),
    unitName(finding.unit),
  ]);
  const more = findings.length > ROWS_SHOWN && h("a.small", { href: link("findings") }, `See all ${findings.length}`);
  return card(title, [hint(""), more], table(".findings", ["Kind.tight", "What", "Where", "Seen on"], rows));
}

const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function uncheckedCard({ services, identities, unchecked, leftovers }) {
  const gaps = [
    ...services.filter((s) => s.state !== "served").map((s) => `${s.name} ${s.state}: ${s.reason ?? "no reason is known"}`),
    ...unchecked,
    ...identities.filter((each) => !each.logged_in).map((each) => `No login as ${each.name}: ${each.detail}`),
  ];
  const stuck = data.journey.stops.filter((stop) => !stop.unit.succeeded);
  const reasons = [...Map.groupBy(stuck, (stop) => stop.unit.reason ?? "no reason is known")];
  const limits = services.flatMap((service) => service.limits.map((limit) => `${service.name}: ${limit}`));
  const line = (sign, tone, tip, content) => h(".pad.row", mark(sign, tone, tip), h(".grow", content));
  const lines = [
    leftovers.length > 0 && line("!", "bad", "Remove these by hand.",
      h("a", { href: link("findings", "cleanup") }, `${count(leftovers.length, "write")} could not be undone`)),
    gaps.map((gap) => line("?", "warn", "Work that was skipped. It never counts as a pass.", h("p.lines", withCode(gap)))),
    stuck.length > 0 && line("?", "warn", "What lies past the refusal was not exercised.", stuckEndpoints(stuck, reasons)),
    limits.map((limit) => line("i", "plain", "A limit of this run. It does not change the exit code.", withCode(limit))),
  ].flat().filter(Boolean);
  const whole = line("✓", "good", "No service, login or endpoint was left out.", "Nothing was skipped.");
  return card("What could not be checked", null, lines.length ? lines : whole);
}

function stuckEndpoints(stuck, reasons) {
  const rows = reasons.sort(([, a], [, b]) => b.length - a.length).map(([reason, stops]) => [
    reason,
    h(".stack", stops.map((stop) => h("a", { href: stopLink(stop) }, unitName(stop.unit.id)))),
  ]);
  return h("details", { open: stuck.length <= 5 },
    h("summary", `${count(stuck.length, "endpoint")} never succeeded`), table(".halves", ["Why", "Endpoints"], rows));
}

function servicesCard({ services, identities }) {
  return card("Services", null, services.map((service) => h(".pad.stack",
    h(".row", h("b", service.name), marker("service", service.state),
      service.state === "served" && badge(`isolation: ${service.isolation}`, service.isolation === "none" ? "warn" : "plain",
        "What kept the service away from your files and network.")),
    identities.filter((each) => each.service === service.name && each.logged_in)
      .map((each) => h("p.small.dim", h("b", each.name), ` ${each.detail}`)),
  )));
}

function mosaicCard() {
  const square = (stop) => {
    const [sign, tone, meaning] = standing(stop);
    return h(`a.${tone}`, { href: stopLink(stop), tip: `${stop.unit.id}\n${meaning}`, "aria-label": stop.unit.id }, sign);
  };
  return card("Endpoints", hint("One square each"), h(".pad.mosaic", data.journey.stops.map(square)));
}

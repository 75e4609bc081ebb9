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
    report.campaign && campaignCard(report.campaign),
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
  const { campaign } = report;
  const work = [
    (report.requests > 0 || !campaign) && count(report.requests, "request"),
    campaign && count(sum(campaign.techniques, (each) => each.probes), "probe"),
  ];
  const size = `${work.filter(Boolean).join(" and ")} in ${(campaign?.seconds ?? report.seconds).toFixed(1)} s`;
  const when = data.traced ? ` on ${moment(data.traced)}` : "";
  const detail = report.services.length ? `${size}${when}, seed ${report.seed}` : "Start with `vinv run --once`.";
  return h(".verdict", mark(sign, tone, tip), h("", h("h1", headline), h("p.dim", withCode(detail))));
}

function tiles({ coverage, findings, campaign }) {
  const wanted = data.journey.stops.filter((stop) => !isIgnored(stop));
  const others = ["fixed", "ignored"].map((state) => `${findings.filter((f) => f.state === state).length} ${state}`);
  const ratio = (title, part, whole, noun, href, tip) =>
    h("a.card.tile", { href, tip }, h("span.dim", title), h("b", whole ? percent(part, whole) : "–"),
      h("span.dim.small", whole ? `${digits(part)} of ${count(whole, noun)}` : "Not measured"), meter(part, whole, "info"));
  const open = openDefects().length;
  const called = campaign?.functions ?? [];
  return h(".tiles",
    h("a.card.tile", { href: link("findings"), tip: "Defects that were seen, and not seen to be gone." },
      h("span.dim", "Open defects"), h(open ? "b.toned.bad" : "b", open), h("span.dim.small", others.join(", "))),
    wanted.length > 0 && ratio("Endpoints that succeeded", wanted.filter((stop) => stop.unit.succeeded).length, wanted.length,
      "endpoint", link("journey"), "The handler ran and gave its normal answer at least once."),
    called.length > 0 && ratio("Functions that returned", called.filter((each) => each.succeeded).length, called.length,
      "public function", link("graph"), "The campaign called it directly, and at least one call returned."),
    ratio("Your lines run", coverage.lines_run, coverage.lines_total, "line", link("journey"),
      "Of the repo's own Python, without tests and migrations."),
    ratio("Your functions run", coverage.symbols_run, coverage.symbols_total, "function", link("graph"),
      "Of the repo's own Python, without tests and migrations."),
  );
}

function findingsCard(title, findings) {
  if (!findings.length) return null;
  const rows = findings.slice(0, ROWS_SHOWN).map((finding) => [
    kindBadge(finding),
    h("a", { href: link("findings", finding.id) }, shortened(finding.summary, 140)),
    finding.file ? h("code", place(finding)) : h("span.dim", { tip: NO_OWN_LINE }, "no line of yours"),
    unitName(finding.unit),
  ]);
  const more = findings.length > ROWS_SHOWN && h("a.small", { href: link("findings") }, `See all ${findings.length}`);
  return card(title, [hint(""), more], table(".findings", ["Kind.tight", "What", "Where", "Seen on"], rows));
}

const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function uncheckedCard({ services, identities, unchecked, leftovers, campaign }) {
  const gaps = [
    ...services.filter((s) => s.state !== "served").map((s) => `${s.name} ${s.state}: ${s.reason ?? "no reason is known"}`),
    ...unchecked,
    ...data.unprofiled.map((gap) => `In the latest profile: ${gap}`),
    ...identities.filter((each) => !each.logged_in).map((each) => `No login as ${each.name}: ${each.detail}`),
  ];
  const short = data.journey.stops.filter((stop) => !stop.unit.succeeded);
  const [stuck, untried] = [short.filter((stop) => stop.unit.calls), short.filter((stop) => !stop.unit.calls)];
  const endpoints = (stops, fate) => byReason(`${count(stops.length, "endpoint")} ${fate}`, stops, (stop) => stop.unit.reason,
    (stop) => h("a", { href: stopLink(stop) }, unitName(stop.unit.id)));
  const uncalled = campaign?.functions.filter((each) => !each.succeeded) ?? [];
  const limits = services.flatMap((service) => service.limits.map((limit) => `${service.name}: ${limit}`));
  const line = (sign, tone, tip, content) => h(".pad.row", mark(sign, tone, tip), h(".grow", content));
  const lines = [
    leftovers.length > 0 && line("!", "bad", "Remove these by hand.",
      h("a", { href: link("findings", "cleanup") }, `${count(leftovers.length, "write")} could not be undone`)),
    gaps.map((gap) => line("?", "warn", "Work that was skipped. It never counts as a pass.", h("p.lines", withCode(gap)))),
    stuck.length > 0 && line("?", "warn", "What lies past the refusal was not exercised.", endpoints(stuck, "never succeeded")),
    untried.length > 0 && line("○", "plain", "vinv did not explore them.", endpoints(untried, "not tried")),
    uncalled.length > 0 && line("?", "warn", "No input that vinv made got them to return.",
      byReason(`${count(uncalled.length, "function")} never returned`, uncalled, (each) => each.reason, (each) => h("code", each.id))),
    limits.map((limit) => line("i", "plain", "A limit of this run. It does not change the exit code.", withCode(limit))),
  ].flat().filter(Boolean);
  const whole = line("✓", "good", "No service, login or endpoint was left out.", "Nothing was skipped.");
  return card("What could not be checked", null, lines.length ? lines : whole);
}

function byReason(summary, items, reasonOf, draw) {
  const groups = [...Map.groupBy(items, (item) => reasonOf(item) || "no reason is known")];
  const rows = groups.sort(([, a], [, b]) => b.length - a.length).map(([reason, each]) => [reason, h(".stack", each.map(draw))]);
  return h("details", { open: items.length <= 5 }, h("summary", summary), table(".halves", ["Why", "Which"], rows));
}

function campaignCard({ oracles, techniques, advice }) {
  const rows = oracles.map(({ name, targets, reason }) => {
    const own = techniques.filter((each) => each.oracle === name);
    return [
      h("b", name),
      targets ? count(targets, "target") : [badge("not armed", "plain", "It had nothing to try here."), " ", withCode(reason)],
      ...(own.length
        ? [digits(sum(own, (each) => each.probes)), duration(1000 * sum(own, (each) => each.seconds)), sum(own, (each) => each.defects)]
        : ["", "", ""]),
    ];
  });
  return card("Campaign", hint("How the budget was spent"),
    table("", ["Oracle.tight", "On", "Probes.number", "Time.number", "New defects.number"], rows),
    advice.map((text) => h(".pad.row.foot", mark("i", "warn", "Advice does not set the exit code."), h("p.lines", withCode(text)))));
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
  return card("Endpoints", hint("✓ succeeded, ! failed, ? never succeeded, ○ not tried"), h(".pad.mosaic", data.journey.stops.map(square)));
}

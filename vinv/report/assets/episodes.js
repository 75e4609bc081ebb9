const DIFF_LINES = [
  [/^(\+\+\+|---|diff |index )/, ".comment"],
  [/^@@/, ".info"],
  [/^\+/, ".good.added"],
  [/^-/, ".bad"],
];

function episodeItem(episode) {
  const { id, state, finding, attempts } = episode;
  const sign = mark("◆", ...MARKERS.episode[state]);
  const detail = `${finding.exception ?? finding.kind} ${finding.id} · ${count(attempts.length, "attempt")}`;
  return listed(link("findings", "episode", id), `episode ${id} ${state} ${detail}`, sign, state, id, detail, () => episodePage(episode));
}

function episodePage(episode) {
  const { finding, mutation, stall } = episode;
  return [
    h(".stack",
      h(".row", marker("episode", episode.state), h("a.mono", { href: link("findings", "episode", episode.id) }, episode.id)),
      h("h1", "Episode on ", h("a", { href: link("findings", finding.id) }, shortened(finding.summary, 120))),
      h("p.dim", withCode(episode.detail))),
    h(".card.pad", facts(
      ["Agent", episode.agent],
      ["Began", moment(episode.started * 1000)],
      ["Attempts", `${episode.attempts.length} of ${episode.allowed}`],
      ["Hidden cases", episode.concealment],
      ["Mutants", mutation && [`${mutation.tried - mutation.survivors.length} of ${mutation.tried} caught`, mutation.survivors.map((each) => h("pre.dim", `not caught: ${each}`))]])),
    stall && note(`Stalled: ${stall.reason}\n${stall.evidence}`),
    episode.disputes.map((dispute) => note(`Disputed: ${dispute.reason}`)),
    gainsCard(finding.id),
    episode.attempts.toReversed().map((attempt) => attemptCard(attempt, attempt.number === episode.applied)),
  ];
}

function attemptCard({ number, verdict, diff, said, seconds }, isApplied) {
  const unexecuted = verdict.unexecuted.slice(0, 20).map(place).join(", ");
  const applied = isApplied && badge("applied", "info", "This patch was applied to the working tree.");
  return card(`Attempt ${number}`, [marker("episode", verdict.verdict), applied, hint(seconds ? `The agent took ${duration(seconds * 1000)}` : ""), diff && copyButton(diff, "Copy the patch")],
    verdict.gates.length > 0 && table("", ["Gate.tight", "Outcome.tight", "Detail"], verdict.gates.map(gateRow)),
    unexecuted && h("p.pad.small", "Changed lines that never ran: ", h("code", unexecuted)),
    diff && patch(diff),
    said && h("details.pad", h("summary.dim.small", "What the agent said"), h("pre", said)));
}

function gateRow(gate) {
  const objection = (prefix) => (each) => h("p.small", prefix, each.detail, each.file && h("code.dim", ` ${place(each)}`));
  const objections = gate.objections.filter((each) => !gate.detail.includes(each.detail));
  return [h("b", gate.name), marker("gate", gate.outcome), [
    h("p.lines", withCode(gate.detail)), objections.map(objection("")), gate.accepted.map(objection("Accepted: ")),
    gate.notes.map((text) => h("p.dim.small", text)),
  ]];
}

function patch(diff) {
  const line = (text) => h(DIFF_LINES.find(([pattern]) => pattern.test(text))?.[1] ?? "", text || " ");
  return h(".source.patch", diff.trimEnd().split(/\r?\n/).map(line));
}

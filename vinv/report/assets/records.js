// The latest regression diffs, and the ledger of writes to a service that vinv did not start.

const DIFF_KINDS = ["contract", "behavior", "perf", "environment"];
const isOutstanding = (write) => MARKERS.write[write.state][0] === "bad";

function regressItem() {
  const result = data.regress?.result;
  const degraded = result?.diffs.filter((diff) => diff.direction === "degraded").length;
  const sign = degraded && !result.accepted ? mark("●", "bad", "Some answers are worse than their baselines.") : h("span.mark");
  const detail = result ? `${degraded} degraded, ${result.unchanged} unchanged, ${result.skipped.length} skipped` : "Not run yet";
  return listed(link("findings", "regress"), "regression diffs", sign, "Regression diffs", "", detail, regressPage);
}

function regressPage() {
  if (!data.regress) return [h("h1", "Regression diffs"), empty("`vinv regress` replays the banked cases against today's code.")];
  const { result, finished } = data.regress;
  const byKind = Map.groupBy(result.diffs, (diff) => diff.kind);
  const tile = (kind) => h(".card.tile", { tip: MARKERS.diff[kind][1] }, h("span.dim", kind), h("b", byKind.get(kind)?.length ?? 0));
  return [
    h("", h("h1", "Regression diffs"), h("p.dim", `Replayed on ${moment(finished)}. ${count(result.unchanged, "case")} did not change.`)),
    result.accepted && note("These answers were accepted as the new baselines.", "plain"),
    h(".tiles", DIFF_KINDS.map(tile)),
    DIFF_KINDS.filter((kind) => byKind.has(kind)).map((kind) => card(marker("diff", kind), null, byKind.get(kind).map(diffRow))),
    result.skipped.length > 0 && card("Skipped", hint("These never count as passed"),
      table(".halves", ["Endpoint", "Why"], result.skipped.map(({ unit, reason }) => [unitName(unit), withCode(reason)]))),
  ];
}

function diffRow(diff) {
  return h(".pad.stack",
    h(".row", marker("diff", diff.direction), h("span.grow", unitLink(diff.service, diff.unit)),
      diff.case_name && h("span.dim", `your case: ${diff.case_name}`), diff.reproduce && copyButton(diff.reproduce)),
    h("p", diff.detail),
    diff.reproduce && h("details", h("summary.dim.small", "Shell lines that repeat it"), shell(diff.reproduce)));
}

function cleanupItem() {
  const left = data.writes.filter(isOutstanding).length;
  const sign = left ? mark("●", "bad", "Some records are still in the service.") : h("span.mark");
  const detail = data.writes.length ? `${count(data.writes.length, "write")}, ${left} left behind` : "Nothing to clean up";
  return listed(link("findings", "cleanup"), "cleanup ledger", sign, "Cleanup ledger", "", detail, cleanupPage);
}

function cleanupPage() {
  const writes = data.writes.toSorted((a, b) => isOutstanding(b) - isOutstanding(a));
  const rows = writes.map((write) => [
    marker("write", write.state), unitName(`${write.method} ${write.path}`), write.identity, h("code", write.record), write.detail,
  ]);
  return [
    h("h1", "Cleanup ledger"),
    rows.length
      ? card("Writes to a service that you started", hint("Those left behind come first"), table("", ["State.tight", "Request", "As", "Made", "Detail"], rows))
      : empty("vinv has not written to a service that you started. Those that it starts itself have throwaway data."),
  ];
}

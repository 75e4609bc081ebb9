// What vinv has learned about evidence packs and search, and what blocks each candidate.

const EFFECT_VERDICTS = {
  helps: ["good", "The whole interval shows a gain."],
  hurts: ["bad", "The whole interval shows a loss."],
  unclear: ["plain", "The interval includes no change."],
  "not-enough-data": ["plain", "Every pack needs a few outcomes first."],
};
const CONDITION_STATES = {
  true: ["holds", "good", "This condition is met."],
  false: ["blocks", "warn", "It is not promoted while this fails."],
  null: ["not judged", "plain", "There is too little to judge it by, which also blocks."],
};

const signed = (value) => `${value < 0 ? "" : "+"}${value.toFixed(2)}`;
const spanned = ({ estimate, low, high }, format) => `${format(estimate)} (${format(low)} to ${format(high)})`;
const leftOut = (reasons) => Object.entries(reasons).map(([reason, number]) => h("p.dim.small", `${digits(number)} left out: ${reason}.`));

function learningView() {
  const { learning } = data;
  if (!learning) return sheet(h("h1", "Learning"), empty("`vinv learn` says what has been learned."));
  return sheet(
    h("", h("h1", "Learning"), h("p.dim", "Learned in this repo and kept on this machine. What counts as a defect or a fix is never learned.")),
    learning.notes.map((text) => note(text)),
    packsCard(learning.packs, learning.enabled),
    retrievalCard(learning.retrieval),
    h(".pair", learning.retrieval.candidates.map(candidateCard)),
  );
}

function packsCard({ summary, left_out, arms, effects }, isOn) {
  const row = (arm) => [
    h("code", arm.name), `${(100 * arm.propensity).toFixed(1)}%`, digits(arm.decisions), digits(arm.outcomes),
    arm.reward ? spanned(arm.reward, (value) => value.toFixed(2)) : "–",
  ];
  const effect = ({ verdict, change, summary }) => h(".stack",
    h(".row", badge(verdict.replaceAll("-", " "), ...EFFECT_VERDICTS[verdict]), h("span.grow", summary)),
    intervalBar(change, signed, EFFECT_VERDICTS[verdict][0]));
  return card("Evidence packs", hint("What an agent is handed with a finding"),
    h(".pad.stack", h("p", summary), leftOut(left_out), h(".pair", effects.map(effect))),
    table("", ["Pack", isOn ? "Next fix.number" : "When on.number", "Episodes.number", "Outcomes.number", "Reward (95% interval).number"], arms.map(row)));
}

function retrievalCard({ summary, left_out, history }) {
  return card("Search", hint("How many results a query gets"),
    h(".pad.stack", h("p", summary), leftOut(left_out)),
    history.length > 0 && table("", ["When.tight", "Change"], history.toReversed().map(({ at, detail }) => [moment(at * 1000), detail])));
}

function candidateCard({ top_k, pulls, gains, conditions }) {
  return card(`${top_k} results`, hint(count(pulls, "pull")),
    gains && h(".pad.stack",
      facts(["Doubly robust gain", signed(gains.doubly_robust.estimate)], ["IPS", spanned(gains.ips, signed)], ["SNIPS", spanned(gains.snips, signed)]),
      intervalBar(gains.doubly_robust, signed, "info")),
    table("", ["State.tight", "Condition"], conditions.map(({ holds, detail }) => [badge(...CONDITION_STATES[holds]), detail])));
}

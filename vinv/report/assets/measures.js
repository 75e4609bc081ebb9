// The figures behind advice, and what a patch was measured to gain.

const GAIN_OUTCOMES = {
  proven: ["good", "The whole confidence interval shows a gain."],
  wrong: ["bad", "The patch changed what the code answers."],
  "no-faster": ["bad", "The measurements show no gain."],
  "too-noisy": ["warn", "The measurements vary too much to tell."],
  "not-measured": ["warn", "It could not be measured."],
};
const PLOT = { width: 440, height: 130 };

const bytes = (size) => (size < 1024 ? `${Math.round(size)} B` : size < 2 ** 20 ? `${(size / 1024).toFixed(1)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`);
const asShare = (value) => `${Math.round(value * 100)}%`;

/** An unbounded end of an interval arrives as null. */
function intervalBar(interval, format, tone) {
  const { estimate, low, high, confidence } = interval ?? {};
  if (![estimate, low, high].every(Number.isFinite)) return null;
  const [least, most] = [Math.min(0, low), Math.max(0, high)];
  const at = (value) => 4 + (92 * (value - least)) / (most - least || 1);
  const words = `${asShare(confidence)} confidence interval: ${format(low)} to ${format(high)}`;
  return h("", { tip: `${words}.\nThe dot is the estimate, ${format(estimate)}. The dashed line is no gain.` },
    h(`.interval.${tone}`, h(".zero", { style: { left: `${at(0)}%` } }),
      h(".range", { style: { left: `${at(low)}%`, width: `${at(high) - at(low)}%` } }),
      h(".estimate", { style: { left: `${at(estimate)}%` } })),
    h(".dim.small", words));
}

function plot({ x_label, y_label, x, y, fitted }) {
  const [right, top] = [Math.max(...x) || 1, Math.max(...y, ...fitted) || 1];
  const point = (value, n) => [(PLOT.width * x[n]) / right, PLOT.height * (1 - value / top)];
  const round = (value) => digits(Number(value.toPrecision(3)));
  const spot = (value, n) => h("path.spot", { d: `M${point(value, n)} h0`, tip: `${x_label}: ${round(x[n])}\n${y_label}: ${round(value)}` });
  return h(".stack.plot.dim.small",
    h("span", `${y_label}, 0 to ${round(top)}`),
    h("svg", { viewBox: `-6 -6 ${PLOT.width + 12} ${PLOT.height + 12}`, role: "img", "aria-label": `${y_label} by ${x_label}` },
      h("path.axis", { d: `M0,0 V${PLOT.height} H${PLOT.width}` }),
      fitted.length > 0 && h("path.fit", { d: `M${fitted.map(point).join(" L")}`, tip: "The fitted model." }), y.map(spot)),
    h("span.number", `${x_label}, 0 to ${round(right)}`));
}

function measuresCard({ id, advice }) {
  if (!advice) return null;
  const format = advice.saving_unit === "ms" ? duration : bytes;
  const figure = (value, name) => h("", h("b", value), h("span.dim.small", name));
  return [
    card("What could be won", hint(advice.capture ? "Estimated from a trace" : "Predicted: the most that a fix could win"), h(".pad.pair",
      h(".stack.start",
        h(".figures", figure(format(advice.saving), "of each request"), figure(asShare(advice.share), "of what it costs now")),
        intervalBar(advice.interval, format, "info"), advice.evidence.map((sentence) => h("p", withCode(sentence)))),
      advice.series?.x.length > 0 && plot(advice.series))),
    gainsCard(id),
  ];
}

function gainsCard(id) {
  const rows = data.gains.filter((gain) => gain.finding === id).map((gain) => {
    const [tone, tip] = GAIN_OUTCOMES[gain.outcome];
    const format = gain.measure.startsWith("time") ? duration : bytes;
    return [
      badge(gain.outcome.replaceAll("-", " "), tone, tip),
      h("", gain.before !== null && gain.after !== null && h("b", `${format(gain.before)} → ${format(gain.after)}`), h(".dim.small", gain.detail)),
      gain.predicted === null ? "" : asShare(gain.predicted),
      Number.isFinite(gain.interval?.estimate) ? asShare(gain.interval.estimate) : "",
      intervalBar(gain.interval, asShare, tone),
    ];
  });
  return rows.length > 0 && card("Measured gains", hint("Each patch against the code before it"),
    table(".gains", ["Outcome.tight", "For one request", "Predicted.number", "Measured.number", ""], rows));
}

// Every marker's tone, and the words that it shows on hover.

const MARKERS = {
  state: {
    open: ["bad", "Seen, and not seen to be gone."],
    fixed: ["good", "A later check no longer showed it."],
    ignored: ["plain", "The settings ignore it, so it does not set the exit code."],
  },
  repeats: {
    confirmed: ["plain", "It failed again from a clean state."],
    flaky: ["warn", "It did not fail again from a clean state."],
    unconfirmed: ["warn", "It was seen, but not tried again from a clean state."],
  },
  service: {
    served: ["good", "It started and answered requests."],
    failed: ["bad", "It did not start, so nothing in it was checked."],
    skipped: ["warn", "vinv did not try to start it."],
  },
  gate: {
    passed: ["good", "The gate ran, and the change passed it."],
    failed: ["bad", "The gate ran, and the change failed it."],
    "not-applicable": ["plain", "There was nothing for this gate to check."],
    "not-run": ["warn", "The gate did not run. That never counts as a pass."],
  },
  episode: {
    preparing: ["info", "The acceptance cases are being derived."],
    working: ["info", "The agent is editing."],
    judging: ["info", "The patch is going through the gates."],
    applying: ["info", "The verified patch is being applied."],
    waiting: ["warn", "Its evidence is in a file, for you or your editor's agent."],
    stalled: ["warn", "Two attempts failed alike. You decide whether it goes on."],
    reopened: ["warn", "The next `vinv fix` carries it on."],
    verified: ["good", "The patch passed every gate that applies."],
    rejected: ["bad", "The patch failed a gate."],
    inconclusive: ["warn", "A gate could not be run, so the patch is not known to be good."],
    declined: ["plain", "The agent answered that it cannot fix this."],
    interrupted: ["warn", "It was stopped before a verdict."],
    reverted: ["plain", "Its patch was undone."],
  },
  diff: {
    contract: ["violet", "A status, a media type or a field's type changed, or a refusal was lifted."],
    behavior: ["violet", "A value, an order or a page's text changed, or an invariant broke."],
    perf: ["violet", "The median of five replays moved by at least 3 times and 50 ms."],
    environment: ["violet", "The answer differs though the code is the same."],
    degraded: ["bad", "Worse than the baseline."],
    improved: ["good", "Better than the baseline."],
  },
  write: {
    pending: ["bad", "It was about to be sent, and may or may not have landed."],
    refused: ["plain", "The service turned it away."],
    applied: ["plain", "It changed or removed a record that vinv had made."],
    planted: ["bad", "It made a record that is still there."],
    removed: ["good", "The record that it made is gone."],
    left: ["bad", "It made, or may have made, something that vinv could not remove."],
  },
  dead: {
    "no-references": ["warn", "It never ran, and nothing refers to it."],
    "reached-from-live-code": ["plain", "It never ran, but code that did run refers to it."],
  },
};

const STATUS_CLASSES = {
  0: ["bad", "No answer: the connection dropped or timed out."],
  1: ["plain", "An interim answer."],
  2: ["good", "Accepted."],
  3: ["info", "Redirected."],
  4: ["plain", "Refused. That is the right answer to bad input."],
  5: ["bad", "The server failed."],
};

const badge = (text, tone, tip) => h(`span.badge.${tone}`, { tip }, text);
const mark = (sign, tone, tip) => h(`span.mark.${tone}`, { tip, role: "img", "aria-label": tip }, sign);
const marker = (family, word) => badge(word.replaceAll("-", " "), ...MARKERS[family][word]);
const statusClass = (status) => STATUS_CLASSES[Math.min(5, Math.floor(status / 100))];
const statusBadge = (status) => badge(Number(status) || "no answer", ...statusClass(status));

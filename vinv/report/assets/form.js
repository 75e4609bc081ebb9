// The form that saves a user's input to vinv-cases.toml. Only `vinv report --serve` shows it.

const IDENTITIES = ["anonymous", "user", "other-user", "admin"];
const ENCODINGS = ["none", "json", "form", "multipart", "raw"];

function caseForm({ unit, tried }) {
  const options = (values) => values.map((value) => h("option", value));
  const field = (label, control, selector = "") => h(`label${selector}`, label, control);
  const area = (name, placeholder) => h("textarea", { name, placeholder, rows: 3, spellcheck: "false" });
  const outcome = h(".grow", { role: "status" });
  const form = h("form.pad.stack", { oninput: () => (form.dataset.edited = "true") },
    h(".fields",
      field("Name", h("input", { name: "name", required: true, maxlength: 200, placeholder: "What it shows" })),
      field("Sent as", h("select", { name: "identity" }, options(IDENTITIES))),
      field("Expected status", h("input", { name: "status", type: "number", min: 100, max: 599, placeholder: "Any normal answer" })),
      field("Path values, as JSON", area("path", "{}")),
      field("Query, as JSON", area("query", '{"page": 2}')),
      field("Headers, as JSON", area("headers", "{}")),
      field("Kind of body", h("select", { name: "encoding" }, options(ENCODINGS))),
      field("Body, as JSON unless it is raw", area("body", '{"name": "value"}'), ".wide")),
    h(".row", h("button.primary", "Save as a permanent case"), outcome));
  const put = (values) => Object.entries(values).forEach(([name, value]) => (form.elements[name].value = value));
  const parameters = [...unit.id.matchAll(/\{([^{}/]+)\}/g)].map(([, name]) => [name, 1]);
  const { identity = "anonymous", encoding = "none" } = tried.exchanges[0] ?? {};
  put({ path: parameters.length ? JSON.stringify(Object.fromEntries(parameters)) : "", identity, encoding });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const entered = Object.fromEntries(new FormData(form));
    const draft = { ...entered, status: Number(entered.status) || null, service: unit.service, request: unit.id };
    const answer = await ask("cases", { method: "POST", body: JSON.stringify(draft) });
    if (answer?.saved) delete form.dataset.edited;
    fill(outcome, answer?.saved
      ? note(`Saved to \`${answer.saved}\`. Commit it: \`vinv regress\` runs it, and \`vinv run\` explores from it.`, "good")
      : note(answer?.error ?? "Not saved: `vinv report --serve` has stopped.", "bad"));
  });

  const startFrom = ({ identity, path, query, headers, encoding, body }) => {
    put({ identity, path, query, headers, encoding, body });
    form.elements.name.focus();
  };
  return { element: card("Add your own case", hint("It runs from a clean state, with only seeded data"), form), startFrom };
}

/** The server's JSON answer, or null if there is none. */
async function ask(path, options = {}) {
  const token = new URLSearchParams(location.search).get("token");
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  try {
    return await (await fetch(path, { ...options, headers })).json();
  } catch {
    return null;
  }
}

// Everything on the page is built here from text nodes, so that no app's text can become markup.

const UNSEEN = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

function visible(text) {
  return String(text).replace(UNSEEN, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** h("a.item", {href, tip, style, onclick}, ...children). Children that are false or null drop out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else element.setAttribute(name === "tip" ? "data-tip" : name, visible(value));
  }
  return fill(element, children);
}

function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren();
  for (const child of shown) element.append(child instanceof Node ? child : visible(child));
  return element;
}

const byId = (id) => document.getElementById(id);
const link = (...parts) => "#" + parts.map(encodeURIComponent).join("/");
const digits = (number) => number.toLocaleString("en");
const count = (number, noun) => `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, whole) => `${whole ? Math.floor((100 * part) / whole + 1e-9) : 0}%`; // 100 * x / x can fall short of 100
const share = (part, whole) => `${whole ? (100 * part) / whole : 0}%`;
const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const greatest = (items, measure) => items.reduce((most, item) => Math.max(most, measure(item)), 0);
const heaviestFirst = (nodes, measure) => nodes.map((node) => [measure(node), node]).sort(([a], [b]) => b - a).map(([, node]) => node);

function duration(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 0.1 ? `${Math.round(ms * 1000)} µs` : `${ms.toFixed(ms < 1 ? 2 : ms < 100 ? 1 : 0)} ms`;
}

function showTip(event) {
  const tip = byId("tip");
  const owner = event.target.closest?.("[data-tip]");
  tip.hidden = !owner;
  if (!owner) return;
  tip.textContent = owner.dataset.tip;
  tip.style.left = tip.style.top = "0";
  const box = owner.getBoundingClientRect();
  const left = Math.min((event.clientX ?? box.left) - 12, innerWidth - tip.offsetWidth - 8);
  const fitsBelow = box.bottom + tip.offsetHeight + 12 < innerHeight;
  tip.style.left = `${Math.max(8, left)}px`;
  tip.style.top = `${fitsBelow ? box.bottom + 6 : Math.max(8, box.top - tip.offsetHeight - 6)}px`;
}

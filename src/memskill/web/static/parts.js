// The pieces that several views share.

import { address, entryAddress } from "./api.js";
import { fill, h, noteFailure, svg } from "./dom.js";
import { overview, sideOf } from "./vaults.js";
import { plain } from "./words.js";

const ICONS = {
  knows: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  entries: "M3 4h10M3 8h10M3 12h6",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  timeline: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3l2 1.5",
  graph: "M4 2.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3zM12 4.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3zM7 10.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3zM5.5 4.4l5 1.2M4.5 5.5l2 5M11 7.2l-3 3.6",
  health: "M1.5 8.5h3l2-5 3 9 2-4h3",
  prompt: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5L14 14",
  theme: "M13.5 9.5A5.7 5.7 0 0 1 6.5 2.5a5.7 5.7 0 1 0 7 7z",
  keys: "M1.5 4h13v8h-13zM4.5 6.8h0M7 6.8h0M9 6.8h0M11.5 6.8h0M5.5 9.5h5",
  plus: "M8 3v10M3 8h10",
  back: "M10 3L5 8l5 5",
  close: "M4 4l8 8M12 4l-8 8",
};
const SIDES = { shared: "Your team gets it", private: "Only you, in this project", personal: "Only you, in all your projects", mounted: "Read from a mounted folder" };
const DOUBLE_CLICK = { milliseconds: 500, pixels: 8 };

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
export const key = (name) => h("kbd", { "aria-hidden": "true" }, name);
export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const confidence = (entry) => h("span.confidence", { "data-is": entry.confidence }, entry.confidence);
export const side = ({ vault }) => h("span.side", { "data-is": sideOf(vault), title: SIDES[sideOf(vault)] }, sideOf(vault));
export const status = (entry) => entry.status !== "active" && badge(entry.status, "warning");
// The vault's own folders say no more than an entry's type does.
export const group = (entry) => !["", "memory/", "experience/"].includes(entry.group) && h("span", entry.group);
export const quote = (entry) => entry.quote && h("figure.quote", h("blockquote", entry.quote), h("figcaption", "The user’s words"));
export const entryLink = (entry) => h("a", { href: entryAddress(entry) }, plain(entry.title) || entry.id);
export const section = (title, ...children) => h("section", h("h2", title), children);

/** A message of memskill's, whose commands stand between backticks. */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
export const notice = (text, tone = "warning") => h("p.notice", { class: tone, role: tone === "error" && "alert" }, prose(text));
export const notices = (warnings) => warnings.map((warning) => notice(warning.message));
export const empty = (title, ...more) => h("div.empty", h("h2", title), more.map((m) => (typeof m === "string" ? h("p", prose(m)) : m)));
export const failing = (element) => (error) => {
  noteFailure();
  return fill(element, notice(error.message, "error"));
};

export function welcome() {
  const steps = [
    !overview.has_vault && ["Make a vault for this project", "memskill init"],
    ["Connect your agent", "memskill install claude"],
    ["Tell it something worth keeping, or save it yourself", 'memskill remember "Install with pnpm"'],
  ];
  return empty(
    "Nothing is remembered yet",
    "What you and your agent save appears here, and comes back when a prompt calls for it.",
    h("ol.steps", steps.map((each) => each && h("li", each[0], h("code", each[1])))),
    button("Write the first entry", () => (location.hash = address("entries", { form: "new" })), { tone: "primary" }),
    overview.waiting > 0 && h("a", { href: address("inbox") }, "See what waits in the inbox"),
  );
}

let lastClick;

/**
 * The second click of a double-click lands on whatever took the first one's place, which nobody has read.
 * So where the pointer has not moved, a button takes no click while the last click, or the button itself, is new.
 */
function once(event) {
  const target = event.target.closest("button");
  if (!target || !event.detail || "repeats" in target.dataset) return;
  const isStill = lastClick && Math.hypot(event.x - lastClick.x, event.y - lastClick.y) < DOUBLE_CLICK.pixels;
  if (isStill && event.timeStamp - Math.max(lastClick.timeStamp, target.madeAt ?? 0) < DOUBLE_CLICK.milliseconds) {
    event.preventDefault();
    event.stopPropagation();
  } else lastClick = event;
}
addEventListener("click", once, { capture: true });

/** `press` is the key that does the same. The button rests while its action runs, so that it cannot run twice. */
export function button(label, action, { press, tone, ...attributes } = {}) {
  const onclick = async () => {
    if (made.ariaBusy === "true") return;
    made.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(error.message, { tone: "error" });
    } finally {
      made.ariaBusy = null;
    }
  };
  const made = h("button", { type: "button", class: tone, "aria-keyshortcuts": press, onclick, ...attributes }, label, press && key(press.replace("Shift+", "⇧")));
  return Object.assign(made, { madeAt: performance.now() });
}

export function select(label, options, value, change) {
  const all = options.some(([each]) => each === (value ?? "")) ? options : [...options, [value, value]];
  const onchange = () => {
    made.classList.toggle("set", Boolean(made.value));
    change(made.value);
  };
  const choices = all.map(([each, text]) => h("option", { value: each, selected: each === value }, text));
  const made = h("select", { "aria-label": label, class: value && "set", onchange }, choices);
  return made;
}

export function toast(text, { tone, action } = {}) {
  const toasts = document.getElementById("toasts");
  const close = button(icon("close"), () => made.remove(), { tone: "plain", "aria-label": "Dismiss" });
  const made = h("div.toast", { class: tone }, h("span", prose(text)), action, close);
  // An error stays until it is dismissed, so that fast work in the inbox cannot hide it.
  const errors = [...toasts.querySelectorAll(".error")].filter((old) => old.textContent !== made.textContent).slice(-2);
  fill(toasts, errors, tone === "error" && toasts.querySelector(".toast:not(.error):has([aria-keyshortcuts])"), made);
  if (tone !== "error") setTimeout(() => made.remove(), 12_000);
}

/** The part of a line that its counterpart lacks, widened to whole words. */
function emphasised(line, other) {
  const [own, others] = [line, other].map((text) => text.split(/(\W)/));
  const most = Math.min(own.length, others.length);
  let head = 0;
  let tail = 0;
  while (head < most && own[head] === others[head]) head++;
  while (tail < most - head && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const [before, middle, after] = [own.slice(0, head), own.slice(head, own.length - tail), own.slice(own.length - tail)].map((part) => part.join(""));
  return (before + after).length < line.length / 4 ? line : [before, middle && h("mark", middle), after];
}

/** Lines of a unified diff. */
export function diff(lines) {
  const signs = lines.map((line) => line[0]).join("");
  const twins = new Map();
  for (const { 1: removed, 2: added, index } of signs.matchAll(/(-+)(\++)/g)) {
    for (let step = 0; step < Math.min(removed.length, added.length); step++) {
      twins.set(index + step, index + removed.length + step).set(index + removed.length + step, index + step);
    }
  }
  const row = (line, at) => {
    if (line[0] === "@") return h("div.gap", "⋯");
    const text = twins.has(at) ? emphasised(line.slice(1), lines[twins.get(at)].slice(1)) : line.slice(1);
    return h({ "+": "ins", "-": "del" }[line[0]] ?? "div", { class: line.startsWith("<!-- memskill", 1) && "fields" }, text);
  };
  return h("div.diff", lines.map(row));
}

/** Move from the current one of some rows, and return the row that is reached. */
export function step(rows, current, by) {
  const row = rows[Math.max(0, Math.min(rows.length - 1, [...rows].indexOf(current) + by))];
  row?.scrollIntoView({ block: "nearest" });
  return row;
}

/** The keys that move through a list. */
export const moving = (move) => ({ j: () => move(1), k: () => move(-1), ArrowDown: () => move(1), ArrowUp: () => move(-1) });

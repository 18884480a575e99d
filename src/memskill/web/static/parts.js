// The pieces that several views share.

import { entryAddress, post } from "./api.js";
import { fill, h, svg } from "./dom.js";

const ICONS = {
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

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
export const key = (name) => h("kbd", { "aria-hidden": "true" }, name);
export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const confidence = (entry) => h("span.confidence", { "data-is": entry.confidence }, entry.confidence);
export const status = (entry) => entry.status !== "active" && badge(entry.status, "warning");
// The vault's own folders say no more than an entry's type does.
export const group = (entry) => !["", "memory/", "experience/"].includes(entry.group) && h("span", entry.group);
export const quote = (entry) => entry.quote && h("figure.quote", h("blockquote", entry.quote), h("figcaption", "The user’s words"));
export const entryLink = (entry) => h("a", { href: entryAddress(entry) }, entry.title || entry.id);
export const section = (title, ...children) => h("section", h("h2", title), children);

/** A message of memskill's, whose commands stand between backticks. */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
export const notice = (text, tone = "warning") => h("p.notice", { class: tone, role: tone === "error" && "alert" }, prose(text));
export const notices = (warnings) => warnings.map((warning) => notice(warning.message));
export const empty = (title, ...more) => h("div.empty", h("h2", title), more.map((m) => (typeof m === "string" ? h("p", prose(m)) : m)));
export const failing = (element) => (error) => fill(element, notice(error.message, "error"));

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
  return made;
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
  fill(toasts, [...toasts.querySelectorAll(".error")].filter((old) => old.textContent !== made.textContent).slice(-2), made);
  if (tone !== "error") setTimeout(() => made.remove(), 12_000);
}

/** Tell the shell that the vault has changed. With `reload`, the view is drawn again too. */
export const changed = (reload) => dispatchEvent(new CustomEvent("changed", { detail: { reload } }));

const VERBS = { created: "Saved", merged: "Added to", updated: "Updated", forgotten: "Forgot", unchanged: "Nothing to change in" };

/** Say what a write did, and offer to take it back. */
export function receipt(saved) {
  const did = saved.entry && VERBS[saved.outcome] ? `${VERBS[saved.outcome]} “${saved.entry.title}”` : saved.message;
  const action = saved.change && button(saved.outcome === "undone" ? "Redo" : "Undo", () => undo(saved.change), { press: "u" });
  const line = saved.outcome === "proposed" ? `Not saved yet: ${did}. It waits in the inbox.` : `${did}.`;
  toast([line, ...saved.warnings.map((warning) => warning.message)].join(" "), { action });
}

export async function undo(id) {
  receipt(await post("undo", { id }));
  changed(true);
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

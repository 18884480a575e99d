// The shell: navigation, keys and theme. A view is a function that fills an element, and may return
// `keys` that it answers, `follow` to take a new address without being opened again, `refresh` to show
// what has changed without losing the user's place, and `close`.

import { address, route } from "./api.js";
import { browse } from "./browse.js";
import { fill, h } from "./dom.js";
import { allDrafts } from "./drafts.js";
import { graph } from "./graph.js";
import { health } from "./health.js";
import { inbox } from "./inbox.js";
import { knows } from "./knows.js";
import { button, failing, icon } from "./parts.js";
import { prompt } from "./prompt.js";
import { timeline } from "./timeline.js";
import { look, overview } from "./vaults.js";
import { number, plain } from "./words.js";
import { undoLatest } from "./writes.js";

const VIEWS = {
  knows: ["In view", knows],
  entries: ["Entries", browse],
  inbox: ["Inbox", inbox],
  timeline: ["Timeline", timeline],
  graph: ["Graph", graph],
  health: ["Health", health],
  prompt: ["Try a prompt", prompt],
};
const KEYS = {
  Everywhere: { "1 – 7": "Go to a view", "/": "Search", "j k": "Next, previous", u: "Undo what was just done", "?": "These keys" },
  "An entry": { e: "Edit", s: "Supersede", "Shift+C": "Confirm", "Shift+F": "Forget", n: "New entry" },
  Inbox: { a: "Approve", b: "Approve and keep both", e: "Edit", r: "Reject", x: "Mark", "Shift+X": "Mark and show all", "Shift+A": "Approve the marked", "Shift+R": "Reject the marked" },
  "A form": { "Ctrl+Enter": "Save", Esc: "Leave the field" },
};
const SCROLLING = ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End", " "];

const main = document.getElementById("view");
const place = h("div.place");
const waiting = h("span.waiting");
const unsaved = h("div.unsaved");
const links = Object.entries(VIEWS).map(([name, [title]]) =>
  h("a", { href: address(name), "data-view": name, title, onclick: () => location.hash === address(name) && open({ anew: true }) }, icon(name), h("span.name", title), name === "inbox" && waiting),
);
const help = h(
  "dialog.help",
  { "aria-label": "Keys", onclick: () => help.close() },
  Object.entries(KEYS).map(([title, keys]) =>
    h("section", h("h2", title), h("dl", Object.entries(keys).map(([name, does]) => [h("dt", h("kbd", name)), h("dd", does)]))),
  ),
);
let current = {};

function listDrafts() {
  const link = ({ at, heading, typed, seen }) => h("a", { href: at, title: heading }, plain(typed.title || seen.facts?.title || typed.text || heading));
  fill(unsaved, allDrafts().length > 0 && [h("h2", "Not saved"), allDrafts().map(link)]);
}

async function update() {
  await look();
  listDrafts();
  fill(place, h("strong", overview.name), h("span", { title: overview.root }, h("bdi", overview.path)));
  fill(waiting, overview.waiting > 0 && number(overview.waiting));
}

function open({ anew = false } = {}) {
  const { view, values } = route();
  const name = Object.hasOwn(VIEWS, view) ? view : "knows";
  if (name !== view) history.replaceState(null, "", address(name));
  if (!anew && current.name === name && current.follow?.(values)) return;
  current.close?.();
  for (const link of links) link.ariaCurrent = link.dataset.view === name ? "page" : null;
  document.title = `${VIEWS[name][0]} · ${overview.name} · memskill`;
  const root = h("div.view", { class: name });
  fill(main, root).focus();
  current = { name, ...VIEWS[name][1](root, values) };
}

/** A browser scrolls what has the focus, so it is given to the pane that the user is reading. */
function focusPane() {
  const pane = [".detail", ".scroll", ".view"].map((name) => main.querySelector(name)).find((each) => each?.checkVisibility());
  Object.assign(pane, { tabIndex: -1 }).focus({ preventScroll: true });
}

function switchTheme() {
  const isDark = (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  document.documentElement.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
  dispatchEvent(new Event("theme"));
}

function search() {
  if (!main.querySelector("[type=search]")) {
    history.pushState(null, "", address("entries"));
    open();
  }
  main.querySelector("[type=search]").select();
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
    if (event.key !== "Escape") return;
    event.preventDefault();
    main.focus();
    return;
  }
  const shown = [...document.querySelectorAll("[aria-keyshortcuts]")].filter((each) => each.checkVisibility());
  const target = shown.find((each) => each.ariaKeyShortcuts === event.key.replace(/^[A-Z]$/, "Shift+$&"));
  const link = links[event.key - 1];
  // A key that is held down may move through a list, but must not approve all of it.
  const click = (target ?? link) && (() => event.repeat || (target ?? link).click());
  const own = { "/": search, "?": () => help.showModal(), ...current.keys };
  // `u` is about the latest write, whose receipt may not have come yet.
  const action = event.key === "u" ? () => event.repeat || undoLatest() : (click ?? own[event.key]);
  if (action) {
    event.preventDefault();
    action();
  } else if (SCROLLING.includes(event.key) && event.target.matches("body, main, nav a")) focusPane();
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
document.body.append(help);
fill(
  document.getElementById("side"),
  h("div.brand", h("img", { src: "/static/icon.svg", alt: "memskill" }), place),
  h("nav", { "aria-label": "Views" }, links),
  unsaved,
  h(
    "div.tools",
    button(icon("theme"), switchTheme, { tone: "plain", "aria-label": "Light or dark", title: "Light or dark" }),
    button(icon("keys"), () => help.showModal(), { tone: "plain", "aria-label": "Keys", title: "Keys (?)" }),
  ),
);

// The view that needs the server next says so if it is gone.
const updateQuietly = () => update().catch(() => {});

/** After a write, whose name it gets; and when the user comes back, perhaps from having changed something at the terminal. */
async function catchUp(written) {
  const { root } = overview;
  await updateQuietly();
  if (root === overview.root) current.refresh?.(written);
  else open({ anew: true });
}

update().then(() => {
  open();
  addEventListener("hashchange", () => {
    open();
    updateQuietly();
  });
  addEventListener("focus", () => catchUp());
  addEventListener("changed", (event) => catchUp(event.detail));
  addEventListener("drafts", listDrafts);
  addEventListener("keydown", press);
}, failing(main));

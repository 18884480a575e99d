// The shell: navigation, keys and theme. A view is a function that fills an element, and may return
// `keys` that it answers, `follow` to take a new address without being opened again, and `close`.

import { address, get, route } from "./api.js";
import { browse } from "./browse.js";
import { fill, h } from "./dom.js";
import { graph } from "./graph.js";
import { health } from "./health.js";
import { inbox } from "./inbox.js";
import { button, changed, failing, icon } from "./parts.js";
import { prompt } from "./prompt.js";
import { timeline } from "./timeline.js";
import { number } from "./words.js";

const VIEWS = {
  entries: ["Entries", browse],
  inbox: ["Inbox", inbox],
  timeline: ["Timeline", timeline],
  graph: ["Graph", graph],
  health: ["Health", health],
  prompt: ["Try a prompt", prompt],
};
const KEYS = {
  Everywhere: { "1 – 6": "Go to a view", "/": "Search", "j k": "Next, previous", u: "Undo what was just done", "?": "These keys" },
  "An entry": { e: "Edit", s: "Supersede", "Shift+C": "Confirm", "Shift+F": "Forget", n: "New entry" },
  Inbox: { a: "Approve", b: "Approve and keep both", e: "Edit", r: "Reject" },
  "A form": { "Ctrl+Enter": "Save", Esc: "Leave the field" },
};

const main = document.getElementById("view");
const place = h("div.place");
const waiting = h("span.waiting");
const links = Object.entries(VIEWS).map(([name, [title]]) =>
  h("a", { href: address(name), "data-view": name, title, onclick: () => location.hash === address(name) && changed(true) }, icon(name), h("span.name", title), name === "inbox" && waiting),
);
const help = h(
  "dialog.help",
  { "aria-label": "Keys", onclick: () => help.close() },
  Object.entries(KEYS).map(([title, keys]) =>
    h("section", h("h2", title), h("dl", Object.entries(keys).map(([name, does]) => [h("dt", h("kbd", name)), h("dd", does)]))),
  ),
);
let overview;
let current = {};

async function look() {
  overview = await get("overview");
  fill(place, h("strong", overview.name), h("span", { title: overview.root }, h("bdi", overview.path)));
  fill(waiting, overview.waiting > 0 && number(overview.waiting));
}

function open({ anew = false } = {}) {
  const { view, values } = route();
  const name = Object.hasOwn(VIEWS, view) ? view : "entries";
  if (name !== view) history.replaceState(null, "", address(name));
  if (!anew && current.name === name && current.follow?.(values)) return;
  current.close?.();
  for (const link of links) link.ariaCurrent = link.dataset.view === name ? "page" : null;
  document.title = `${VIEWS[name][0]} · ${overview.name} · memskill`;
  const root = h("div.view", { class: name });
  fill(main, root).focus();
  current = { name, ...VIEWS[name][1](root, values, overview) };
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
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.defaultPrevented || help.open) return;
  if (event.target.matches("input, textarea, select")) {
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
  const action = click ?? { "/": search, "?": () => help.showModal(), ...current.keys }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
document.body.append(help);
fill(
  document.getElementById("side"),
  h("div.brand", h("img", { src: "/static/icon.svg", alt: "memskill" }), place),
  h("nav", { "aria-label": "Views" }, links),
  h(
    "div.tools",
    button(icon("theme"), switchTheme, { tone: "plain", "aria-label": "Light or dark", title: "Light or dark" }),
    button(icon("keys"), () => help.showModal(), { tone: "plain", "aria-label": "Keys", title: "Keys (?)" }),
  ),
);

// The view that needs the server next says so if it is gone.
const lookAgain = () => look().catch(() => {});

/** Back from the terminal, a view that says "nothing here" or lists proposals may be out of date. */
async function catchUp() {
  const before = overview;
  await lookAgain();
  const differs = ["waiting", "entries", "root"].some((name) => before[name] !== overview[name]);
  if (differs && main.querySelector(".blank, .inbox") && !main.querySelector("form")) open({ anew: true });
}

look().then(() => {
  open();
  addEventListener("hashchange", () => {
    open();
    lookAgain();
  });
  addEventListener("focus", catchUp);
  addEventListener("keydown", press);
  addEventListener("changed", (event) => lookAgain().then(() => event.detail.reload && open({ anew: true })));
}, failing(main));

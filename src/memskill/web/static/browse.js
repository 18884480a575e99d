// Searching and browsing: the list on the left, and the chosen entry beside it.

import { entryAddress, get, latest, note, post } from "./api.js";
import { fill, h, settled } from "./dom.js";
import { editor, triggerFields } from "./editor.js";
import { entryPane } from "./entry.js";
import { badge, button, changed, confidence, empty, failing, group, icon, key, moving, notice, notices, receipt, select, status, step } from "./parts.js";
import { count, day } from "./words.js";

const FILTERS = ["vault", "type", "category", "confidence", "status", "at"];
const NOT_SET_UP = "This vault is not set up on this machine, so agents recall nothing from it. If you trust it, run `memskill init`.";

/** The query's terms are stems, so each marks the words that start with it. */
function marked(text, terms) {
  const stems = terms.filter((term) => term.length > 1).map((term) => (term.length > 3 ? term.replace(/i$/, "") : term));
  if (!stems.length) return text;
  const isHit = (word) => stems.some((stem) => word.toLowerCase().startsWith(stem));
  return text.split(/([\p{L}\p{N}]+)/u).map((word) => (isHit(word) ? h("mark", word) : word));
}

// A search answers from its start each time, and a list from the offset.
const isSearch = (page) => page.total === null;
const plain = (text) => text.replace(/\[([^[\]]*)\]\([^)]*\)/g, "$1").replace(/```\w*|[`*]|^[-#>]+ /g, "");

function welcome(overview, add) {
  const steps = [
    !overview.has_vault && ["Make a vault for this project", "memskill init"],
    ["Connect your agent", "memskill install claude"],
    ["Tell it something worth keeping, or save it yourself", 'memskill remember "Install with pnpm"'],
  ];
  return empty(
    "Nothing is remembered yet",
    "What you and your agent save appears here, and comes back when a prompt calls for it.",
    h("ol.steps", steps.map((each) => each && h("li", each[0], h("code", each[1])))),
    button("Write the first entry", add, { tone: "primary" }),
  );
}

function filters(state, overview, change) {
  const distinct = (values) => [...new Set(values)].sort().map((value) => [value, value]);
  const vaultName = ({ root, kind }) => (root === overview.root ? overview.name : ({ personal: "Personal", private: "Private", unmerged: "Unmerged" })[kind] ?? root.split(/[\\/]/).pop());
  const choice = (name, label, options) => select(label, [["", label], ...options], state[name], (value) => change(name, value));
  const onchange = () => {
    change("at", at.value);
    at.parentNode.classList.toggle("set", Boolean(at.value));
  };
  const at = h("input", { type: "date", value: state.at, max: "9999-12-31", onchange });
  return [
    choice("vault", "Vault", overview.vaults.map((vault) => [vault.root, vaultName(vault)])),
    choice("type", "Type", distinct(overview.vaults.flatMap((vault) => Object.keys(vault.types)))),
    choice("category", "Category", distinct(overview.vaults.flatMap((vault) => vault.groups))),
    choice("confidence", "Confidence", overview.words.confidences.map((word) => [word, word])),
    select("Status", [["", "Current"], ["any", "Any status"], ...distinct(overview.words.statuses)], state.status, (value) => change("status", value)),
    h("label.at", { class: state.at && "set", title: "What was true at the end of that day" }, "True on", at),
  ];
}

export function browse(root, values, overview) {
  const state = { ...values };
  const ask = latest();
  const [list, foot, total, bar] = [h("div.rows"), h("div.foot"), h("span.total", { role: "status" }), h("div.filters")];
  const detail = h("div.detail");
  const pane = entryPane(detail, overview, { back: () => show({}), moved });
  const isWide = () => !matchMedia("(max-width: 860px)").matches;
  const chosen = () => list.querySelector("[aria-current]");

  function mark() {
    for (const row of list.children) row.ariaCurrent = row.dataset.id === state.id ? "true" : null;
  }

  function show(entry, options) {
    Object.assign(state, { id: entry.id, in: entry.vault });
    note("entries", state, options);
    root.classList.toggle("reading", Boolean(entry.id));
    mark();
    pane.show(entry);
  }

  /** After a write: the list is read again, and the pane shows the entry that came of it. */
  function moved(entry) {
    const next = chosen()?.nextElementSibling?.dataset;
    show(entry ?? (isWide() && next ? { ...next } : {}));
    load({ upTo: list.children.length });
    // The first entry and the last one change the whole view.
    changed(list.children.length <= 1 && !state.q);
  }

  function row(entry) {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      show(entry, { step: true });
    };
    const isDoubted = entry.status === "active" && entry.warnings.length > 0;
    return h(
      "a.row",
      { href: entryAddress(entry), "data-id": entry.id, "data-vault": entry.vault, onclick },
      h("div.line", h("strong", marked(entry.title, entry.terms)), h("time", day(entry.date))),
      entry.snippet && h("p", marked(plain(entry.snippet), entry.terms)),
      h(
        "div.about",
        confidence(entry),
        h("span", entry.type),
        group(entry),
        entry.vault !== overview.root && badge(overview.vaults.find((vault) => vault.root === entry.vault)?.kind),
        status(entry),
        isDoubted && badge("check", "warning"),
      ),
    );
  }

  async function pages(offset, upTo) {
    const at = state.at && new Date(`${state.at}T23:59:59.999`).toISOString();
    const page = await get("entries", { ...state, at, offset, id: "", in: "" });
    if (!page.more || offset + page.rows.length >= upTo || isSearch(page)) return page;
    const rest = await pages(offset + page.rows.length, upTo);
    return { ...rest, rows: [...page.rows, ...rest.rows] };
  }

  const matches = (shown, { more, query }) => `${more ? `The best ${shown}` : count(shown, "match", "matches")} for “${query.trim()}”`;

  function load({ offset = 0, upTo = 0, first = false } = {}) {
    const draw = (page) => {
      const isFiltered = FILTERS.some((name) => state[name]);
      const isNew = !overview.entries && !page.rows.length;
      fill(list, offset && !isSearch(page) ? [...list.children] : [], page.rows.map(row));
      const shown = list.children.length;
      fill(total, isSearch(page) ? matches(shown, page) : count(page.total, "entry", "entries"));
      fill(
        foot,
        notices(page.warnings),
        page.more && button("Show more", () => load({ offset: shown })),
        !shown && !isNew && empty("No match", isFiltered ? "Nothing passes these filters." : "Try other words. “Any status” also finds what no longer holds."),
        isFiltered && !shown && button("Clear the filters", clear),
      );
      root.classList.toggle("blank", isNew);
      if (isNew) fill(detail, welcome(overview, add));
      else if (first && isWide() && !detail.querySelector("form")) show(page.rows[0] ?? {});
      if (first) list.parentNode.scrollTop = 0;
      mark();
    };
    return ask(() => pages(offset, upTo), draw, (error) => fill(list) && fill(total) && failing(foot)(error));
  }

  function change(name, value) {
    state[name] = value;
    note("entries", state);
    load({ first: true });
  }

  function clear() {
    for (const name of FILTERS) state[name] = "";
    fill(bar, filters(state, overview, change));
    change("q", state.q);
  }

  function add() {
    const save = async (fields) => {
      const saved = await post("remember", fields);
      receipt(saved);
      moved(saved.entry);
    };
    const cancel = () => {
      show({ id: state.id, vault: state.in });
      load();
    };
    root.classList.add("reading");
    pane.hold(editor({ name: "new", heading: "New entry", types: overview.words.types, fields: { title: "", text: "", tags: "", ...triggerFields() }, save, cancel }));
  }

  async function move(by) {
    if (by > 0 && chosen() === list.lastChild) foot.querySelector("button")?.click();
    const reached = step(list.children, isWide() ? chosen() : document.activeElement, by);
    reached?.focus({ preventScroll: true });
    if (reached && isWide()) show({ ...reached.dataset });
  }

  const onkeydown = (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    (chosen() ?? list.firstChild)?.focus();
  };
  const oninput = settled(() => change("q", input.value), 70);
  const input = h("input", { type: "search", placeholder: "Search memory", "aria-label": "Search", value: state.q, oninput, onkeydown });
  fill(
    root,
    h(
      "div.master",
      h("div.head", h("label.search", icon("search"), input, key("/")), fill(bar, filters(state, overview, change))),
      h("div.tally", total, button([icon("plus"), "New"], add, { press: "n", tone: "plain" })),
      h("div.scroll", overview.has_vault && !overview.set_up && notice(NOT_SET_UP), list, foot),
    ),
    detail,
  );
  if (state.id) show({ id: state.id, vault: state.in });
  load({ first: !state.id });

  return {
    keys: { ...moving(move), Escape: () => isWide() || show({}) },
    // A link to an entry keeps the search; any other address starts afresh.
    follow(next) {
      if (!next.id || ["q", ...FILTERS].some((name) => next[name] && next[name] !== state[name])) return false;
      show({ id: next.id, vault: next.in });
      return true;
    },
  };
}

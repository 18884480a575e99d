// Searching and browsing: the list on the left, and the chosen entry beside it.

import { entryAddress, get, latest, note } from "./api.js";
import { fill, h, ifChanged, settled } from "./dom.js";
import { entryPane } from "./entry.js";
import { newForm } from "./forms.js";
import { badge, button, confidence, empty, failing, group, icon, key, moving, notice, notices, select, side, status, step } from "./parts.js";
import { overview } from "./vaults.js";
import { count, day, plain } from "./words.js";

const FILTERS = ["vault", "type", "category", "confidence", "status", "at"];
const PAGE = 50;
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

function filters(state, change) {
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
    h("label.at", { class: state.at && "set", title: "What held when that day began, in UTC, as with search --at" }, "True on", at),
  ];
}

export function browse(root, values) {
  const state = { ...values };
  const ask = latest();
  const [list, foot, total, bar] = [h("div.rows"), h("div.foot"), h("span.total", { role: "status" }), h("div.filters")];
  const detail = h("div.detail");
  const pane = entryPane(detail, { back: () => show({}), moved });
  const isWide = () => !matchMedia("(max-width: 860px)").matches;
  let listed = [];
  const chosen = () => list.querySelector("[aria-current]");

  function mark() {
    for (const row of list.children) row.ariaCurrent = row.dataset.id === state.id ? "true" : null;
  }

  function show(entry, options) {
    Object.assign(state, { id: entry.id, in: entry.vault, form: "" });
    note("entries", state, options);
    root.classList.toggle("reading", Boolean(entry.id));
    mark();
    pane.show(entry);
  }

  /** After a write, the pane shows the entry that came of it. */
  function moved(entry) {
    const next = chosen()?.nextElementSibling?.dataset;
    show(entry ?? (isWide() && next ? { ...next } : {}));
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
      h("div.line", h("strong", marked(plain(entry.title), entry.terms)), h("time", day(entry.date))),
      entry.snippet && h("p", marked(plain(entry.snippet), entry.terms)),
      h(
        "div.about",
        side(entry),
        confidence(entry),
        h("span", entry.type),
        group(entry),
        status(entry),
        isDoubted && badge("check", "warning"),
      ),
    );
  }

  async function pages(offset, upTo) {
    const page = await get("entries", { ...state, offset, id: "", in: "" });
    if (!page.more || offset + page.rows.length >= upTo || isSearch(page)) return page;
    const rest = await pages(offset + page.rows.length, upTo);
    return { ...rest, rows: [...page.rows, ...rest.rows] };
  }

  const matches = (shown, { more, query }) => `${more ? `The best ${shown}` : count(shown, "match", "matches")} for “${query.trim()}”`;

  const drawRows = ifChanged((rows) => {
    const hadFocus = list.contains(document.activeElement) && document.activeElement.dataset.id;
    fill(list, rows.map(row));
    [...list.children].find((each) => each.dataset.id === hadFocus)?.focus({ preventScroll: true });
  });

  function load({ offset = 0, upTo = 0, first = false } = {}) {
    const draw = (page) => {
      const isFiltered = FILTERS.some((name) => state[name]);
      const isNew = !overview.entries && !page.rows.length;
      const wasNew = root.classList.contains("blank");
      listed = [...(isSearch(page) ? [] : listed.slice(0, offset)), ...page.rows];
      drawRows(listed);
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
      if (!pane.hasForm() && isNew) pane.welcome();
      else if (!pane.hasForm() && (first || (wasNew && !state.id)) && isWide()) show(page.rows[0] ?? {});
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
    fill(bar, filters(state, change));
    change("q", state.q);
  }

  function add() {
    const close = (saved) => {
      show(saved?.entry ?? { id: state.id, vault: state.in });
      load({ first: !state.id });
    };
    state.form = "new";
    note("entries", state);
    root.classList.add("reading");
    pane.hold(newForm(close));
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
      h("div.head", h("label.search", icon("search"), input, key("/")), fill(bar, filters(state, change))),
      h("div.tally", total, button([icon("plus"), "New"], add, { press: "n", tone: "plain" })),
      h("div.scroll", overview.has_vault && !overview.set_up && notice(NOT_SET_UP), list, foot),
    ),
    detail,
  );
  if (state.form) add();
  else if (state.id) show({ id: state.id, vault: state.in });
  load({ first: !state.id });

  return {
    keys: { ...moving(move), Escape: () => isWide() || show({}) },
    refresh() {
      if (!bar.contains(document.activeElement)) fill(bar, filters(state, change));
      load({ offset: state.q ? Math.max(0, list.children.length - PAGE) : 0, upTo: list.children.length });
      pane.refresh();
    },
    // A link to an entry keeps the search; any other address starts afresh.
    follow(next) {
      if (!next.id || ["q", ...FILTERS].some((name) => next[name] && next[name] !== state[name])) return false;
      show({ id: next.id, vault: next.in });
      return true;
    },
  };
}

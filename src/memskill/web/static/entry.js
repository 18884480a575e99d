// One entry: its words, where they came from, its links and its past.

import { address, get, latest } from "./api.js";
import { fill, h } from "./dom.js";
import { focusForm } from "./editor.js";
import { entryForm, unfinished } from "./forms.js";
import { badge, button, confidence, diff, entryLink, failing, group, icon, notice, notices, quote, section, side, status, welcome } from "./parts.js";
import { canShare, sideOf } from "./vaults.js";
import { count, day, dayAndTime, maker, number, plain } from "./words.js";
import { asSeen, undo, write } from "./writes.js";

const DID = { write: "Saved", update: "Edited", confirm: "Confirmed", link: "Links changed", move: "Moved", forget: "Forgotten", undo: "Undo", baseline: "Found", external: "Changed" };

function rendered(html, title) {
  const body = h("div.markdown");
  // The server's renderer escapes all HTML in an entry, and the content security policy stands behind it.
  body.innerHTML = html;
  if (body.firstElementChild?.matches("h1") && body.firstElementChild.textContent === title) body.firstElementChild.remove();
  return body;
}

export function facts(entry) {
  const valid = [entry.valid_from && `from ${dayAndTime(entry.valid_from)}`, entry.valid_to && `until ${dayAndTime(entry.valid_to)}`];
  const rows = {
    Source: entry.source !== `file:${entry.path}` && entry.source,
    "Saved by": (entry.by || entry.author) && maker(entry),
    Saved: dayAndTime(entry.created || entry.date),
    Updated: day(entry.updated),
    Valid: valid.filter(Boolean).join(" "),
    Expires: dayAndTime(entry.expires),
    "Review after": day(entry.review_after),
    Skill: entry.skill,
    Namespace: entry.namespace,
    Sensitivity: entry.sensitivity,
    About: entry.files.length > 0 && entry.files.map((file) => h("code", file)),
    Always: entry.always && "Every conversation starts with it",
    "For prompts": entry.context,
    "For files": entry.paths.length > 0 && entry.paths.map((glob) => h("code", glob)),
    "For commands": entry.commands.length > 0 && entry.commands.map((prefix) => h("code", prefix)),
    Tags: entry.tags.length > 0 && entry.tags.map((tag) => badge(tag)),
    File: h("code", { title: entry.vault }, entry.path),
    Id: h("code", entry.id),
  };
  return h("dl.facts", Object.entries(rows).map(([name, value]) => value && [h("dt", name), h("dd", value)]));
}

function connections({ entry, links, backlinks, older, newer }) {
  const row = (how, { entry: other, target, note }) => [
    h("dt", how),
    h("dd", other ? [entryLink(other), status(other)] : [h("span.broken", target), badge("leads nowhere", "warning")], note && h("span.quiet", note)),
  ];
  const list = (how, rows, more = 0) => [
    rows.map((each, at) => row(at ? "" : how, each)),
    more > 0 && [h("dt"), h("dd.quiet", `and ${number(more)} more`)],
  ];
  const within = (others) => (link) => others.rows.some((other) => other.entry?.id === link.entry?.id && other.note === link.note);
  const bare = (entries) => entries.map((other) => ({ entry: other }));
  if (!(links.total || backlinks.total || older.length || newer.length)) return null;
  return section(
    ["Links", h("a", { href: address("graph", { around: entry.id }) }, "Show in the graph")],
    h(
      "dl.facts",
      list("Superseded by", bare(newer)),
      list("Supersedes", bare(older)),
      list("Both ways", links.rows.filter(within(backlinks))),
      list("Links to", links.rows.filter((link) => !within(backlinks)(link)), links.total - links.rows.length),
      list("Linked from", backlinks.rows.filter((link) => !within(links)(link)), backlinks.total - backlinks.rows.length),
    ),
  );
}

function recalls({ rows, total }) {
  if (!total) return h("p.quiet", "Not yet, on this machine.");
  return h("p", `${count(total, "time")}. `, h("span.quiet", [...new Set(rows.map(dayAndTime))].slice(0, 6).join(" · ")));
}

function version({ change, lines }) {
  const canUndo = change && !change.undone && change.op !== "baseline";
  const what = lines.includes("+status: superseded") ? "Superseded" : change ? (DID[change.op] ?? change.op) : "Changed";
  return h(
    "details.version",
    h("summary", h("strong", what), h("span", change ? maker(change) : "On disk, not in history yet"), change?.undone && badge("undone"), change && h("time", dayAndTime(change.time))),
    lines.length > 0 && diff(lines),
    canUndo && h("div.actions", h("span.quiet", change.message), button("Undo this change", () => undo(change.id))),
  );
}

/** `moved` is told of each write, with the entry to show next. */
export function entryPane(element, { back, moved }) {
  const [ask, askVersions] = [latest(), latest()];
  // The entry that the pane is for, what it shows of it as JSON, and the form that it holds instead.
  let [wanted, drawn, form] = [{}, null, null];

  /** Overtake any request that would draw an entry. */
  function instead(drawOther) {
    drawn = null;
    return ask(async () => {}, drawOther);
  }

  function hold(made) {
    form = made;
    instead(() => {});
    fill(element, made).scrollTop = 0;
    focusForm(made);
  }

  const edit = (kind, entry) => hold(entryForm(kind, entry, (saved) => (saved?.entry ? moved(saved.entry) : show(wanted))));

  function actions({ entry, warnings }) {
    if (sideOf(entry.vault) === "mounted") return badge("read-only");
    const isDoubted = entry.status === "archived" || warnings.some(({ code }) => code === "orders" || code.startsWith("file-"));
    const act = (name, values, verb) => async () => {
      const saved = await write(name, { ...asSeen(entry), ...values }, verb);
      if (wanted.id === entry.id) moved(saved.outcome === "forgotten" ? null : saved.entry);
    };
    // What acts at once takes Shift, so that a search typed outside its field confirms and forgets nothing.
    return [
      button("Edit", () => edit("edit", entry), { press: "e" }),
      (entry.confidence !== "confirmed" || isDoubted) && button(entry.status === "archived" ? "Bring back" : "Confirm", act("confirm"), { press: "Shift+C" }),
      entry.status !== "superseded" && button("Supersede", () => edit("supersede", entry), { press: "s" }),
      canShare(entry) && button("Share", act("move", { side: "shared" }, "Shared")),
      sideOf(entry.vault) === "shared" && button("Make private", act("move", { side: "private" }, "Made private")),
      button("Forget", act("forget"), { press: "Shift+F", tone: "danger" }),
    ];
  }

  const backButton = () => button([icon("back"), "Entries"], back, { tone: "back" });

  function draw(found) {
    const { entry } = found;
    const past = h("div");
    if (unfinished(entry)) return edit(unfinished(entry), entry);
    if (drawn === JSON.stringify(found)) return;
    fill(
      element,
      h("div.bar", backButton(), h("div.about", side(entry), confidence(entry), h("span", entry.type), group(entry), status(entry)), h("div.actions", actions(found))),
      h(
        "article",
        h("h1", plain(entry.title)),
        entry.summary && h("p.summary", entry.summary),
        notices(found.warnings),
        rendered(found.html, entry.title),
        section("Origin", quote(entry), facts(entry)),
        connections(found),
        section("Recalled", recalls(found.recalls)),
        section("Versions", past),
      ),
    );
    if (!drawn) element.scrollTop = 0;
    drawn = JSON.stringify(found);
    const drawPast = ({ rows }) => fill(past, rows.length ? rows.map(version) : h("p.quiet", "History holds no version of it."));
    askVersions(() => get("earlier", { id: entry.id, in: entry.vault }), drawPast, failing(past));
  }

  function fail(error) {
    drawn = null;
    if (error.code === "not-found" && unfinished(wanted)) edit(unfinished(wanted), wanted);
    else fill(element, h("div.bar", backButton()), h("article", notice(error.message, "error")));
  }

  const load = () => ask(() => get("entry", { id: wanted.id, in: wanted.vault }), draw, fail);

  function show({ id, vault }) {
    [wanted, drawn, form] = [{ id, vault }, null, null];
    // Its buttons must not act on the entry that is leaving.
    for (const old of element.querySelectorAll(".bar .actions button")) old.disabled = true;
    return id ? load() : instead(() => fill(element));
  }

  return {
    show,
    hold,
    hasForm: () => Boolean(form),
    refresh: () => wanted.id && !form && load(),
    // The last entry may be gone while something is typed for it.
    welcome: () => (unfinished(wanted) ? load() : instead(() => fill(element, welcome()))),
  };
}

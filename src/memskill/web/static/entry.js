// One entry: its words, where they came from, its links and its past.

import { address, get, latest, post } from "./api.js";
import { fill, h } from "./dom.js";
import { editor, hasDraft, triggerFields } from "./editor.js";
import { badge, button, confidence, diff, entryLink, failing, group, icon, notice, notices, quote, receipt, section, status, undo } from "./parts.js";
import { count, day, dayAndTime, maker, number } from "./words.js";

const DID = { write: "Saved", update: "Edited", confirm: "Confirmed", link: "Links changed", move: "Moved", forget: "Forgotten", undo: "Undo", baseline: "Found", external: "Changed" };

const named = (entry) => ({ id: entry.id, in: entry.vault });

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
  const what = change ? (DID[change.op] ?? change.op) : "Changed";
  return h(
    "details.version",
    h("summary", h("strong", what), h("span", change ? maker(change) : "On disk, not in history yet"), change?.undone && badge("undone"), change && h("time", dayAndTime(change.time))),
    lines.length > 0 && diff(lines),
    canUndo && h("div.actions", h("span.quiet", change.message), button("Undo this change", () => undo(change.id))),
  );
}

/** `moved` is told of each write, with the entry to show next. */
export function entryPane(element, overview, { back, moved }) {
  const [ask, askVersions] = [latest(), latest()];
  const hold = (content) => ask(async () => content, (made) => fill(element, made).querySelector("textarea")?.focus());

  async function write(action, values) {
    const saved = await post(action, values);
    receipt(saved);
    moved(saved.outcome === "forgotten" ? null : saved.entry);
  }

  function form(found, kind) {
    const { entry } = found;
    const conflict = async () => {
      const now = (await get("entry", named(entry))).entry;
      const said = notice("Not saved: this entry has changed since you opened it. What you typed is kept above. It now says:", "error");
      return { edition: now.edition, shown: [said, h("pre.theirs", [now.title, now.summary, now.text].filter(Boolean).join("\n\n"))] };
    };
    const name = `${kind} ${entry.id}`;
    const fields = { title: entry.title, summary: entry.summary, text: entry.text, tags: entry.tags.join(", "), ...triggerFields(entry) };
    const shared = { name, edition: entry.edition, cancel: () => show(entry), conflict };
    if (kind === "edit") {
      const save = (typed, edition) => (Object.keys(typed).length ? write("edit", { ...typed, ...named(entry), edition }) : show(entry));
      return editor({ ...shared, heading: "Edit", hint: "For a mistake. If the fact itself has changed, supersede the entry instead.", fields, save });
    }
    const kept = { title: entry.title, text: entry.text };
    const save = (typed, edition) => write("supersede", { text: entry.text, ...typed, ...named(entry), edition });
    return editor({ ...shared, heading: "Supersede", hint: "Write what is true now. The old entry stays, closed in time, and leads to the new one.", fields: kept, action: "Supersede", save });
  }

  function actions(found) {
    const { entry, kind, warnings } = found;
    if (kind === "mount") return badge("mounted, so read-only");
    const isDoubted = warnings.some(({ code }) => code === "orders" || code.startsWith("file-"));
    const move = (side) => write("move", { ...named(entry), edition: entry.edition, side });
    // What acts at once takes Shift, so that a search typed outside its field confirms and forgets nothing.
    return [
      button("Edit", () => hold(form(found, "edit")), { press: "e" }),
      (entry.confidence !== "confirmed" || isDoubted) && button("Confirm", () => write("confirm", { ...named(entry), edition: entry.edition }), { press: "Shift+C" }),
      entry.status !== "superseded" && button("Supersede", () => hold(form(found, "supersede")), { press: "s" }),
      overview.is_shared && ["private", "unmerged"].includes(kind) && button("Share", () => move("shared")),
      overview.is_shared && kind === "project" && button("Make private", () => move("private")),
      button("Forget", () => write("forget", named(entry)), { press: "Shift+F", tone: "danger" }),
    ];
  }

  const backButton = () => button([icon("back"), "Entries"], back, { tone: "back" });

  function draw(found) {
    const { entry } = found;
    const unfinished = ["edit", "supersede"].find((kind) => hasDraft(`${kind} ${entry.id}`));
    const past = h("div");
    if (unfinished) return fill(element, form(found, unfinished));
    fill(
      element,
      h("div.bar", backButton(), h("div.about", confidence(entry), h("span", entry.type), group(entry), entry.vault !== overview.root && badge(found.kind), status(entry)), h("div.actions", actions(found))),
      h(
        "article",
        h("h1", entry.title),
        entry.summary && h("p.summary", entry.summary),
        notices(found.warnings),
        rendered(found.html, entry.title),
        section("Origin", quote(entry), facts(entry)),
        connections(found),
        section("Recalled", recalls(found.recalls)),
        section("Versions", past),
      ),
    ).scrollTop = 0;
    const drawPast = ({ rows }) => fill(past, rows.length ? rows.map(version) : h("p.quiet", "History holds no version of it."));
    return askVersions(() => get("earlier", named(entry)), drawPast, failing(past));
  }

  function show({ id, vault }) {
    if (!id) return hold(null);
    // Its buttons must not act on the entry that is leaving.
    for (const old of element.querySelectorAll(".bar .actions button")) old.disabled = true;
    const fail = (error) => fill(element, h("div.bar", backButton()), h("article", notice(error.message, "error")));
    return ask(() => get("entry", { id, in: vault }), (found) => void draw(found), fail);
  }

  return { show, hold };
}

// What the agent knows: the core of the next conversation, what is left out, and what the last ones got and taught.

import { address, get, latest } from "./api.js";
import { fill, h, ifChanged, refill } from "./dom.js";
import { entryForm } from "./forms.js";
import { mendButton } from "./mends.js";
import { badge, button, entryLink, failing, moving, notice, prose, section, side, status, step, welcome } from "./parts.js";
import { canShare, overview, sideOf } from "./vaults.js";
import { clock, count, dayAndTime, number, plain } from "./words.js";
import { asSeen, write } from "./writes.js";

const WHY = {
  always: "Every conversation starts with it",
  core: "It was in the core",
  prompt: "It matched a prompt",
  skill: "The agent used its skill",
  error: "It quotes an error that the agent met",
  file: "The agent touched a file that it is for",
  command: "The agent ran a command that it is for",
  action: "An earlier file or command called for it",
  held: "A call was held for this rule",
  related: "It is linked to another that was given, or corrects one",
};
const CLIENTS = { claude: "Claude Code", codex: "Codex", copilot: "Copilot", cursor: "Cursor", gemini: "Gemini CLI", opencode: "OpenCode" };
const FIRST_ROWS = 8;

function editTriggers(entry) {
  const dialog = h("dialog.sheet", { "aria-label": "Triggers", onclose: () => dialog.remove() }, h("p.quiet", plain(entry.title)));
  dialog.append(entryForm("triggers", entry, () => dialog.close()));
  document.body.appendChild(dialog).showModal();
}

function actions(entry) {
  if (sideOf(entry.vault) === "mounted" || entry.status !== "active") return null;
  const always = () => write("edit", { ...asSeen(entry), always: entry.always || entry.is_said_again ? "" : "yes" });
  return [
    canShare(entry) && button("Share", () => write("move", { ...asSeen(entry), side: "shared" }, "Shared"), { title: "Move it to the team’s vault" }),
    button("Always", always, { "aria-pressed": String(Boolean(entry.always || entry.is_said_again)), title: "Start every conversation with it" }),
    button("Triggers", () => editTriggers(entry), { title: "Say for which prompts, files and commands it is" }),
    button("Retire", () => write("retire", asSeen(entry), "Retired"), { tone: "danger", title: "Keep it for search, and stop giving it to the agent" }),
  ];
}

function item(entry, why, mend) {
  const [title, text] = [plain(entry.title), plain(entry.text)];
  const triggers = [...entry.paths, ...entry.commands].map((trigger) => h("code", trigger));
  return h(
    "li",
    h(
      "div",
      entryLink(entry),
      text.replace(/\.$/, "") !== title && h("p", text),
      h("div.about", side(entry), h("span", entry.type), entry.is_rule && badge("your rule", "ok"), status(entry), triggers, why && h("span", prose(why))),
    ),
    h("div.actions", mend, actions(entry)),
  );
}

const items = (rows) => h("ul.items", rows);

export function knows(root) {
  const [core, recent] = [h("div"), h("div")];
  const [askCore, askRecent] = [latest(), latest()];
  const opened = new Map();

  /** It stays as the user left it when the view is drawn again. */
  function fold(name, isOpen, summary, content) {
    const body = h("div");
    const ontoggle = () => {
      opened.set(name, made.open);
      if (made.open && !body.firstChild) fill(body, content());
    };
    const made = h("details.fold", { open: opened.get(name) ?? isOpen, ontoggle }, h("summary", summary), body);
    ontoggle();
    return made;
  }

  function budget({ tokens, budget: most, rows }) {
    const about = `${count(rows.length, "entry", "entries")}, about ${number(tokens)} of ${count(most, "token")}`;
    return h("div.budget", h("meter", { max: most, value: tokens, "aria-label": "The core against its budget" }), h("span", about));
  }

  function drawCore(found) {
    const { rows, left_out: left } = found;
    const given = rows.map((entry) => item(entry, entry.is_said_again && "You had to say it again"));
    const missed = () => [items(left.rows.map((miss) => item(miss, miss.why, mendButton(miss)))), left.total > left.rows.length && h("p.quiet", `and ${number(left.total - left.rows.length)} more`)];
    const others = found.others.length > 0 && h("p.quiet", `These come only when they match: ${found.others.join("; ")}. `, h("a", { href: address("prompt") }, "Try a prompt"));
    refill(
      core,
      section(
        ["The next conversation starts with", budget(found)],
        found.reason && notice(found.reason),
        left.rows.some((miss) => miss.code === "budget") && h("p.quiet", "Not all fit. These are the likeliest now, and a first prompt may bring others in their place. An entry that is Always comes first."),
        !found.reason && !rows.length && h("p.quiet", "Nothing yet. To put an entry here, edit it under ", h("a", { href: address("entries") }, "Entries"), " and have every conversation start with it."),
        items(given.slice(0, FIRST_ROWS)),
        given.length > FIRST_ROWS && fold("rest", false, `${number(given.length - FIRST_ROWS)} more`, () => items(given.slice(FIRST_ROWS))),
        found.text && fold("text", false, "As the agent reads it", () => h("pre.injected", found.text)),
      ),
      (left.total > 0 || others) && section("Left out", left.total > 0 && fold("left", left.total <= FIRST_ROWS, count(left.total, "entry", "entries"), missed), others),
    );
  }

  function moment({ time, tokens, entries }, known, name) {
    const rows = () => items(entries.map(([id, why]) => (id ? item(known[id], WHY[why]) : h("li", h("p.quiet", why === "summary" ? "The summary of an earlier conversation" : "An entry that is no longer there")))));
    const isCore = entries.length > 0 && entries.every(([, why]) => why === "core" || why === "always");
    const what = entries.length ? `${isCore ? "The core: " : ""}${count(entries.length, "entry", "entries")}` : "The brief, or a reminder to record";
    const line = [h("time", clock(time)), h("span.grow", what), h("span.quiet", count(tokens, "token"))];
    return entries.length ? fold(name, !isCore && entries.length <= FIRST_ROWS, line, rows) : h("p.moment", line);
  }

  function conversation(found, at, known) {
    const { id, served, saved, waiting } = found;
    const given = new Set(served.flatMap(({ entries }) => entries.map(([entry]) => entry))).size;
    const title = id ? plain(found.prompt) || "A conversation" : "Recalls that an agent or a command asked for";
    const figures = [CLIENTS[found.client], `${number(given)} given`, count(found.tokens, "token"), id && `${number(saved.length + waiting.length)} learned`];
    const proposed = waiting.map((each) => h("li", h("div", h("a", { href: address("inbox", { id: each.id }) }, plain(each.title)), h("div.about", badge("waits for your word", "warning")))));
    const content = () => [
      found.summary && h("p.recap", found.summary),
      h("h3", "Given"),
      served.length ? served.map((each, step) => moment(each, known, `${id} ${step}`)) : h("p.quiet", "Nothing."),
      id && [h("h3", "Learned"), saved.length + waiting.length ? items([saved.map((name) => item(known[name])), proposed]) : h("p.quiet", "Nothing.")],
    ];
    const summary = [h("strong.message", title), h("span.quiet", figures.filter(Boolean).join(" · ")), h("time", dayAndTime(found.started))];
    return h("div.conversation", fold(`conversation ${id}`, at === 0, summary, content));
  }

  function drawRecent({ rows, entries }) {
    const none = h("p.quiet", prose("None in the last two weeks. If you have had one here, `memskill doctor` says why memory took no part in it."));
    refill(recent, section("Recent conversations", rows.length ? rows.map((each, at) => conversation(each, at, entries)) : none));
  }

  const page = h("div.page", h("div.title", h("h1", "What the agent knows")), core, recent);
  const [showCore, showRecent] = [ifChanged(drawCore), ifChanged(drawRecent)];

  function refresh() {
    if (!overview.entries) return void fill(root, welcome());
    if (!page.isConnected) fill(root, page);
    askCore(() => get("core"), showCore, failing(core));
    askRecent(() => get("conversations"), showRecent, failing(recent));
  }

  refresh();
  const stops = () => [...root.querySelectorAll(".items a, summary")].filter((each) => each.checkVisibility());
  return { refresh, keys: { ...moving((by) => step(stops(), document.activeElement, by)?.focus()), ArrowDown: null, ArrowUp: null } };
}

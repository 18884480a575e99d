// The inbox: one key answers a proposal and shows the next, while the answer is still on its way.

import { address, get, latest, note } from "./api.js";
import { fill, h, ifChanged } from "./dom.js";
import { focusForm } from "./editor.js";
import { facts } from "./entry.js";
import { isBeingEdited, proposalForm } from "./forms.js";
import { badge, button, confidence, diff, empty, entryLink, failing, group, icon, moving, prose, quote, section, side, toast } from "./parts.js";
import { count, dayAndTime, plain } from "./words.js";
import { done, receipt, send, sent, write } from "./writes.js";

const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
// These ask for something to be done to an entry, so they have no wording to edit.
const ACTIONS = ["replace", "forget", "move", "link"];
const KINDS = { write: "Add", conflict: "Conflict", forget: "Forget", move: "Move", link: "Link" };
const kind = ({ op, replaced }) => (replaced.length ? "Replace" : (KINDS[op] ?? "Change"));
const DID = { approve: "Approved", reject: "Rejected" };
// A mark is for the words that were shown, so it does not pass to a proposal that has changed.
const version = ({ id, edition }) => `${id} ${edition}`;

function change(proposal) {
  const isConflict = proposal.op === "conflict";
  return [
    proposal.replaced.map((old) => h("p.replaces", "In place of ", entryLink(old))),
    h("p.replaces", isConflict ? "Approve takes this version in place of the one that stands, and Reject drops it." : `Approve to ${proposal.action}.`),
    proposal.lines.length > 0 && diff(proposal.lines),
  ];
}

function whole(proposal) {
  const { entry } = proposal;
  return h(
    "article",
    h("h1", plain(entry.title)),
    h("p.summary", `Proposed ${dayAndTime(proposal.time)}`, proposal.caller && `, by ${proposal.caller}`),
    change(proposal),
    quote(entry),
    section("Why it waits", h("ul.reasons", [proposal.reason, ...proposal.reasons].map((reason) => reason && h("li", prose(sentence(reason)))))),
    section("The entry", entry.summary && h("p.applies", entry.summary), facts(entry)),
  );
}

/** The answers that can still be taken back. */
function answered(root) {
  const [ask, list] = [latest(), h("div")];
  const row = ({ id, title, text, answer, time }) =>
    h(
      "li",
      badge(answer, answer === "approved" && "ok"),
      h("div", h("strong", plain(title)), " ", h("time", dayAndTime(time)), text.replace(/\.$/, "") !== title && h("p.quiet", text)),
      button("Take it back", () => write("restore", { id })),
    );
  const none = empty("Nothing was answered in the last 30 days", h("a", { href: address("inbox") }, "See what waits"));
  const draw = ifChanged(({ rows }) => fill(list, rows.length ? h("ul.weighed", rows.map(row)) : none));
  const refresh = () => ask(() => get("answered"), draw, failing(list));
  root.className = "view";
  fill(root, h("div.page", h("div.title", h("h1", "Answered"), h("a", { href: address("inbox") }, "Back to the inbox")), list));
  refresh();
  return { refresh };
}

export function inbox(root, values) {
  if (values.show) return answered(root);
  const [list, detail, total, batch, foot] = [h("div.rows"), h("div.detail"), h("span.total", { role: "status" }), h("div.batch"), h("div.foot")];
  const [ask, marks] = [latest(), new Set()];
  const toAnswered = () => h("a", { href: address("inbox", { show: "answered" }) }, "What you answered");
  // `shown` tells what the pane holds, so that it is drawn again only when that changes.
  let [waiting, beyond, chosen, place, answers, shown] = [[], 0, values.id, 0, 0, null];
  const marked = () => waiting.filter((each) => marks.has(version(each)) && !isBeingEdited(each.id));

  async function pages(upTo) {
    const [rows, before] = [[], answers];
    await sent();
    let page;
    do {
      page = await get("inbox", { offset: rows.length });
      rows.push(...page.rows);
    } while (page.rows.length && rows.length < Math.min(upTo, page.total));
    // An answer that was given meanwhile makes these stale, and brings a reading of its own.
    if (before === answers) [waiting, beyond] = [rows, page.total - rows.length];
  }

  function fail(error) {
    if (detail.querySelector("form")) return;
    shown = null;
    failing(detail)(error);
  }

  const load = (upTo = waiting.length) => ask(() => pages(upTo), draw, fail);

  function takeOut(proposals) {
    const ids = proposals.map(({ id }) => id);
    answers++;
    waiting = waiting.filter(({ id }) => !ids.includes(id));
    for (const each of proposals) marks.delete(version(each));
  }

  async function takeBack(proposals) {
    await Promise.all(proposals.toReversed().map(({ id }) => send("restore", { id })));
    chosen = proposals[0].id;
    done(`${proposals.length > 1 ? `${count(proposals.length, "proposal")} are` : `“${proposals[0].entry.title}” is`} back in the inbox.`);
  }

  async function answer(proposals, action, more = {}) {
    const asked = proposals.map(({ id, edition }) => send(action, { id, edition, ...more }));
    takeOut(proposals);
    draw();
    const results = await Promise.allSettled(asked);
    const taken = proposals.filter((_, at) => results[at].value);
    const back = () => takeBack(taken);
    if (taken.length > 1) done(`${DID[action]} ${count(taken.length, "proposal")}.`, back);
    else if (taken.length && action === "reject") done(`Rejected “${taken[0].entry.title}”.`, back);
    else if (taken.length) receipt(results.find((each) => each.value).value, { back });
    const failures = results.flatMap(({ reason }, at) => (reason ? `“${proposals[at].entry.title}”: ${reason.message}` : []));
    if (failures.length) toast(failures.join(" "), { tone: "error" });
  }

  function edit(proposal) {
    const close = (saved) => {
      if (saved) takeOut([proposal]);
      shown = null;
      draw();
    };
    shown = `form ${proposal.id}`;
    focusForm(fill(detail, proposalForm(proposal, close)).firstChild);
  }

  function bar(...children) {
    return h("div.bar", button([icon("back"), "Inbox"], () => root.classList.remove("reading"), { tone: "back" }), children);
  }

  function drawOne(proposal) {
    const { entry } = proposal;
    const answering = (action, more) => () => void answer([proposal], action, more);
    const actions = [
      button("Approve", answering("approve"), { press: "a", tone: "primary" }),
      (proposal.replaces || proposal.op === "conflict") && button("Keep both", answering("approve", { both: "yes" }), { press: "b" }),
      !ACTIONS.includes(proposal.op) && button("Edit", () => edit(proposal), { press: "e" }),
      button("Reject", answering("reject"), { press: "r", tone: "danger" }),
    ];
    shown = version(proposal);
    fill(detail, bar(h("div.about", side(entry), confidence(entry), h("span", entry.type), group(entry)), h("div.actions", actions)), whole(proposal)).scrollTop = 0;
  }

  /** To mark them all is to be shown them all. */
  function markAll() {
    for (const each of waiting) marks.add(version(each));
    drawList();
    shown = "all";
    const parts = marked().map((each) => section([plain(each.entry.title), side(each.entry)], change(each)));
    fill(detail, bar(h("div.about", `${count(parts.length, "proposal")}, all marked`)), h("article.all", parts)).scrollTop = 0;
  }

  function toggle(proposal) {
    if (!marks.delete(version(proposal))) marks.add(version(proposal));
    choose(proposal);
  }

  function row(proposal) {
    const onclick = () => {
      choose(proposal);
      root.classList.add("reading");
    };
    const { entry } = proposal;
    return h(
      "div.markable",
      h("input", { type: "checkbox", "aria-label": `Mark ${entry.title}`, checked: marks.has(version(proposal)), onchange: () => toggle(proposal) }),
      h(
        "button.row",
        { type: "button", "aria-current": proposal.id === chosen && "true", onclick },
        h("div.line", h("strong", plain(entry.title))),
        h("div.about", badge(kind(proposal), kind(proposal) === "Add" ? "ok" : "warning"), side(entry), h("span", entry.type), h("span", dayAndTime(proposal.time))),
      ),
    );
  }

  function drawList() {
    const picked = marked();
    const clear = () => {
      marks.clear();
      choose(waiting[place]);
    };
    const together = [
      button(`Approve ${picked.length}`, () => void answer(marked(), "approve"), { press: "Shift+A", tone: "primary" }),
      button(`Reject ${picked.length}`, () => void answer(marked(), "reject"), { press: "Shift+R", tone: "danger" }),
      button("Unmark", clear, { tone: "plain" }),
    ];
    fill(list, waiting.map(row));
    fill(total, count(waiting.length + beyond, "proposal"));
    fill(batch, picked.length ? together : button("Mark all", markAll, { press: "Shift+X", tone: "plain" }));
    fill(foot, beyond > 0 && button("Show more", () => load(waiting.length + 1)), h("p", toAnswered()));
  }

  function draw() {
    // What was typed for a proposal that was answered elsewhere must still be in reach.
    const isOrphan = chosen && isBeingEdited(chosen) && !waiting.some((each) => each.id === chosen);
    const proposal = isOrphan ? { id: chosen } : (waiting.find((each) => each.id === chosen) ?? waiting[Math.min(place, waiting.length - 1)]);
    [chosen, place] = [proposal?.id, Math.max(0, waiting.indexOf(proposal))];
    note("inbox", { id: chosen });
    drawList();
    root.classList.toggle("blank", !waiting.length && !beyond);
    if (!proposal) {
      const next = h("p", toAnswered(), " · ", h("a", { href: address("knows") }, "What the agent knows"));
      fill(detail, !beyond && empty("Nothing waits for you", "When an agent wants to save something without your word, it asks here. To have your past conversations looked through, run `memskill import`.", next));
      shown = null;
    } else if (shown === `form ${chosen}` || (shown === "all" && marked().length)) return;
    else if (isBeingEdited(chosen)) edit(proposal);
    else if (shown !== version(proposal)) drawOne(proposal);
  }

  function choose(proposal) {
    if (!proposal) return;
    if (shown === "all") shown = null;
    chosen = proposal.id;
    draw();
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  function markAndGoOn() {
    if (!waiting.length) return;
    toggle(waiting[place]);
    choose(waiting[place + 1]);
  }

  root.classList.add("reading");
  fill(root, h("div.master", h("div.tally", h("h1", "Inbox"), total), batch, h("div.scroll", list, foot)), detail);
  load(values.id ? Infinity : 0);
  return { refresh: () => load(), keys: { ...moving((by) => choose(waiting[place + by])), x: markAndGoOn, X: markAll } };
}

// The inbox: one key answers a proposal and shows the next, while the answer is still on its way.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { facts } from "./entry.js";
import { badge, button, changed, confidence, diff, empty, entryLink, failing, group, icon, moving, prose, quote, receipt, section, toast } from "./parts.js";
import { count, dayAndTime } from "./words.js";

const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
// These ask for something to be done to an entry, so they have no wording to edit.
const ACTIONS = ["forget", "move", "link"];
const KINDS = { write: "Add", conflict: "Conflict", forget: "Forget", move: "Move", link: "Link" };
const kind = ({ op, replaced }) => (replaced.length ? "Replace" : (KINDS[op] ?? "Change"));

// Answers reach the vault in the order in which they were given, also after the view is left.
let sending = Promise.resolve();
let unsent = 0;
addEventListener("beforeunload", (event) => unsent && event.preventDefault());

export function inbox(root) {
  const [list, detail, total] = [h("div.rows"), h("div.detail"), h("span.total", { role: "status" })];
  const foot = h("div.foot");
  let [waiting, beyond, at] = [[], 0, 0];

  async function load(upTo = 1) {
    await sending;
    const rows = [];
    let page;
    do {
      page = await get("inbox", { offset: rows.length });
      rows.push(...page.rows);
    } while (page.rows.length && rows.length < Math.min(upTo, page.total));
    [waiting, beyond] = [rows, page.total - rows.length];
    choose(at);
  }

  function answer(proposal, action, values = {}) {
    waiting = waiting.filter((each) => each !== proposal);
    unsent++;
    sending = sending
      .then(() => post(action, { id: proposal.id, ...values }))
      .then(
        (saved) => (action === "reject" ? toast(`Rejected “${proposal.entry.title}”.`) : receipt(saved)),
        (error) => {
          toast(`“${proposal.entry.title}”: ${error.message}`, { tone: "error" });
          if (error.code === "not-found") return;
          waiting.push(proposal);
          if (waiting.length === 1) choose(0);
          else drawList();
        },
      )
      .finally(() => --unsent || changed(false));
    choose(at);
    if (!waiting.length && beyond) load().catch(failing(detail));
  }

  function edit(proposal) {
    const save = async (typed) => {
      if (Object.keys(typed).length) await post("reword", { id: proposal.id, ...typed });
      answer(proposal, "approve");
    };
    const fields = { title: proposal.entry.title, text: proposal.entry.text };
    fill(detail, editor({ name: `proposal ${proposal.id}`, heading: "Edit the proposal", fields, action: "Save and approve", save, cancel: () => choose(at) }));
  }

  function drawDetail(proposal) {
    const { entry, replaced } = proposal;
    const back = button([icon("back"), "Inbox"], () => root.classList.remove("reading"), { tone: "back" });
    fill(
      detail,
      h(
        "div.bar",
        back,
        h("div.about", confidence(entry), h("span", entry.type), group(entry)),
        h(
          "div.actions",
          button("Approve", () => answer(proposal, "approve"), { press: "a", tone: "primary" }),
          (proposal.replaces || proposal.op === "conflict") && button("Keep both", () => answer(proposal, "approve", { both: "yes" }), { press: "b" }),
          !["replace", ...ACTIONS].includes(proposal.op) && button("Edit", () => edit(proposal), { press: "e" }),
          button("Reject", () => answer(proposal, "reject"), { press: "r", tone: "danger" }),
        ),
      ),
      h(
        "article",
        h("h1", entry.title),
        h("p.summary", `Proposed ${dayAndTime(proposal.time)}`, proposal.caller && `, by ${proposal.caller}`),
        replaced.map((old) => h("p.replaces", "In place of ", entryLink(old))),
        proposal.op === "conflict" && h("p.replaces", "Approve takes this version in place of the one that stands, and Reject drops it."),
        proposal.op !== "conflict" && h("p.replaces", `Approve to ${proposal.action}.`),
        proposal.lines.length > 0 && diff(proposal.lines),
        quote(entry),
        section("Why it waits", h("ul.reasons", [proposal.reason, ...proposal.reasons].map((reason) => reason && h("li", prose(sentence(reason)))))),
        section("The entry", entry.summary && h("p.applies", entry.summary), facts(entry)),
      ),
    ).scrollTop = 0;
  }

  function drawList() {
    const row = (proposal, place) => {
      const onclick = () => {
        choose(place);
        root.classList.add("reading");
      };
      return h(
        "button.row",
        { type: "button", "aria-current": place === at && "true", onclick },
        h("div.line", h("strong", proposal.entry.title)),
        h("div.about", badge(kind(proposal), kind(proposal) === "Add" ? "ok" : "warning"), h("span", proposal.entry.type), h("span", dayAndTime(proposal.time))),
      );
    };
    fill(list, waiting.map(row)).children[at]?.scrollIntoView({ block: "nearest" });
    fill(total, count(waiting.length + beyond, "proposal"));
    fill(foot, beyond > 0 && button("Show more", () => load(waiting.length + 1)));
    root.classList.toggle("blank", !waiting.length && !beyond);
  }

  function choose(place) {
    at = Math.max(0, Math.min(place, waiting.length - 1));
    drawList();
    if (waiting.length) drawDetail(waiting[at]);
    else fill(detail, !beyond && empty("Nothing waits for you", "When an agent wants to save or change something without your word, it asks here."));
  }

  root.classList.add("reading");
  fill(root, h("div.master", h("div.tally", h("h1", "Inbox"), total), h("div.scroll", list, foot)), detail);
  load().catch(failing(detail));
  return { keys: moving((by) => choose(at + by)) };
}

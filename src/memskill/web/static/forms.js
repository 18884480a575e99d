// The forms for an entry and for a proposal: which fields each has, and what saving it does.

import { address, get } from "./api.js";
import { isUnsaved } from "./drafts.js";
import { editor } from "./editor.js";
import { overview, sideOf } from "./vaults.js";
import { asSeen, receipt, send, write } from "./writes.js";

const TRIGGERS = ["context", "paths", "commands", "always"];
const FORMS = {
  edit: { heading: "Edit", hint: "For a mistake. If the fact itself has changed, supersede the entry instead.", names: ["title", "summary", "text", "tags", ...TRIGGERS] },
  triggers: { heading: "Triggers", hint: "These bring the entry to the agent, as a prompt that matches its words does.", names: TRIGGERS },
  supersede: { heading: "Supersede", hint: "Write what is true now. The old entry stays, closed in time, and leads to the new one.", names: ["title", "text"], action: "Supersede" },
};
const FATES = { superseded: "It was superseded, so it is no longer recalled.", archived: "It was archived, so it is no longer recalled." };

const orGone = (error) => (error.code === "not-found" ? null : Promise.reject(error));

function subjectOf(entry, names) {
  const { id, vault, edition, path, wording, title, summary, text, context, status, confidence, expires } = entry;
  const lists = { tags: entry.tags.join(", "), paths: entry.paths.join("\n"), commands: entry.commands.join("\n") };
  const state = { status, confidence, expires, "superseded by": entry.superseded_by, "valid from": entry.valid_from, "valid until": entry.valid_to };
  const facts = { title, summary, text, context, ...lists, always: entry.always ? "yes" : "", ...state, files: entry.files.join(", "), properties: entry.details, file: path };
  const fields = Object.fromEntries(names.map((name) => [name, facts[name]]));
  // Where a new entry would go in its place. Words that were not the team's stay so.
  const side = sideOf(vault) === "shared" ? "" : sideOf(vault);
  const place = { type: overview.words.types.includes(entry.type) ? entry.type : "note", skill: entry.skill, category: entry.category, side };
  return { noun: "entry", id, vault, edition, path, wording, fields, facts, place, fate: FATES[status] };
}

const draftName = (kind, { id, vault }) => `${kind} ${vault} ${id}`;
const fieldsOf = (kind, entry) => entry.edition && subjectOf(entry, FORMS[kind].names).fields;

/** The kind of form that has something unsaved for an entry. Of one that is gone, the id and the vault are enough. */
export const unfinished = (entry) => Object.keys(FORMS).find((kind) => isUnsaved(draftName(kind, entry), fieldsOf(kind, entry)));

export function entryForm(kind, entry, close) {
  const { names, ...words } = FORMS[kind];
  const save = (typed, seen) => {
    if (kind === "supersede") return write(kind, { ...typed, ...asSeen(seen) }, "Superseded it with");
    return Object.keys(typed).length > 0 && write("edit", { ...typed, ...asSeen(seen) });
  };
  const reread = ({ id, vault, path, wording }) => get("entry", { id, in: vault, path, wording }).then((found) => subjectOf(found.entry, names), orGone);
  const [name, at] = [draftName(kind, entry), address("entries", { id: entry.id, in: entry.vault })];
  return editor({ ...words, name, at, subject: entry.edition && subjectOf(entry, names), save, reread, close });
}

export function newForm(close) {
  const blank = ["title", "text", "type", "skill", "category", "rejected", "tags", ...TRIGGERS, ...(overview.has_vault ? ["side"] : [])];
  const fields = { ...Object.fromEntries(blank.map((name) => [name, ""])), type: overview.words.types[0] };
  const save = (typed) => write("remember", { type: fields.type, ...typed });
  return editor({ name: "new", at: address("entries", { form: "new" }), heading: "New entry", subject: { fields }, save, close });
}

function proposalSubject({ entry, id, edition, action }) {
  const subject = subjectOf(entry, ["title", "text", ...TRIGGERS]);
  return { ...subject, noun: "proposal", id, edition, facts: { ...subject.facts, "approve to": action } };
}

export const isBeingEdited = (id) => isUnsaved(`proposal ${id}`);

/** Of a proposal that is gone, the id is enough. */
export function proposalForm(proposal, close) {
  const { id } = proposal;
  const save = (typed, { edition }) => send("approve", { ...typed, id, edition }).then(receipt);
  const reread = () => get("inbox", { id }).then(({ rows }) => rows[0] && proposalSubject(rows[0]));
  const words = { heading: "Edit the proposal", action: "Save and approve" };
  return editor({ ...words, name: `proposal ${id}`, at: address("inbox", { id }), subject: proposal.entry && proposalSubject(proposal), save, reread, close });
}

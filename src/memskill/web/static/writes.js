// Every write goes through here: in the order in which it was asked for, and with the way back.

import { post } from "./api.js";
import { button, toast } from "./parts.js";

const VERBS = { created: "Saved", merged: "Added to", updated: "Updated", forgotten: "Forgot", unchanged: "Nothing to change in" };
let queue = Promise.resolve();
let unsent = 0;

// One write is already on its way, and only those behind it would be lost.
addEventListener("beforeunload", (event) => unsent > 1 && event.preventDefault());

const undoButton = () => document.querySelector(".toast [aria-keyshortcuts=u]");

/** Resolves once every write so far was answered, and whoever asked for it has heard. */
export const sent = () => queue.then(() => new Promise((resume) => setTimeout(resume)));

/** When no more wait, the shell draws the view again. It does so after a refusal too, which means that it was stale. */
export function send(name, values) {
  unsent++;
  const answer = queue.then(() => post(name, values));
  // After a failure, `u` must not reach back to the write before it.
  queue = answer.catch(() => undoButton()?.remove()).then(() => unsent--);
  sent().then(() => unsent || dispatchEvent(new CustomEvent("changed", { detail: name })));
  return answer;
}

/** What a write says of the entry that it is for. The server refuses it for any other edition. */
export const asSeen = (entry) => ({ id: entry.id, in: entry.vault, edition: entry.edition });

/** Say what was done. It takes the place of the last receipt, so `u` is always about the latest write. */
export const done = (text, back, label = "Undo") => toast(text, { action: back && button(label, back, { press: "u" }) });
export const undoLatest = () => sent().then(() => undoButton()?.click());

export function receipt(saved, { verb = VERBS[saved.outcome], back = saved.change && (() => undo(saved.change)) } = {}) {
  const did = saved.entry && verb ? `${verb} “${saved.entry.title}”` : saved.message;
  const line = saved.outcome === "proposed" ? `Not saved yet: ${did}. It waits in the inbox.` : `${did}.`;
  done([line, ...saved.warnings.map((warning) => warning.message)].join(" "), back, saved.outcome === "undone" ? "Redo" : "Undo");
  return saved;
}

/** `verb` says what was done to the entry, where "Updated" would say too little. */
export async function write(name, values, verb) {
  const saved = await send(name, values);
  return receipt(saved, verb && saved.change ? { verb } : {});
}

export const undo = (id) => write("undo", { id });

// What was typed and not saved. The browser keeps it until it is saved or cancelled, even if the tab is closed.

import { overview } from "./vaults.js";

// Another project's page may come to have this port, and so this storage.
const prefix = () => `draft ${overview.root}\n`;
const announce = () => dispatchEvent(new Event("drafts"));

export const draftOf = (name) => JSON.parse(localStorage.getItem(prefix() + name));
export const allDrafts = () => Object.keys(localStorage).filter((key) => key.startsWith(prefix())).sort().map((key) => JSON.parse(localStorage[key]));

export function keepDraft(name, draft) {
  localStorage.setItem(prefix() + name, JSON.stringify(draft));
  announce();
}

export function dropDraft(name) {
  localStorage.removeItem(prefix() + name);
  announce();
}

/** A save may have gone through while the page was reloading, so a draft that `fields` have already is dropped. */
export function isUnsaved(name, fields) {
  const draft = draftOf(name);
  const isSaved = draft && fields && Object.entries(draft.typed).every(([field, value]) => value.trim() === fields[field]?.trim());
  if (isSaved) dropDraft(name);
  return Boolean(draft && !isSaved);
}

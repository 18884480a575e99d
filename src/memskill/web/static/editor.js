// The one form. What is typed outlives a refusal, a reload, and the entry that it was typed for.

import { fill, h } from "./dom.js";
import { draftOf, dropDraft, keepDraft } from "./drafts.js";
import { button, diff, failing, key, notice } from "./parts.js";
import { overview } from "./vaults.js";
import { write } from "./writes.js";

const sides = () => [["", "As memskill judges"], ...(overview.is_shared ? [["shared", "The team"], ["private", "Only me, in this project"]] : []), ["personal", "Only me, in all my projects"]];
const FIELDS = {
  title: { label: "Title" },
  summary: { label: "When it applies" },
  text: { label: "Text, in Markdown", tag: "textarea" },
  type: { label: "Type", options: () => overview.words.types.map((type) => [type, type]) },
  skill: { label: "The skill that it is about", types: ["experience"], required: true },
  category: { label: "Category", types: ["lesson", "procedure"], placeholder: "By default, the one that fits best" },
  rejected: { label: "Rejected options, and why: one a line", tag: "textarea.short", types: ["decision"] },
  side: { label: "Who gets it", options: sides },
  tags: { label: "Tags, with commas between" },
  context: { label: "Recall it for prompts like these, with semicolons between" },
  paths: { label: "Recall it for these files: one glob a line", tag: "textarea.short" },
  commands: { label: "Recall it for these commands: the start of one a line", tag: "textarea.short" },
  always: { label: "Start every conversation with it", isTick: true },
};
const KEPT = "What you typed is kept above.";

function control(name, value, oninput) {
  const { label, tag = "input", options, isTick, required, placeholder } = FIELDS[name];
  const choices = options?.().map(([each, text]) => h("option", { value: each }, text));
  const input = h(options ? "select" : tag, { name, type: isTick && "checkbox", required, placeholder, autocomplete: "off" }, choices);
  const set = (text) => Object.assign(input, isTick ? { checked: Boolean(text) } : { value: text });
  input.addEventListener("input", () => oninput(isTick ? (input.checked ? "yes" : "") : input.value));
  set(value);
  return { input, set, row: isTick ? h("label.tick", input, h("span", label)) : h("label", h("span", label), input) };
}

/** Each fact that differs between two subjects, as lines of a diff. */
function differences(old, now) {
  const lines = (sign, name, value) => (value ? `${name === "text" ? "" : `${name}: `}${value}`.split("\n").map((line) => sign + line) : []);
  const changed = Object.keys(now.facts).filter((name) => old.facts[name] !== now.facts[name]);
  return changed.flatMap((name) => [...lines("-", name, old.facts[name]), ...lines("+", name, now.facts[name])]);
}

/**
 * A `subject` is what the form is about: its `fields` to type in, the `facts` by which to show a change, and whatever
 * else names it and its edition. It is left out if it is gone and only the draft remains.
 * `save` gets the fields that were changed, and the subject as it was when typing began. If that is refused,
 * `reread` gives the subject as it is now, or nothing. `at` is the address at which the draft is found again.
 */
export function editor({ name, at, heading, hint, subject, action = "Save", save, reread, close }) {
  const draft = draftOf(name) ?? { typed: {}, seen: subject, at, heading };
  const [problem, actions] = [h("div.problem"), h("div.actions")];
  let base = (subject ?? draft.seen).fields;
  const valueOf = (field) => draft.typed[field] ?? base[field];
  const keep = () => (Object.keys(draft.typed).length ? keepDraft(name, draft) : dropDraft(name));
  const controls = Object.keys(base).map((field) => [field, control(field, valueOf(field), (value) => typed(field, value))]);
  const applies = (field) => FIELDS[field].types?.includes(valueOf("type")) ?? true;

  function typed(field, value) {
    draft.typed[field] = value;
    if (value === base[field]) delete draft.typed[field];
    keep();
    arrange();
  }

  function arrange() {
    for (const [field, { input, row }] of controls) {
      row.hidden = input.disabled = !applies(field);
      // What an entry has must not be emptied, but a note may have no body, and a new entry gets a title by itself.
      if (field === "title" || field === "text") input.required = Boolean(base[field]) || (field === "text" && !reread);
    }
  }

  /** Run one of the ways to save. The draft goes only once the server has the text. */
  async function attempt(saving) {
    if (form.ariaBusy === "true" || !form.reportValidity()) return;
    setBusy(true);
    try {
      const saved = await saving(Object.fromEntries(Object.entries(draft.typed).filter(([field]) => applies(field))));
      dropDraft(name);
      if (form.isConnected) close(saved);
    } catch (error) {
      const isExplained = ["conflict", "not-found"].includes(error.code) && reread && (await explain().catch(() => false));
      if (!isExplained) fill(problem, notice(error.message, "error"));
      problem.scrollIntoView({ block: "center" });
    } finally {
      setBusy(false);
    }
  }

  function setBusy(isBusy) {
    form.ariaBusy = submit.ariaBusy = isBusy ? "true" : null;
    for (const [, { input }] of controls) input.readOnly = isBusy;
  }

  /** Show what became of the subject, and the ways on from there. Return whether anything became of it. */
  async function explain() {
    const now = await reread(draft.seen);
    if (now?.edition === draft.seen.edition) return false;
    draft.isRefused = true;
    keep();
    const asNew = (changes) => write("remember", { ...draft.seen.facts, ...changes, ...draft.seen.place });
    const saveAsNew = button("Save as a new entry", () => attempt(asNew), { tone: !now && "primary" });
    if (!now) {
      fill(problem, notice(`Not saved: this ${draft.seen.noun} is no longer there. ${KEPT}`, "error"));
      return fill(actions, saveAsNew, cancel);
    }
    base = now.fields;
    for (const [field, { set }] of controls) set(valueOf(field));
    const said = `Not saved: this ${now.noun} has changed since you opened it. ${now.fate ?? ""} ${KEPT}`;
    fill(problem, notice(said, "error"), h("div.theirs", diff(differences(draft.seen, now))));
    // No key does this, so that Ctrl+Enter never writes over what was not seen.
    const saveOver = button("Save over it", () => attempt((changes) => save(changes, now)), { tone: "primary" });
    return fill(actions, saveOver, now.fate && saveAsNew, cancel);
  }

  function leave() {
    dropDraft(name);
    close();
  }

  function onsubmit(event) {
    event.preventDefault();
    attempt((changes) => save(changes, draft.seen));
  }

  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    // With something typed, only the button discards it.
    else if (event.key === "Escape" && !event.isComposing && !Object.keys(draft.typed).length) leave();
    else return;
    event.preventDefault();
  }

  const submit = h("button.primary", action, key("Ctrl ↵"));
  const cancel = button("Cancel", leave);
  const rows = controls.map(([, { row }]) => row);
  const form = h("form.editor", { onsubmit, onkeydown }, h("h1", heading), hint && h("p.quiet", hint), rows, problem, fill(actions, submit, cancel));
  arrange();
  if (draft.isRefused || !subject) explain().catch(failing(problem)).then(() => problem.scrollIntoView({ block: "center" }));
  setTimeout(() => form.contains(document.activeElement) || focusForm(form));
  return form;
}

export const focusForm = (form) => (form.elements.text ?? form.elements[0]).focus();

// The form for an entry's words. What is typed outlives a refusal, a reload and a visit to another view.

import { fill, h } from "./dom.js";
import { button, key, notice } from "./parts.js";

const LABELS = {
  title: "Title",
  summary: "When it applies",
  text: "Text, in Markdown",
  tags: "Tags, with commas between",
  context: "Recall it for prompts like these, with semicolons between",
  paths: "Recall it for these files: one glob a line",
  commands: "Recall it for these commands: the start of one a line",
  always: "Start every conversation with it",
};

/** An entry's triggers as the form has them, or those of a new one. */
export function triggerFields({ context = "", paths = [], commands = [], always = false } = {}) {
  return { context, paths: paths.join("\n"), commands: commands.join("\n"), always: always ? "yes" : "" };
}

const stored = (name) => JSON.parse(sessionStorage.getItem(`draft ${name}`));
export const hasDraft = (name) => stored(name) !== null;

/**
 * `save` gets the fields that were changed, and the `edition` that was current when typing began.
 * After a conflict, `conflict` gives what to show of the newer edition, and that edition's name.
 */
export function editor({ name, heading, hint, fields, types, edition, action = "Save", save, cancel, conflict }) {
  const draft = stored(name) ?? { typed: {}, edition };
  const keep = () => sessionStorage.setItem(`draft ${name}`, JSON.stringify(draft));
  const drop = () => sessionStorage.removeItem(`draft ${name}`);
  const problem = h("div");

  function field([each, value]) {
    const oninput = () => {
      draft.typed[each] = each === "always" ? (input.checked ? "yes" : "") : input.value;
      if (draft.typed[each] === value) delete draft.typed[each];
      keep();
    };
    const tag = { text: "textarea", paths: "textarea.short", commands: "textarea.short" }[each] ?? "input";
    const input = h(tag, { name: each, required: each === "text", autocomplete: "off", oninput });
    if (each === "always") {
      Object.assign(input, { type: "checkbox", checked: Boolean(draft.typed[each] ?? value) });
      return h("label.tick", input, h("span", LABELS[each]));
    }
    input.value = draft.typed[each] ?? value;
    return h("label", h("span", LABELS[each]), input);
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaBusy === "true") return;
    submit.ariaBusy = "true";
    try {
      drop();
      await save({ ...draft.typed, ...(type && { type: type.value }) }, draft.edition);
    } catch (error) {
      keep();
      const now = error.code === "conflict" && (await conflict?.().catch(() => null));
      const newer = now && now.edition !== draft.edition && now;
      if (newer) {
        draft.edition = newer.edition;
        submit.firstChild.textContent = "Save over it";
      }
      fill(problem, newer ? newer.shown : notice(error.message, "error")).scrollIntoView({ block: "nearest" });
    } finally {
      submit.ariaBusy = null;
    }
  }

  function leave() {
    drop();
    cancel();
  }

  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    // With something typed, only the button discards it.
    else if (event.key === "Escape" && !event.isComposing && !Object.keys(draft.typed).length) leave();
    else return;
    event.preventDefault();
  }

  const type = types && h("select", types.map((each) => h("option", each)));
  const submit = h("button.primary", action, key("Ctrl ↵"));
  const form = h(
    "form.editor",
    { onsubmit, onkeydown },
    h("h1", heading),
    hint && h("p.quiet", hint),
    Object.entries(fields).map(field),
    type && h("label", h("span", "Type"), type),
    problem,
    h("div.actions", submit, button("Cancel", leave)),
  );
  queueMicrotask(() => form.elements.text.focus());
  return form;
}

// Trying a prompt: what the hook would inject, and why, or why nothing.

import { address, get, latest, post } from "./api.js";
import { fill, h, settled } from "./dom.js";
import { mendButton, recallFor } from "./mends.js";
import { badge, button, empty, entryLink, failing, notices, prose, section, side } from "./parts.js";
import { sideOf } from "./vaults.js";
import { number, plain } from "./words.js";

const MOST_OFFERED = 5;

function weighed(row, typed) {
  return h(
    "li",
    badge(row.injected ? "injected" : "left out", row.injected && "ok"),
    h(
      "div",
      row.proposal ? h("a", { href: address("inbox", { id: row.proposal }) }, plain(row.title)) : entryLink(row),
      " ",
      side(row),
      h("p", prose(row.why), row.in_core && " The agent has it all the same, in the core that a conversation starts with."),
    ),
    !row.injected && mendButton(row, typed),
  );
}

function outcome(found, typed) {
  const size = h("span", `about ${number(found.tokens)} tokens, of a budget of ${number(found.budget)}`);
  return [
    notices(found.warnings.filter((warning) => warning.code !== "keywords-only")),
    found.reason && h("div.verdict", h("strong", found.text ? "No entry is injected" : "Nothing is injected"), h("p", prose(found.reason))),
    found.text && section(["The agent gets", size], h("pre.injected", found.text), found.cue && h("p.quiet", "The prompt states something that may last, or sounds satisfied, so the agent is reminded to record.")),
    found.line && section("You see", h("p", found.line)),
    found.weighed.length > 0 && section("Why", h("ul.weighed", found.weighed.map((row) => weighed(row, typed)))),
  ];
}

/** An entry that shares no word with the prompt is not among the close ones, so it has to be looked for. */
function expected(typed) {
  const [ask, list] = [latest(), h("ul.weighed")];
  const row = (entry) => h("li", side(entry), h("div", entryLink(entry)), button("Recall it for this prompt", () => recallFor(entry, typed())));
  const draw = ({ rows }) => fill(list, rows.filter((entry) => sideOf(entry.vault) !== "mounted").slice(0, MOST_OFFERED).map(row));
  const refresh = () => ask(async () => (input.value.trim() ? get("entries", { q: input.value }) : { rows: [] }), draw, failing(list));
  const input = h("input", { placeholder: "Find it by its own words", "aria-label": "The entry that you expected", oninput: settled(refresh, 100) });
  return { refresh, element: section("Did you expect another entry?", input, list) };
}

export function prompt(root) {
  const [ask, result] = [latest(), h("div.result")];
  const hint = () => empty("What would the agent be told?", "Type a prompt as you would to your agent. Trying it records nothing.");
  const other = expected(() => input.value);

  function load() {
    const typed = (sessionStorage.prompt = input.value);
    const request = async () => (typed.trim() ? outcome(await post("trial", { prompt: typed }), typed) : hint());
    other.element.hidden = !typed.trim();
    ask(request, (made) => fill(result, made), failing(result));
  }

  const input = h("textarea", { "aria-label": "Prompt", placeholder: "Why does the build fail in CI?", oninput: settled(load, 150) });
  input.value = sessionStorage.prompt ?? "";
  fill(root, h("div.page", h("div.title", h("h1", "Try a prompt"), h("span.quiet", "As the first of a conversation")), input, result, other.element));
  input.focus();
  load();
  return { refresh: (written) => written && [load(), other.refresh()] };
}

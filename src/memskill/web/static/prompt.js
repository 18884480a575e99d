// Trying a prompt: what the hook would inject, and why, or why nothing.

import { address, latest, post } from "./api.js";
import { fill, h, settled } from "./dom.js";
import { badge, empty, entryLink, failing, notices, prose, section } from "./parts.js";
import { number } from "./words.js";

let typed = "";

function weighed(row) {
  return h(
    "li",
    badge(row.injected ? "injected" : "left out", row.injected && "ok"),
    h("div", row.proposal ? h("a", { href: address("inbox") }, row.title) : entryLink(row), h("p", prose(row.why)), row.remedy && h("p.quiet", h("code", row.remedy))),
  );
}

function outcome(found) {
  const size = h("span", `about ${number(found.tokens)} tokens, of a budget of ${number(found.budget)}`);
  return [
    notices(found.warnings.filter((warning) => warning.code !== "keywords-only")),
    found.reason && h("div.verdict", h("strong", found.text ? "No entry is injected" : "Nothing is injected"), h("p", prose(found.reason))),
    found.text && section(["The agent gets", size], h("pre.injected", found.text), found.cue && h("p.quiet", "The prompt states something that may last, or sounds satisfied, so the agent is reminded to record.")),
    found.line && section("You see", h("p", found.line)),
    found.weighed.length > 0 && section("Why", h("ul.weighed", found.weighed.map(weighed))),
  ];
}

export function prompt(root) {
  const ask = latest();
  const result = h("div.result");
  const hint = () => empty("What would the agent be told?", "Type a prompt as you would to your agent. Trying it records nothing.");

  function load() {
    typed = input.value;
    const request = async () => (typed.trim() ? outcome(await post("trial", { prompt: typed })) : hint());
    ask(request, (made) => fill(result, made), failing(result));
  }

  const input = h("textarea", { "aria-label": "Prompt", placeholder: "Why does the build fail in CI?", oninput: settled(load, 150) });
  input.value = typed;
  fill(root, h("div.page", h("div.title", h("h1", "Try a prompt"), h("span.quiet", "As the first of a conversation")), input, result));
  input.focus();
  load();
}

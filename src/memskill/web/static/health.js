// Health: growth, tokens, lint's findings with their fixes, and doctor's checks.

import { address, get, latest } from "./api.js";
import { growth, injected } from "./charts.js";
import { fill, h, ifChanged, refill } from "./dom.js";
import { badge, button, entryLink, failing, notices, prose, section, select } from "./parts.js";
import { count, number } from "./words.js";
import { done, send, write } from "./writes.js";

const PAGE = 10;
// After these the server has the findings up to date already.
const OWN_WRITES = ["fix", "ignore", "unignore"];
const working = (text) => h("p.quiet.working", text);

function cards({ entries, confirmed, undated, growth: days, recalls }) {
  const [times, tokens] = [1, 2].map((column) => recalls.reduce((sum, row) => sum + row[column], 0));
  const card = (title, figure, more, chart) => h("section.card", h("h2", title), h("p", h("strong", number(figure)), h("span.quiet", more)), chart);
  const each = times ? `${count(times, "time")}, about ${number(Math.round(tokens / times))} each` : "nothing was recalled";
  return [
    card("Entries", entries, `${number(confirmed)} confirmed${undated ? `, ${number(undated)} undated` : ""}`, growth(days, undated)),
    card(`Tokens injected in ${recalls.length} days`, tokens, each, injected(recalls)),
  ];
}

async function setIgnored(found, isIgnored) {
  await send(isIgnored ? "ignore" : "unignore", { id: found.id });
  done(`${isIgnored ? "Ignored" : "Reported again"}: ${found.message}`, () => setIgnored(found, !isIgnored));
}

function finding(found, isIgnored) {
  const { entries } = found;
  // A fix names entries by id, which the page does not show, so namesakes get numbers.
  const isNumbered = new Set(entries.map((entry) => entry.title)).size < entries.length;
  const unnamed = [...entries];
  const named = (text) => {
    const at = unnamed.findIndex((entry) => text === `"${entry.title}"`);
    return at >= 0 && unnamed.splice(at, 1)[0];
  };
  const called = (entry, at) => (isNumbered ? `entry ${at + 1}` : `“${entry.title}”`);
  const label = (does) => entries.reduce((text, entry, at) => text.replaceAll(entry.id, () => called(entry, at)), does[0].toUpperCase() + does.slice(1));
  const parts = found.message.split(/("[^"]*")/);
  const linked = parts.map(named);
  const concern = (entry, at) => h("p", isNumbered && h("strong", `Entry ${at + 1}: `), entryLink(entry), found.quotes[at] && h("q", found.quotes[at]));
  const about = entries.map((entry, at) => (isNumbered || found.quotes[at] || !linked.includes(entry)) && concern(entry, at));
  const fixes = found.fixes.map((does, at) => button(label(does), () => write("fix", { pick: `${found.id}:${at + 1}` })));
  return h(
    "li",
    badge(found.check, found.severity),
    h(
      "div",
      h("p", parts.map((part, at) => (linked[at] ? entryLink(linked[at]) : prose(part)))),
      h("div.concerns", about, found.path && !found.message.includes(found.path) && h("p", h("code", found.path, found.line > 0 && `:${found.line}`))),
      fixes.length > 0 && !isIgnored && h("div.actions", fixes),
    ),
    button(isIgnored ? "Report it again" : "Ignore", () => setIgnored(found, !isIgnored), { tone: !isIgnored && "plain" }),
  );
}

/** Returns the function that loads it. */
function lint(element) {
  const ask = latest();
  const state = { check: "", ignored: "", most: PAGE };

  function choose(changes) {
    Object.assign(state, { most: PAGE }, changes);
    load();
  }

  const draw = ifChanged(({ page, check, ignored }) => {
    if (check && !page.checks[check]) return choose({ check: "" });
    if (ignored && !page.ignored) return choose({ ignored: "" });
    const checks = Object.entries(page.checks).map(([name, times]) => [name, `${name} (${number(times)})`]);
    const tally = Object.entries(page.severities).map(([name, times]) => count(times, name === "info" ? "hint" : name));
    const none = ["Nothing to mend. ", h("a", { href: address("prompt") }, "Try a prompt"), " to see what your agent would be told."];
    const toggle = () => choose({ check: "", ignored: ignored ? "" : "yes" });
    refill(
      element,
      h(
        "div.actions",
        h("span.grow", tally.join(", ") || none),
        page.ignored > 0 && button(`${number(page.ignored)} ignored`, toggle, { "aria-pressed": String(Boolean(ignored)) }),
        checks.length > 1 && select("Check", [["", "All checks"], ...checks], check, (value) => choose({ check: value })),
        page.safe.length > 0 && !ignored && button(`Apply ${count(page.safe.length, "safe fix", "safe fixes")}`, () => write("fix", { pick: page.safe.join(" ") }), { tone: "primary" }),
      ),
      notices(page.warnings.filter((warning) => warning.code !== "no-model")),
      h("ul.findings", page.rows.map((found) => finding(found, Boolean(ignored)))),
      page.more && h("div.foot", button("Show more", () => choose({ most: state.most + PAGE }))),
    );
  });

  const load = (fresh) => ask(async () => ({ ...state, page: await get("lint", { ...state, fresh }) }), draw, failing(element));
  return load;
}

function checks(found) {
  const rank = ({ status }) => ["error", "warning", "ok"].indexOf(status);
  const row = ({ check, status, message, fix }) =>
    h("li", badge(status, status), h("div", h("p", h("strong", check), " ", prose(message)), fix && h("p.quiet", prose(fix))));
  return h("ul.findings.checks", found.checks.toSorted((a, b) => rank(a) - rank(b)).map(row));
}

export function health(root) {
  const [trends, findings, doctor] = [h("div.cards"), h("div", working("Reading every entry…")), h("div", working("Checking the set-up…"))];
  fill(root, h("div.page", h("div.title", h("h1", "Health")), trends, section("Lint", findings), section("Doctor", doctor)));
  const loadLint = lint(findings);
  const loadTrends = () => get("trends").then((found) => fill(trends, cards(found)), failing(trends));
  // One after the other, so that the quick part never waits behind the slow ones.
  loadTrends()
    .then(() => loadLint("yes"))
    .then(() => root.isConnected && get("doctor").then((found) => fill(doctor, checks(found)), failing(doctor)));
  return { refresh: (written) => loadTrends().then(() => loadLint(!OWN_WRITES.includes(written) && "yes")) };
}

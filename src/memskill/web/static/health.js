// Health: growth, tokens, lint's findings with their fixes, and doctor's checks.

import { get, latest, post } from "./api.js";
import { growth, injected } from "./charts.js";
import { fill, h } from "./dom.js";
import { badge, button, changed, entryLink, failing, notices, prose, receipt, section, select } from "./parts.js";
import { count, number } from "./words.js";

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

function lint(element) {
  const ask = latest();
  const list = h("ul.findings");
  let check = "";

  async function fix(pick) {
    receipt(await post("fix", { pick }));
    changed(false);
    await load();
  }

  function finding(found) {
    const ignore = () => post("ignore", { id: found.id }).then(() => load());
    const unnamed = [...found.entries];
    const named = (text) => {
      const at = unnamed.findIndex((entry) => text === `"${entry.title}"`);
      return at >= 0 && unnamed.splice(at, 1)[0];
    };
    // A fix names entries by id, which the page does not show; namesakes are told apart by their order.
    const called = (entry, at) => (found.entries.some((other) => other !== entry && other.title === entry.title) ? `entry ${at + 1}` : `“${entry.title}”`);
    const label = (does) => found.entries.reduce((text, entry, at) => text.replaceAll(entry.id, () => called(entry, at)), does[0].toUpperCase() + does.slice(1));
    const parts = found.message.split(/("[^"]*")/);
    const linked = parts.map(named);
    const about = found.entries.map(
      (entry, at) => (found.quotes[at] || !linked.includes(entry)) && h("li", entryLink(entry), found.quotes[at] && h("q", found.quotes[at])),
    );
    return h(
      "li",
      badge(found.check, found.severity),
      h(
        "div",
        h("p", parts.map((part, at) => (linked[at] ? entryLink(linked[at]) : prose(part)))),
        h("ul.concerns", about, found.path && !found.message.includes(found.path) && h("li", h("code", found.path, found.line > 0 && `:${found.line}`))),
        found.fixes.length > 0 && h("div.actions", found.fixes.map((does, at) => button(label(does), () => fix(`${found.id}:${at + 1}`)))),
      ),
      button("Ignore", ignore, { tone: "plain" }),
    );
  }

  function load({ offset = 0, fresh } = {}) {
    const draw = (page) => {
      const checks = Object.entries(page.checks).map(([name, times]) => [name, `${name} (${number(times)})`]);
      if (check && !page.checks[check]) return void choose("");
      const tally = Object.entries(page.severities).map(([name, times]) => count(times, name === "info" ? "hint" : name));
      fill(list, offset ? [...list.children] : [], page.rows.map(finding));
      fill(
        element,
        h(
          "div.actions",
          h("span.grow", tally.join(", ") || "Nothing to mend.", page.ignored > 0 && h("span.quiet", ` ${number(page.ignored)} ignored`)),
          checks.length > 1 && select("Check", [["", "All checks"], ...checks], check, choose),
          page.safe > 0 && button(`Apply ${count(page.safe, "safe fix", "safe fixes")}`, () => fix(""), { tone: "primary" }),
        ),
        notices(page.warnings.filter((warning) => warning.code !== "no-model")),
        list,
        page.more && h("div.foot", button("Show more", () => load({ offset: list.children.length }))),
      );
    };
    return ask(() => get("lint", { offset, fresh, check }), draw, failing(element));
  }

  function choose(value) {
    check = value;
    load();
  }

  return load({ fresh: 1 });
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
  // One after the other, so that the quick part never waits behind the slow ones.
  get("trends")
    .then((found) => fill(trends, cards(found)), failing(trends))
    .then(() => lint(findings))
    .then(() => root.isConnected && get("doctor").then((found) => fill(doctor, checks(found)), failing(doctor)));
}

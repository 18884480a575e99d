// Each change, who made it, what it did to the files, and the way back.

import { entryAddress, get, latest, note } from "./api.js";
import { fill, h } from "./dom.js";
import { badge, button, diff, empty, failing, moving, select, step, undo } from "./parts.js";
import { MAKERS, clock, count, day, maker } from "./words.js";

const FINAL = ["init", "baseline", "purge", "read"];

function files(found) {
  const file = ({ path, lines, left_out }) => [h("h3", path), diff(lines), left_out > 0 && h("p.quiet", `and ${count(left_out, "more line")}`)];
  return [
    found.files.length ? found.files.map(file) : h("p.quiet", "It changed only the log."),
    found.left_out > 0 && h("p.quiet", `and ${count(found.left_out, "more file")}`),
  ];
}

function row(change, overview) {
  const body = h("div");
  const ontoggle = () => body.firstChild || get("change", { id: change.id }).then((found) => fill(body, files(found)), failing(body));
  const hasEntry = change.entries.length > 0 && change.op !== "forget" && !change.undone;
  return h(
    "details.change",
    { class: change.undone && "undone", ontoggle },
    h(
      "summary",
      h("time", clock(change.time)),
      h("span.maker", { "data-is": change.by }, maker(change)),
      h("span.message", change.message),
      change.vault !== overview.root && badge(overview.vaults.find((vault) => vault.root === change.vault)?.kind ?? "private"),
      change.pulled && badge("pulled"),
      change.undone && badge("undone"),
    ),
    h(
      "div.body",
      h(
        "div.actions",
        !change.undone && !FINAL.includes(change.op) && button("Undo this change", () => undo(change.id)),
        hasEntry && h("a", { href: entryAddress({ id: change.entries[0], vault: change.vault }) }, "Open the entry"),
        h("code", change.id),
      ),
      body,
    ),
  );
}

export function timeline(root, values, overview) {
  const ask = latest();
  const [list, foot] = [h("div.changes"), h("div.foot")];
  let { by } = values;
  let heading;

  function load(offset) {
    const draw = ({ rows, more }) => {
      if (!offset) heading = fill(list) && "";
      for (const change of rows) {
        if (heading !== day(change.time)) list.append(h("h2", (heading = day(change.time))));
        list.append(row(change, overview));
      }
      const none = empty("No changes yet", "Each save, edit and hand edit appears here, and can be undone on its own.");
      fill(foot, more && button("Show more", () => load(offset + rows.length)), !list.firstChild && none);
    };
    return ask(() => get("timeline", { offset, by }), draw, failing(foot));
  }

  const makers = select("Made by", [["", "Anyone"], ...Object.entries(MAKERS)], by, (value) => {
    by = value;
    note("timeline", { by });
    load(0);
  });
  fill(root, h("div.page", h("div.title", h("h1", "Timeline"), makers), list, foot));
  load(0);
  return { keys: moving((to) => step(list.querySelectorAll("summary"), document.activeElement, to)?.focus()) };
}

// Each change, who made it, what it did to the files, and the way back.

import { address, entryAddress, get, latest, note } from "./api.js";
import { fill, h, ifChanged } from "./dom.js";
import { badge, button, diff, empty, failing, moving, select, side, step } from "./parts.js";
import { MAKERS, clock, count, day, maker } from "./words.js";
import { undo } from "./writes.js";

const FINAL = ["init", "baseline", "purge", "read"];

function files(found) {
  const file = ({ path, lines, left_out }) => [h("h3", path), diff(lines), left_out > 0 && h("p.quiet", `and ${count(left_out, "more line")}`)];
  return [
    found.files.length ? found.files.map(file) : h("p.quiet", "It changed only the log."),
    found.left_out > 0 && h("p.quiet", `and ${count(found.left_out, "more file")}`),
  ];
}

function row(change, isOpen) {
  const body = h("div");
  const ontoggle = () => body.firstChild || get("change", { id: change.id }).then((found) => fill(body, files(found)), failing(body));
  const hasEntry = change.entries.length > 0 && change.op !== "forget" && !change.undone;
  return h(
    "details.change",
    { class: change.undone && "undone", "data-id": change.id, open: isOpen, ontoggle },
    h(
      "summary",
      h("time", clock(change.time)),
      h("span.maker", { "data-is": change.by }, maker(change)),
      h("span.message", change.message),
      side(change),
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

export function timeline(root, values) {
  const ask = latest();
  const [list, foot] = [h("div.changes"), h("div.foot")];
  const shown = () => list.querySelectorAll(".change").length;
  let { by } = values;

  async function pages(upTo, offset = 0) {
    const page = await get("timeline", { offset, by });
    if (!page.more || offset + page.rows.length >= upTo) return page;
    const rest = await pages(upTo, offset + page.rows.length);
    return { ...rest, rows: [...page.rows, ...rest.rows] };
  }

  const draw = ifChanged(({ rows, more }) => {
    const opened = [...list.querySelectorAll("[open]")].map((each) => each.dataset.id);
    const days = [...Map.groupBy(rows, (change) => day(change.time))];
    fill(list, days.map(([name, changes]) => [h("h2", name), changes.map((change) => row(change, opened.includes(change.id)))]));
    const next = h("a", { href: address("entries", { form: "new" }) }, "Write an entry");
    const none = empty("No such changes yet", "Each save, edit and hand edit appears here, and can be undone on its own.", next);
    fill(foot, more && button("Show more", () => load(shown() + 1)), !rows.length && none);
  });
  const load = (upTo) => ask(() => pages(upTo), draw, failing(foot));

  const makers = select("Made by", [["", "Anyone"], ...Object.entries(MAKERS)], by, (value) => {
    by = value;
    note("timeline", { by });
    load(0);
  });
  fill(root, h("div.page", h("div.title", h("h1", "Timeline"), makers), list, foot));
  load(0);
  return { refresh: () => load(shown()), keys: moving((to) => step(list.querySelectorAll("summary"), document.activeElement, to)?.focus()) };
}

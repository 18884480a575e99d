// For each reason why an entry is not recalled, the step that mends it.

import { address, entryAddress } from "./api.js";
import { h } from "./dom.js";
import { button } from "./parts.js";
import { sideOf } from "./vaults.js";
import { asSeen, write } from "./writes.js";

export const recallFor = (entry, prompt) => write("recall_for", { ...asSeen(entry), prompt }, "Such prompts now recall");

/** `miss` is an entry with the `code` of its reason. Nothing is returned where no one step would do. */
export function mendButton(miss, prompt) {
  const link = (href, label) => h("a.button", { href }, label);
  if (miss.code === "inbox") return link(address("inbox", { id: miss.proposal }), "Review it in the inbox");
  if (miss.code === "conflict") return link(address("inbox"), "Settle it in the inbox");
  if (miss.code === "superseded") return miss.superseded_by && link(entryAddress({ id: miss.superseded_by }), "Open what replaced it");
  if (sideOf(miss.vault) === "mounted") return null;
  if (miss.code === "expired") return button("Take away its end date", () => write("hold_now", asSeen(miss)));
  if (miss.code === "not-yet-valid") return button("Let it hold from now", () => write("hold_now", { ...asSeen(miss), early: "yes" }));
  if (miss.code === "archived" && miss.remedy.startsWith("memskill project")) return h("code", miss.remedy);
  if (miss.code === "archived") return button("Confirm it and bring it back", () => write("confirm", asSeen(miss), "Brought back"));
  if (["below-floor", "crowded-out"].includes(miss.code)) return button("Recall this for prompts like that", () => recallFor(miss, prompt));
  return !["budget", "loaded"].includes(miss.code) && link(entryAddress(miss), "Read it and confirm it");
}

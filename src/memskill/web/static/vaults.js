// What the page knows of the vaults in reach. The shell keeps it up to date.

import { get } from "./api.js";

export const overview = {};
export const look = async () => Object.assign(overview, await get("overview"));

/** Who has what lies in a vault: `shared`, `private`, `personal` or `mounted`. */
export const sideOf = (root) => overview.vaults.find((vault) => vault.root === root)?.side ?? "private";
export const canShare = (entry) => overview.is_shared && entry.type !== "user" && ["private", "personal"].includes(sideOf(entry.vault));

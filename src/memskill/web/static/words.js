// Numbers, times and makers, in words.

export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const MAKERS = { user: "User", agent: "Agent", external: "On disk" };

// A bare day is a local one; `Date` would take it as UTC.
export const moment = (text) => new Date(text.length === 10 ? `${text}T00:00` : text);

export function day(text) {
  const when = moment(text);
  if (!/^\d{4}-\d\d-\d\d/.test(text) || Number.isNaN(+when)) return text;
  const year = when.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return when.toLocaleDateString(undefined, { year, month: "short", day: "numeric" });
}

/** A wikilink reads as its alias, unless that is an id; or else as its heading or its file. */
function linkText(target) {
  const [place, alias] = target.split("|");
  return alias && !/^[b-df-hj-np-tv-xz\d]{8}$/.test(alias) ? alias : place.split("#").at(-1);
}

/** Markdown as it reads in one line, which may have been cut in the middle of a link. */
export const plain = (text) =>
  text
    .replace(/!?\[\[([^\]]*)(?:\]\]|\]?$)/g, (_, target) => linkText(target))
    .replace(/\[([^[\]]*)\]\([^)]*\)/g, "$1")
    .replace(/(?<!\w)(\*\*?)(?=\w)([^*\n]+)\1(?!\w)/g, "$2")
    .replace(/```\w*|`|^[-#>]+ /gm, "");

export const clock = (text) => moment(text).toLocaleTimeString(undefined, { hour: "numeric", minute: "2-digit" });
export const dayAndTime = (text) => (text.includes("T") ? `${day(text)}, ${clock(text)}` : day(text));
export const maker = (change) => [MAKERS[change.by] ?? change.by, change.caller || (change.author !== "memskill" && change.author)].filter(Boolean).join(" · ");

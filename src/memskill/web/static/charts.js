// The two small charts of the health view.

import { h, svg } from "./dom.js";
import { count, day, moment, number } from "./words.js";

const [WIDTH, HEIGHT] = [600, 100];

function chart(label, top, ends, ...marks) {
  const drawing = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label }, marks);
  return h("div.chart", h("span.top", top > 0 && number(top)), drawing, h("div.ends", ends.map((end) => h("span", end))));
}

/** `days` are pairs of a day and the count by then, oldest first; `base` is the count before them. */
export function growth(days, base) {
  const now = Math.max(Date.now(), ...days.slice(-1).map(([each]) => +moment(each)));
  const first = Math.min(now - 7 * 864e5, ...days.slice(0, 1).map(([each]) => moment(each) - 864e5));
  const top = days.at(-1)?.[1] ?? base;
  const x = (text) => (((moment(text) - first) / (now - first)) * (WIDTH - 6)).toFixed(1);
  const y = (value) => (HEIGHT - (value / (top || 1)) * (HEIGHT - 2)).toFixed(1);
  const line = `M0 ${y(base)}${days.map(([each, value]) => `H${x(each)}V${y(value)}`).join("")}H${WIDTH}`;
  const ends = [day(new Date(first).toISOString()), "Today"];
  return chart(`From ${number(base)} to ${count(top, "entry", "entries")}`, top, ends, svg("path.area", { d: `${line}V${HEIGHT}H0z` }), svg("path.stroke", { d: line }));
}

/** `days` are triples of a day, its recalls and their tokens. */
export function injected(days) {
  const top = Math.max(...days.map(([, , tokens]) => tokens));
  const width = WIDTH / days.length;
  const bar = ([each, recalls, tokens], at) => {
    const height = Math.max(1.5, (tokens / (top || 1)) * HEIGHT);
    const title = svg("title", `${day(each)}: ${count(tokens, "token")}, ${count(recalls, "time")}`);
    return svg("rect", { class: !tokens && "none", x: at * width + 2, y: HEIGHT - height, width: width - 4, height }, title);
  };
  return chart(`Tokens by day, at most ${number(top)}`, top, [day(days[0][0]), "Today"], days.map(bar));
}

// Entries and their links, laid out and drawn by force-graph. Its tooltips take HTML, so labels are drawn here.

import { address, get, note } from "./api.js";
import { fill, h, ifChanged } from "./dom.js";
import { button, confidence, empty, entryLink, failing, group, icon, key, select, side, status } from "./parts.js";
import { count, number, plain } from "./words.js";

const COLOURS = 8;
const MOST_LISTED = 30;
const MOST_LABELS = 80;
const HUBS = 12;
const size = (node, scale) => node.radius * Math.min(1, 2.2 / scale);
const short = (text) => (text.length > 38 ? `${text.slice(0, 37)}…` : text);

/** A canvas needs colours as values, and the style sheet has each for light and dark. */
function palette(root) {
  const probe = root.appendChild(h("span"));
  const colour = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const named = Object.fromEntries(["ink", "quiet", "edge", "faint", "accent", "paper"].map((name) => [name, colour(name)]));
  const groups = Array.from({ length: COLOURS }, (_, at) => colour(`group-${at}`));
  const font = getComputedStyle(probe).fontFamily;
  probe.remove();
  return { ...named, groups, font };
}

/** Join the two directions of a link, and give each category a colour. */
function arrange({ nodes, edges }, linkedOnly) {
  const byId = new Map(nodes.map((node) => [node.id, { ...node, title: plain(node.title), near: new Map() }]));
  const links = new Map();
  for (const edge of edges) {
    const name = [edge.kind, ...[edge.source, edge.target].sort()].join(" ");
    const link = links.get(name) ?? { ...edge, notes: new Set() };
    if (edge.note) link.notes.add(edge.note);
    links.set(name, link);
    byId.get(edge.source).near.set(byId.get(edge.target), link);
    byId.get(edge.target).near.set(byId.get(edge.source), link);
  }
  const kept = [...byId.values()].filter((node) => !linkedOnly || node.near.size).sort((a, b) => b.near.size - a.near.size);
  const groups = [...Map.groupBy(kept, (node) => node.group || node.type)].sort((a, b) => b[1].length - a[1].length);
  groups.forEach(([, members], rank) => {
    for (const node of members) Object.assign(node, { rank, radius: Math.min(9, 2.6 + 0.7 * Math.sqrt(node.near.size)) });
  });
  return { groups, nodes: kept, links: [...links.values()], islands: kept.length > MOST_LABELS ? islands(groups, kept) : [] };
}

/** Among many entries, those with no link lie still in a disc for each category, around the linked ones. */
function islands(groups, nodes) {
  const spiral = (step, spacing) => ({ x: spacing * Math.sqrt(step) * Math.cos(step * 2.4), y: spacing * Math.sqrt(step) * Math.sin(step * 2.4) });
  const linked = nodes.filter((node) => node.near.size).length;
  const placed = [{ x: 0, y: 0, radius: linked && 14 * Math.sqrt(linked) + 30 }];
  let step = 0;
  for (const [name, members] of groups) {
    const alone = members.filter((node) => !node.near.size);
    if (!alone.length) continue;
    const island = { name, radius: 4.2 * Math.sqrt(alone.length) + 4 };
    const gap = groups.length > MOST_LABELS ? 8 : 44;
    // With a few categories each takes the first gap that fits; with hundreds, that search would be slow.
    if (groups.length <= MOST_LABELS) step = 0;
    do {
      const { x, y } = spiral(step++, 12);
      Object.assign(island, { x: 1.25 * x, y: 0.8 * y });
    } while (placed.some((other) => Math.hypot(other.x - island.x, other.y - island.y) < other.radius + island.radius + gap));
    placed.push(island);
    alone.forEach((node, at) => {
      const { x, y } = spiral(at + 0.5, 4.2);
      Object.assign(node, { fx: island.x + x, fy: island.y + y });
    });
  }
  return placed.slice(1);
}

function drawing(canvas, { nodes, links, islands }, pick) {
  const isSmall = nodes.length <= MOST_LABELS;
  const isDense = links.length > 1000;
  let colours = palette(canvas);
  let [picked, hovered, found, touched] = [null, null, null, false];
  const focus = () => hovered ?? picked;
  const isLit = (node) => (focus() ? node === focus() || focus().near.has(node) : (found?.has(node) ?? true));
  const isLitLink = (link) => link.source === focus() || link.target === focus();

  function dot(node, context, scale) {
    context.globalAlpha = isLit(node) ? 1 : 0.15;
    context.strokeStyle = context.fillStyle = colours.groups[node.rank % COLOURS];
    context.lineWidth = 1.5 / scale;
    context.beginPath();
    context.arc(node.x, node.y, size(node, scale), 0, 2 * Math.PI);
    context[node.status === "superseded" ? "stroke" : "fill"]();
    context.globalAlpha = 1;
  }

  /** The most telling labels first, and none on top of another. */
  function labels(context, scale) {
    const [from, to] = [graph.screen2GraphCoords(0, 0), graph.screen2GraphCoords(graph.width(), graph.height())];
    const taken = [];
    const label = (text, x, y, colour, weight = 400) => {
      if (taken.length >= MOST_LABELS || x < from.x || x > to.x || y < from.y || y > to.y) return false;
      const half = (text.length * 3.3 + 6) / scale;
      if (taken.some((box) => Math.abs(box.x - x) < box.half + half && Math.abs(box.y - y) < 15 / scale)) return false;
      taken.push({ x, y, half });
      Object.assign(context, { font: `${weight} ${12 / scale}px ${colours.font}`, fillStyle: colour });
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
      return true;
    };
    const title = (node, weight) =>
      [1, -1].some((side) => label(short(node.title), node.x, node.y + side * (size(node, scale) + 10 / scale), colours.ink, weight));
    const annotate = (link) => {
      const text = link.kind === "link" ? [...link.notes].join("; ") : link.kind;
      if (text) label(short(text), (link.source.x + link.target.x) / 2, (link.source.y + link.target.y) / 2, colours.accent);
    };
    Object.assign(context, { textAlign: "center", textBaseline: "middle", strokeStyle: colours.paper, lineWidth: 4 / scale, lineJoin: "round" });
    if (focus()) {
      title(focus(), 600);
      for (const node of focus().near.keys()) title(node);
      for (const link of focus().near.values()) annotate(link);
    } else if (found || isSmall || scale > 2.5) {
      for (const node of found ?? nodes) title(node);
      if (!found) links.forEach(annotate);
    } else {
      for (const node of nodes.slice(0, HUBS)) if (node.near.size > 2) title(node);
      for (const { name, x, y, radius } of islands) label(name.replace(/\/$/, ""), x, y + radius + 9 / scale, colours.quiet, 500);
    }
  }

  // Without it, what is not connected would drift apart. The window is wider than high, and so is the pull.
  function gather(alpha) {
    for (const node of nodes) {
      node.vx -= node.x * (isSmall ? 0.04 : 0.13) * alpha;
      node.vy -= node.y * (isSmall ? 0.09 : 0.13) * alpha;
    }
  }

  function fit() {
    const { x, y } = graph.getGraphBbox();
    const room = Math.min((graph.width() - 160) / (x[1] - x[0]), (graph.height() - 100) / (y[1] - y[0]));
    graph.centerAt((x[0] + x[1]) / 2, (y[0] + y[1]) / 2).zoom(Math.max(0.05, Math.min(5, room)));
  }

  const graph = new ForceGraph(canvas)
    .width(canvas.clientWidth)
    .height(canvas.clientHeight)
    .nodeLabel(() => "")
    .linkLabel(() => "")
    .nodeCanvasObject(dot)
    .linkColor((link) => (isLitLink(link) ? colours.accent : focus() || found || isDense ? colours.faint : colours.edge))
    // Lines take most of a frame's time, so thousands of them wait until the entries have found their places.
    .linkVisibility((link) => !isDense || "settled" in canvas.dataset || isLitLink(link))
    .linkLineDash((link) => (link.kind === "link" ? null : [2, 2]))
    .linkPointerAreaPaint(() => {})
    .onRenderFramePost(labels)
    .onNodeHover((node) => redraw((hovered = node)))
    .onNodeClick(pick)
    .onBackgroundClick(() => pick(null))
    .d3Force("center", null)
    .d3Force("gather", gather)
    .d3AlphaDecay(0.05)
    .d3AlphaMin(0.01)
    .onEngineTick(() => touched || fit())
    .onEngineStop(() => redraw((canvas.dataset.settled = "yes")))
    .graphData({ nodes, links });
  // A few entries stand far enough apart for their titles, and many close enough to show their clusters.
  graph.d3Force("charge").strength((node) => (isSmall ? -160 : node.near.size && -32));
  graph.d3Force("link").distance(isSmall ? 75 : 30);
  const redraw = () => graph.nodeCanvasObject(dot);
  const recolour = () => redraw((colours = palette(canvas)));
  const resizing = new ResizeObserver(() => graph.width(canvas.clientWidth).height(canvas.clientHeight));
  const listening = new AbortController();
  const { signal } = listening;
  resizing.observe(canvas);
  addEventListener("theme", recolour, { signal });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", recolour, { signal });
  for (const name of ["pointerdown", "wheel"]) canvas.addEventListener(name, () => (touched = true), { capture: true, passive: true, signal });

  return {
    fit,
    zoom: (by) => graph.zoom(graph.zoom() * by),
    light: (matches) => redraw((found = matches)),
    focus(node, { travel }) {
      redraw((picked = node));
      if (!travel) return;
      touched = true;
      graph.centerAt(node.x, node.y, 300).zoom(Math.max(graph.zoom(), 3), 300);
    },
    close() {
      listening.abort();
      resizing.disconnect();
      graph._destructor();
    },
  };
}

/** The entries that have all of some words: a title that is just these first, then whole words, then beginnings. */
function matching(nodes, typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const rank = ({ title }) => {
    const own = title.toLowerCase();
    return [own === words.join(" "), words.every((word) => own.split(/\s+/).includes(word)), own.startsWith(words[0]), own.includes(words[0]), true].indexOf(true);
  };
  const found = nodes.filter((node) => words.every((word) => `${node.title} ${node.group}`.toLowerCase().includes(word)));
  return found.map((node) => [rank(node), node]).sort((a, b) => a[0] - b[0] || a[1].title.length - b[1].title.length).map(([, node]) => node);
}

function legend({ groups, nodes, links }) {
  const colours = groups.slice(0, COLOURS).map(([name], rank) => h("li", h("i", { class: `group-${rank}` }), name.replace(/\/$/, "")));
  return [
    colours,
    groups.length > COLOURS && h("li", `${number(groups.length - COLOURS)} more, in the same colours`),
    nodes.some((node) => node.status === "superseded") && h("li", h("i.hollow"), "superseded"),
    links.some((link) => link.kind === "link") && h("li", h("i.line"), "link"),
    links.some((link) => link.kind !== "link") && h("li", h("i.line.dashed"), "supersedes"),
  ];
}

export function graph(root, values) {
  const [canvas, panel, total] = [h("div.canvas"), h("aside.panel"), h("span.quiet.grow", { role: "status" })];
  const keyed = h("ul.legend", { "aria-label": "Legend" });
  const go = (changes) => (location.hash = address("graph", { ...values, q: changes.around ? "" : input.value, ...changes }));
  let drawn;
  let nodes = [];

  const choices = (rows) => [
    h("ul", rows.slice(0, MOST_LISTED).map(([node, note]) => h("li", button(node.title, () => pick(node, { travel: true }), { tone: "plain" }), note && h("span.quiet", note)))),
    rows.length > MOST_LISTED && h("p.quiet", `and ${number(rows.length - MOST_LISTED)} more`),
  ];

  function pick(node, { travel = false } = {}) {
    drawn.focus(node, { travel });
    if (!node) return fill(panel);
    const said = (link) => (link.kind === "link" ? [...link.notes].join("; ") : link.source === node ? "superseded by this" : "supersedes this");
    fill(
      panel,
      h("h2", entryLink(node)),
      h("div.about", side(node), confidence(node), h("span", node.type), group(node), status(node)),
      node.near.size ? choices([...node.near].map(([other, link]) => [other, said(link)])) : h("p.quiet", "It has no links."),
      node.near.size > 0 && node.id !== values.around && button("Only what is near it", () => go({ around: node.id })),
    );
    return travel && panel.querySelector("a").focus();
  }

  function oninput() {
    note("graph", { ...values, q: input.value });
    if (!drawn) return;
    const matches = input.value.trim() && matching(nodes, input.value);
    drawn.focus(null, {});
    drawn.light(matches ? new Set(matches) : null);
    fill(panel, matches && [h("h2", count(matches.length, "match", "matches")), choices(matches.map((node) => [node]))]);
  }

  const draw = ifChanged((found) => {
    if (!root.isConnected) return;
    drawn?.close();
    drawn = null;
    delete canvas.dataset.settled;
    const data = arrange(found, values.only);
    nodes = data.nodes;
    fill(keyed, legend(data));
    fill(total, `${count(nodes.length, "entry", "entries")}, ${count(data.links.length, "link")}`, found.left_out > 0 && `; ${number(found.left_out)} more entries are left out`);
    if (!nodes.length) {
      fill(canvas, empty("Nothing to draw yet", "Entries appear here with their links. Link two with `memskill link`, or write a [[wikilink]].", h("a", { href: address("entries", { form: "new" }) }, "Write an entry")));
      return;
    }
    drawn = drawing(canvas, data, (node) => pick(node));
    if (input.value.trim()) oninput();
    else if (values.around) pick(nodes.find((node) => node.id === values.around));
  });

  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    panel.querySelector("li button")?.click();
  };
  const input = h("input", { type: "search", placeholder: "Find a title", "aria-label": "Find a title", value: values.q, oninput, onkeydown });
  fill(
    root,
    h(
      "div.bar",
      h("label.search", icon("search"), input, key("/")),
      values.around
        ? [select("Distance", [["1", "1 link away"], ["", "2 links away"], ["3", "3 links away"]], values.depth ?? "", (depth) => go({ depth })), h("a", { href: address("graph") }, "Whole vault")]
        : select("Entries", [["", "All entries"], ["linked", "Linked entries"]], values.only, (only) => go({ only })),
      total,
      h(
        "div.actions",
        button("−", () => drawn?.zoom(1 / 1.5), { "aria-label": "Zoom out", "aria-keyshortcuts": "-", "data-repeats": true }),
        button("+", () => drawn?.zoom(1.5), { "aria-label": "Zoom in", "aria-keyshortcuts": "+", "data-repeats": true }),
        button("Fit", () => drawn?.fit()),
      ),
    ),
    h("div.stage", canvas, keyed, panel),
  );
  const load = () => Promise.all([get("graph", { around: values.around, depth: values.depth }), library()]);
  const refresh = () => load().then(([found]) => draw(found)).catch(failing(canvas));
  refresh();
  return { refresh, keys: { Escape: () => drawn && pick(null) }, close: () => drawn?.close() };
}

let loading;

/** The library is larger than the rest of the page, so it waits until it is needed. */
function library() {
  loading ??= new Promise((onload, fail) => {
    const onerror = () => fail(new Error("The graph library did not load. Reload the page."));
    document.head.append(h("script", { src: "/static/vendor/force-graph.min.js", onload, onerror }));
  });
  return loading;
}

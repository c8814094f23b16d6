// The three charts: a pair's evidence, the spread of probabilities, and precision against recall.

import { count, h, percent, svg } from "./dom.js";

const share = (part, whole) => `${(100 * part) / (whole || 1)}%`;

export const meter = (value) => h("span.meter", h("span", { style: { width: share(value, 1) } }));

export const legend = (entries) =>
  h(
    "ul.legend",
    Object.entries(entries).map(([kind, name]) => h(`li.${kind}`, name)),
  );

const REASONS_SHOWN = 8;

/** A bar for each reason, strongest first: to the right for the pair, to the left against it. */
export function evidenceChart(evidence) {
  if (!evidence?.length) return h("p.muted", "No evidence was recorded for this pair.");
  const reasons = evidence.toSorted((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  const reach = 2 * Math.max(1, Math.abs(reasons[0].weight));
  const row = ({ weight, description, left, right }) => {
    const quoted = [left, right].filter(Boolean);
    const size = Math.abs(weight);
    return h(
      `li.${weight < 0 ? "against" : "for"}`,
      h(
        "div.reason",
        h("p", { title: description }, description),
        quoted.some((text) => !description.includes(text)) &&
          h("small", { title: quoted.join("\n") }, quoted.join(" ↔ ")),
      ),
      h("div.track", h("span", { style: { width: share(size, reach) } })),
      h("data", { value: weight }, `${weight < 0 ? "−" : "+"}${size.toFixed(size < 0.1 ? 2 : 1)}`),
    );
  };
  const weaker = reasons.splice(reasons.length > REASONS_SHOWN + 1 ? REASONS_SHOWN : Infinity);
  return [
    legend({ against: "against", for: "for" }),
    h("ul.evidence", reasons.map(row)),
    weaker.length > 0 &&
      h(
        "details",
        h("summary", `${weaker.length} weaker reasons`),
        h("ul.evidence", weaker.map(row)),
      ),
  ];
}

const PLOT = { left: 44, right: 504, top: 18, bottom: 190 };
const across = (value) => PLOT.left + value * (PLOT.right - PLOT.left);
const up = (value) => PLOT.bottom - value * (PLOT.bottom - PLOT.top);

/** Axes for probabilities from `start` to 1, with a grid line for each [height from 0 to 1, text]. */
function plot(title, start, levels, ...marks) {
  const level = ([height, text]) => [
    svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: up(height), y2: up(height) }),
    svg("text", { class: "level", x: PLOT.left - 8, y: up(height) + 4 }, text),
  ];
  const tick = (at) =>
    svg("text", { x: across(at), y: PLOT.bottom + 20 }, percent(start + at * (1 - start)));
  return svg(
    "svg",
    { class: "plot", viewBox: "0 0 524 216", role: "img", "aria-label": title },
    levels.map(level),
    [0, 0.2, 0.4, 0.6, 0.8, 1].map(tick),
    marks,
  );
}

/** Stacked bars on a square-root scale, or the sure links would flatten the doubtful ones. */
export function spreadChart({ accepted, rejected }) {
  const totals = accepted.map((links, bin) => links + rejected[bin]);
  const most = Math.max(1, ...totals);
  const step = 1 / totals.length;
  const bar = (total, bin) => {
    const height = Math.sqrt(total / most);
    const [x, width] = [across(bin * step) + 3, across(step) - PLOT.left - 6];
    const part = (kind, top) =>
      svg("rect", { class: kind, x, width, y: up(top), height: PLOT.bottom - up(top), rx: 2 });
    return svg(
      "g",
      svg("title", `${count(accepted[bin])} linked, ${count(rejected[bin])} not linked`),
      rejected[bin] > 0 && part("rejected", height),
      part("accepted", (height * accepted[bin]) / total),
      svg("text", { class: "total", x: x + width / 2, y: up(height) - 5 }, count(total)),
    );
  };
  return [
    plot(
      "Entities by probability",
      0,
      [[0, ""]],
      totals.map((n, bin) => n > 0 && bar(n, bin)),
    ),
    legend({ accepted: "linked", rejected: "not linked" }),
  ];
}

/** Both measures at each threshold, with a rule at the `chosen` estimate. */
export function thresholdChart(estimates, chosen) {
  const lowest = Math.min(...estimates.flatMap((e) => [e.precision, e.recall]));
  const floor = lowest >= 0.92 ? 0.92 : Math.min(0.8, Math.floor(lowest * 5) / 5);
  const y = (value) => up((value - floor) / (1 - floor));
  const start = estimates[0].threshold;
  const at = ({ threshold }) => across((threshold - start) / (1 - start));
  const x = at(chosen);
  const curve = (measure) => [
    svg("polyline", {
      class: measure,
      points: estimates.map((e) => `${at(e)},${y(e[measure])}`).join(" "),
    }),
    svg("circle", { class: measure, cx: x, cy: y(chosen[measure]), r: 4.5 }),
  ];
  return plot(
    "Expected precision and recall by threshold",
    start,
    [0, 0.25, 0.5, 0.75, 1].map((height) => [height, percent(floor + height * (1 - floor))]),
    svg("line", { class: "rule", x1: x, x2: x, y1: PLOT.top, y2: PLOT.bottom }),
    curve("recall"),
    curve("precision"),
  );
}

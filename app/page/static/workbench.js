// A list of pairs, the chosen one in full, and the keys that judge it.

import { get, post, remove } from "./api.js";
import { evidenceChart, meter } from "./charts.js";
import { clusterLink, entityLink, fill, h, onKeys, other, panel, percent } from "./dom.js";
import { pairCard } from "./profile.js";

const STANDING = {
  same: "Judged the same",
  different: "Judged different",
  seed: "Given as a seed",
  linked: "Linked by the model",
  unlinked: "Not linked",
};

const idsOf = ({ left, right, within }) => ({ left, right, ...(within && { within }) });

export const scorePanel = (probability, standing, ...notes) =>
  h(
    "section.panel.score",
    h("p", h("strong", percent(probability)), " probability", standing),
    meter(probability),
    notes.filter(Boolean).map((note) => h("p.hint", note)),
  );

export const evidencePanel = (evidence) =>
  panel("Evidence", "What each reason adds to the log-odds.", evidenceChart(evidence));

function rivalNote({ graph, id, label, probability, linked }) {
  const link = [entityLink(graph, id, label ?? id), ` (${percent(probability)}).`];
  return linked
    ? [`The ${other(graph)} entity is linked to `, link, " “Same” replaces that link."]
    : [`The ${other(graph)} entity could also be `, link];
}

/** One line of a list of pairs or candidates. */
export const choice = ({ title, subtitle, probability, status }, current, onclick) =>
  h(
    "li",
    h(
      "button",
      { type: "button", "aria-current": current && "true", onclick },
      h("span.names", h("strong", title), h("small", subtitle)),
      status ? h(`span.badge.${status}`, status) : h("span.figure", percent(probability)),
    ),
  );

/**
 * `pairs` are {left, right, title, subtitle, probability, note, verdict, status}.
 * `next(index)` gives the pair to show after a verdict or a skip, and may add to `pairs`.
 * `finished()` is shown when it gives an index past the end.
 */
export async function workbench({ title, hint, pairs, next, finished, signal }) {
  const list = h("ol.choices");
  const stage = h("div.stage");
  const announcer = h("span.announcer", { role: "status" });
  const history = []; // {index, status, verdict}: how each pair stood before the user acted
  let index = 0;

  async function open(target) {
    const pair = pairs[target];
    const found = pair && (await get("review/pair", idsOf(pair)));
    index = target;
    if (!found) return fill(stage, finished());
    const { probability, standing, rivals, evidence } = found;
    pair.verdict = ["same", "different"].includes(standing) ? standing : null;
    pair.status = pair.verdict ?? (pair.status === "skipped" ? "skipped" : null);
    pair.probability = probability;
    const score = scorePanel(
      probability,
      h(`span.badge.${standing}`, STANDING[standing]),
      pair.note,
      ...rivals.map(rivalNote),
      clusterLink(found.left, "Show its cluster"),
    );
    scrollTo(0, 0);
    return fill(stage, pairCard(found), h("div.findings", score, evidencePanel(evidence)));
  }

  async function set(pair, verdict, status) {
    const ids = idsOf(pair);
    if (verdict !== pair.verdict) {
      await (verdict ? post("decisions", { ...ids, verdict }) : remove("decisions", ids));
    }
    Object.assign(pair, { verdict, status });
  }

  /** Without a verdict, the pair is skipped: any earlier decision stands. */
  async function judge(verdict) {
    const pair = pairs[index];
    const before = { index, status: pair.status, verdict: pair.verdict };
    await set(pair, verdict ?? pair.verdict, verdict ?? pair.verdict ?? "skipped");
    history.push(before);
    fill(announcer, `${pair.title}: ${verdict ?? "skipped"}`);
    await open(await next(index));
  }

  /** Takes back the last action, or else the decision on the pair in sight. */
  async function undo() {
    const before = history.at(-1) ?? { index, status: null, verdict: null };
    await set(pairs[before.index], before.verdict, before.status);
    history.pop();
    fill(announcer, `${pairs[before.index].title}: undone`);
    await open(before.index);
  }

  /** One action at a time, so that a quick second key cannot judge a pair not yet in sight. */
  const act = (action) => async () => {
    if (bench.ariaBusy === "true") return;
    bench.ariaBusy = true;
    try {
      await action();
    } finally {
      bench.ariaBusy = false;
      draw();
    }
  };
  const button = (name, key, action) =>
    h(`button.${name.toLowerCase()}`, { onclick: act(action) }, name, h("kbd", key));
  const buttons = {
    s: button("Same", "S", () => judge("same")),
    d: button("Different", "D", () => judge("different")),
    k: button("Skip", "K", () => judge(null)),
    u: button("Undo", "U", undo),
  };

  function draw() {
    const line = (pair, at) =>
      choice(
        pair,
        at === index,
        act(() => open(at)),
      );
    fill(list, pairs.map(line));
    const current = list.children[index];
    if (current) list.scrollTo(current.offsetLeft - 24, current.offsetTop - list.clientHeight / 3);
    for (const key of "sdk") buttons[key].disabled = !pairs[index];
    buttons.u.disabled = !history.length && !pairs[index]?.verdict;
  }

  const bench = h(
    "div.bench",
    h("aside", h("h2", title), h("p.hint", hint), list),
    stage,
    h("footer.actions", Object.values(buttons), announcer),
  );
  await act(() => open(0))();
  const step = (by) => act(() => pairs[index + by] && open(index + by));
  const presses = Object.entries(buttons).map(([key, each]) => [key, () => each.click()]);
  onKeys({ ...Object.fromEntries(presses), arrowleft: step(-1), arrowright: step(1) }, signal);
  return bench;
}

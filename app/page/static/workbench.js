// A list of pairs, the chosen one in full, and the keys that judge it.

import { get, post, remove, reviewer } from "./api.js";
import { fill, h, onKeys, percent } from "./dom.js";
import { pairView } from "./pair.js";

const GLANCE_MS = 350; // a new pair takes no verdict sooner: nobody has read it by then

export const idsOf = ({ left, right, within }) => ({ left, right, ...(within && { within }) });
export const isSamePair = (a, b) => JSON.stringify(idsOf(a)) === JSON.stringify(idsOf(b));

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
 * `place` is {pairs, index, history}, and is changed as the reviewer works. Its pairs are
 * {left, right, title, subtitle, probability, note, status}.
 * `next(index, verdict, shown)` gives the pair to show after a verdict or a skip, and may add some.
 * `listed(pair)` makes a line for a rival. `finished()` is shown past the end of the list.
 * `aside()` stands above the list, and `changed()` is told of each step.
 */
export async function workbench({ place, next, listed, aside, finished, changed, signal }) {
  const { pairs, history } = Object.assign(place, { index: 0, history: [], ...place });
  const list = h("ol.choices");
  const head = h("header");
  const stage = h("div.stage");
  const announcer = h("span.announcer", { role: "status" });
  let shown = null; // what the service said of the pair in sight

  /** An entity that was removed meanwhile takes its pair out of the way. */
  async function open(target, step = 0) {
    const pair = pairs[target];
    try {
      shown = pair && (await get("review/pair", idsOf(pair)));
    } catch (error) {
      if (error.status !== 404) throw error;
      pair.status = "removed";
      const after = step < 0 && target > 0 ? target - 1 : await next(target, null, null);
      if (after !== target) return open(after, step);
      shown = null;
    }
    place.index = target;
    if (!shown) return fill(stage, finished());
    const isJudged = ["same", "different", "replaced"].includes(shown.standing);
    pair.status = isJudged ? shown.standing : pair.status === "skipped" ? "skipped" : null;
    pair.probability = shown.probability;
    scrollTo(0, 0);
    return fill(stage, pairView(shown, pair.note, (rival) => act(() => openRival(rival))));
  }

  function openRival(rival) {
    const known = pairs.findIndex((pair) => isSamePair(pair, rival));
    if (known >= 0) return open(known);
    pairs.splice(place.index + 1, 0, listed(rival));
    return open(place.index + 1);
  }

  /** Gives the change's revision. If it is refused, the verdict that stood in the way is shown. */
  async function save(pair, verdict) {
    const signed = { ...idsOf(pair), by: reviewer(), seen: shown.revision };
    fill(announcer, "Saving…");
    try {
      if (verdict) return (await post("decisions", { ...signed, verdict })).revision;
      return Number((await remove("decisions", signed)).headers.get("Revision"));
    } catch (error) {
      fill(announcer);
      await open(place.index).catch(() => null);
      const own = !error.status && shown?.decision; // the reply may be all that was lost
      if (own?.by === signed.by && own.revision > signed.seen) return own.revision;
      if (error.status === 409) {
        error.message = `${error.message.split(" To overrule")[0]} Judge again to overrule it.`;
      }
      if (error.status === 404) return null;
      throw error;
    }
  }

  async function judge(verdict) {
    const [pair, seen] = [pairs[place.index], shown];
    const step = { ...idsOf(pair), status: pair.status, revision: null };
    if (verdict && verdict !== seen.standing) {
      step.revision = await save(pair, verdict);
      if (!step.revision) return fill(announcer, `${pair.title} has been removed`);
    }
    pair.status = verdict ?? pair.status ?? "skipped";
    history.push(step);
    fill(announcer, `${pair.title}: ${verdict ? `saved as ${verdict}` : "skipped"}`);
    try {
      await open(await next(place.index, verdict, seen), 1);
    } catch (error) {
      if (step.revision) error.message = `Saved. The next pair could not be shown. ${error.message}`;
      throw error;
    }
    draw();
    return new Promise((resolve) => setTimeout(resolve, GLANCE_MS));
  }

  async function clear() {
    const pair = pairs[place.index];
    history.push({ ...idsOf(pair), status: pair.status, revision: await save(pair, null) });
    fill(announcer, `${pair.title}: left to the model`);
    await open(place.index);
  }

  /** Takes back this reviewer's own last action, and nothing else. */
  async function undo() {
    const { revision, status, ...ids } = history.at(-1);
    const at = pairs.findIndex((pair) => isSamePair(pair, ids));
    try {
      if (revision) await post("decisions/revert", { revision, by: reviewer() });
      pairs[at].status = status;
      fill(announcer, `${pairs[at].title}: undone`);
    } catch (error) {
      if (!error.status) throw error;
      history.pop();
      await open(at);
      throw new Error(`Not undone. ${error.message.split(" To overrule")[0]}`);
    }
    history.pop();
    await open(at);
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
    r: button("Rival", "R", () => openRival(shown.rivals[0].pair)),
    u: button("Undo", "U", undo),
    c: button("Clear", "C", clear),
  };

  function draw() {
    const line = (pair, at) =>
      choice(
        pair,
        at === place.index,
        act(() => open(at)),
      );
    fill(list, pairs.map(line));
    if (!head.contains(document.activeElement)) fill(head, aside());
    const current = list.children[place.index];
    if (current) list.scrollTo(current.offsetLeft - 24, current.offsetTop - list.clientHeight / 3);
    for (const key of "sdk") buttons[key].disabled = !shown;
    buttons.u.disabled = !history.length;
    buttons.r.hidden = buttons.r.disabled = !shown?.rivals.length;
    buttons.c.hidden = buttons.c.disabled = !shown?.decision;
    changed?.();
  }

  const bench = h(
    "div.bench",
    h("aside", head, list),
    stage,
    h("footer.actions", Object.values(buttons), announcer),
  );
  await act(() => open(place.index))();
  const step = (by) => act(() => pairs[place.index + by] && open(place.index + by, by));
  const presses = Object.entries(buttons).map(([key, each]) => [key, () => each.click()]);
  onKeys({ ...Object.fromEntries(presses), arrowleft: step(-1), arrowright: step(1) }, signal);
  return bench;
}

// The places where pairs are judged: the queue, one entity's candidates, and past decisions.

import { get, reviewer } from "./api.js";
import { count, empty, h, other, pager, percent, route } from "./dom.js";
import { profileCard } from "./profile.js";
import { isSamePair, workbench } from "./workbench.js";

const BATCH = 25;
const REFILL = 5; // steps, after which the pairs ahead are chosen afresh
const KEPT = 200; // pairs behind the reviewer that stay in the list
const PLACE = "moalign-queue";
const NOTES = {
  doubtful_seed: "A seed that the rest of the data speaks against.",
  sample: "A link picked at random, to measure precision.",
};

const labelOf = (pair, graph) => pair[`${graph}_label`] ?? pair[graph];
const listed = (pair, title, subtitle) => ({ ...pair, title, subtitle, note: NOTES[pair.reason] });
const byBothLabels = (pair) => listed(pair, labelOf(pair, "left"), labelOf(pair, "right"));
const titled = (title, ...hints) => [
  h("h2", title),
  hints.filter(Boolean).map((hint) => h("p.hint", hint)),
];
const last = () => empty("Nothing to show", "This pair's entity has been removed.");

export const measured = ({ judged, right, precision_range: range }) =>
  `${right} of ${judged} random links are right: ${percent(range[0])} to ${percent(range[1])}`;

export async function queueView(_, signal) {
  const version = (await get("readyz")).version + reviewer();
  const saved = JSON.parse(sessionStorage.getItem(PLACE));
  const place = saved?.version === version ? saved : { version, pairs: [], index: 0, history: [] };
  const { pairs } = place;
  let state;
  let steps = 0;

  /** Renews this reviewer's hold on their pairs. Those skipped are still in the service's queue. */
  async function refill(from) {
    const passed = pairs.slice(0, from).filter(({ status }) => !status || status === "skipped");
    state = await get("queue", { by: reviewer(), limit: Math.min(passed.length + BATCH, 1000) });
    const ahead = pairs.splice(from).filter(({ status }) => status);
    const isNew = (pair) => ![...pairs, ...ahead].some((known) => isSamePair(known, pair));
    pairs.push(...state.pairs.filter(isNew).map(byBothLabels), ...ahead);
  }

  async function next(index, verdict, shown) {
    steps += 1;
    if (index + 1 === pairs.length || steps % REFILL === 0) await refill(index + 1);
    else if (verdict && pairs[index].reason !== "sample") state.remaining -= state.remaining > 0;
    const passed = pairs.slice(0, index).filter(({ status }) => status);
    const isOpen = ({ pair, linked }) => !linked && !passed.some((each) => isSamePair(each, pair));
    const rival = verdict === "different" && shown.rivals.find(isOpen);
    if (rival) {
      const known = pairs.findIndex((pair) => isSamePair(pair, rival.pair));
      if (known >= 0 && known < index) return known;
      if (known >= 0) pairs.splice(known, 1);
      pairs.splice(index + 1, 0, byBothLabels(rival.pair));
    }
    return index + 1;
  }

  function changed() {
    const cut = Math.max(0, place.index - KEPT);
    const kept = { ...place, pairs: pairs.slice(cut), index: place.index - cut };
    kept.history = place.history.filter((step) => kept.pairs.some((p) => isSamePair(p, step)));
    sessionStorage.setItem(PLACE, JSON.stringify(kept));
  }

  const aside = () =>
    titled(
      "Queue",
      `${count(state.remaining)} in doubt remain.`,
      state.audit.judged > 0 && `${measured(state.audit)}.`,
    );
  const finished = () =>
    empty("The end of the queue", "Train again, and the model learns from your decisions.");
  await refill(Math.min(place.index + 1, pairs.length));
  if (!pairs.length) return finished();
  return workbench({ place, next, listed: byBothLabels, aside, finished, changed, signal });
}

export async function entityView({ graph, id }, signal) {
  const found = await get("review/candidates", { graph, id });
  if (!found.length) {
    const profile = await get("review/entity", { graph, id });
    return h("div.columns", profileCard(profile), empty("No candidates", "Nothing resembles it."));
  }
  const pairs = found.map((pair) => listed(pair, labelOf(pair, other(graph)), pair[other(graph)]));
  const next = (index, verdict) =>
    verdict === "same" ? index : Math.min(index + 1, pairs.length - 1);
  const aside = () => titled("Candidates", "Best first.");
  return workbench({ place: { pairs }, next, listed: byBothLabels, aside, finished: last, signal });
}

export async function decisionsView({ q = "", status = "", offset = 0 }, signal) {
  const filter = { q, ...(status && { status }) };
  const { total, size, pairs: found } = await get("review/decisions", { ...filter, offset });
  if (!total && !q && !status) {
    return empty("No decisions yet", "What you judge can be changed here later.");
  }
  const options = ["", "same", "different", "replaced"].map((value) =>
    h("option", { value, selected: value === status }, value || "every verdict"),
  );
  const hint = "Label, id or reviewer";
  const form = h(
    "form.filter",
    h("input", { type: "search", name: "q", value: q, placeholder: hint, "aria-label": hint }),
    h("select", { name: "status", "aria-label": "Verdict" }, options),
  );
  for (const type of ["change", "submit"]) {
    form.addEventListener(type, (event) => {
      event.preventDefault();
      location.hash = route("decisions", new FormData(form));
    });
  }
  const range = `${count(+offset + 1)} to ${count(+offset + found.length)} of ${count(total)}`;
  const aside = () => [
    titled("Decisions", found.length ? `${range}, newest first.` : "None fits."),
    form,
    pager("decisions", { ...filter, offset }, size, +offset + size < total),
  ];
  if (!found.length) return h("div.panel", aside());
  const pairs = found.map(byBothLabels);
  const next = (index) => Math.min(index + 1, pairs.length - 1);
  return workbench({ place: { pairs }, next, listed: byBothLabels, aside, finished: last, signal });
}

// The places where pairs are judged: the queue, one entity's candidates, and past decisions.

import { get } from "./api.js";
import { empty, h, other } from "./dom.js";
import { profileCard } from "./profile.js";
import { workbench } from "./workbench.js";

const BATCH = 25;

const labelOf = (pair, graph) => pair[`${graph}_label`] ?? pair[graph];
const listed = (pair, title, subtitle) => ({ ...pair, title, subtitle, status: pair.verdict });
const byBothLabels = (pair) => listed(pair, labelOf(pair, "left"), labelOf(pair, "right"));
const identity = ({ left, right }) => JSON.stringify([left, right]);

export async function queueView(_, signal) {
  const pairs = [];

  /** Skipped pairs are still in the service's queue, so ask for enough to get past them. */
  async function extend() {
    const waiting = pairs.filter(({ verdict }) => !verdict);
    const known = new Set(pairs.map(identity));
    const offered = await get("review/queue", { limit: waiting.length + BATCH });
    pairs.push(...offered.filter((pair) => !known.has(identity(pair))).map(byBothLabels));
  }

  async function next(index) {
    if (index + 1 === pairs.length) await extend();
    return index + 1;
  }

  const finished = () =>
    empty("The end of the queue", "Train again, and the model learns from your decisions.");
  await extend();
  if (!pairs.length) return finished();
  return workbench({ title: "Queue", hint: "Most useful first.", pairs, next, finished, signal });
}

export async function entityView({ graph, id }, signal) {
  const found = await get("review/candidates", { graph, id });
  if (!found.length) {
    const profile = await get("review/entity", { graph, id });
    return h("div.columns", profileCard(profile), empty("No candidates", "Nothing resembles it."));
  }
  const pairs = found.map((pair) => listed(pair, labelOf(pair, other(graph)), pair[other(graph)]));
  const next = (index) =>
    pairs[index].status === "same" ? index : Math.min(index + 1, pairs.length - 1);
  return workbench({ title: "Candidates", hint: "Best first.", pairs, next, signal });
}

export async function decisionsView(_, signal) {
  const pairs = (await get("review/decisions")).map(byBothLabels);
  if (!pairs.length) return empty("No decisions yet", "What you judge can be changed here later.");
  const next = (index) => Math.min(index + 1, pairs.length - 1);
  return workbench({ title: "Decisions", hint: "Newest first.", pairs, next, signal });
}

// One pair in full: both entities, how it stands and on whose word, its rivals, and the evidence.

import { evidenceChart, meter } from "./charts.js";
import { clusterLink, h, other, panel, percent } from "./dom.js";
import { pairCard } from "./profile.js";

const STANDING = {
  same: "Judged the same",
  different: "Judged different",
  replaced: "Judged the same, then replaced",
  seed: "Given as a seed",
  linked: "Linked by the model",
  unlinked: "Not linked",
};

export const scorePanel = (probability, standing, ...notes) =>
  h(
    "section.panel.score",
    h("p", h("strong", percent(probability)), " probability", standing),
    meter(probability),
    notes.filter(Boolean).map((note) => h("p.hint", note)),
  );

export const evidencePanel = (evidence) =>
  panel("Evidence", "What each reason adds to the log-odds.", evidenceChart(evidence));

const signature = ({ by, decided_at }) =>
  `By ${by ?? "someone unnamed"}, ${new Date(decided_at).toLocaleString()}.`;

function rivalNote({ graph, id, label, probability, linked, decision }, onclick) {
  const name = [h("button.link", { onclick }, label ?? id), ` (${percent(probability)}). `];
  return linked
    ? [
        [`The ${other(graph)} entity is linked to `, name],
        [decision && `${signature(decision)} `, "“Same” replaces that link."],
      ]
    : [`The ${other(graph)} entity could also be `, name];
}

/** `opener(pair)` gives the handler that shows a rival beside the entity that it competes for. */
export function pairView(found, note, opener) {
  const { probability, standing, decision, rivals, evidence } = found;
  const score = scorePanel(
    probability,
    h(`span.badge.${standing}`, STANDING[standing]),
    decision && signature(decision),
    note,
    ...rivals.map((rival) => rivalNote(rival, opener(rival.pair))),
    clusterLink(found.left, "Show its cluster"),
  );
  return [pairCard(found), h("div.findings", score, evidencePanel(evidence))];
}

// Entities of both graphs whose label or id fits what was typed.

import { get } from "./api.js";
import { empty, entityLink, h } from "./dom.js";

const HITS = 15;

function results(graph, { results: hits }) {
  const item = ({ id, label }) =>
    h("li", entityLink(graph, id, h("strong", label ?? id), h("code", id)));
  return h(
    `section.panel.${graph}`,
    h("h2.side", `${graph} graph`),
    hits.length ? h("ul.hits", hits.map(item)) : h("p.muted", "No label or id fits."),
  );
}

export async function searchView({ q = "" }) {
  if (!q.trim()) return empty("Search both graphs", "Type part of a label, or an id.");
  const find = async (graph) => results(graph, await get("search", { q, graph, limit: HITS }));
  return h("div.columns", await Promise.all(["left", "right"].map(find)));
}

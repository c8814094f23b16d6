// Entities of both graphs whose label or id fits what was typed.

import { get } from "./api.js";
import { empty, entityLink, h } from "./dom.js";

const HITS = 15;

function results(graph, title, { results: hits }) {
  const item = ({ id, label }) =>
    h("li", entityLink(graph, id, h("strong", label ?? id), h("code", id)));
  return h(
    `section.panel.${graph}`,
    h("h2.side", title),
    hits.length ? h("ul.hits", hits.map(item)) : h("p.muted", "No label or id fits."),
  );
}

export async function searchView({ q = "" }) {
  if (!q.trim()) return empty("Search", "Type part of a label, or an id.");
  const sources = await get("review/sources");
  const find = async (graph, title) =>
    results(graph, title, await get("search", { q, graph, limit: HITS }));
  const found =
    sources.length === 2
      ? sources.map((graph) => find(graph, `${graph} graph`))
      : [find("left", sources.join(", "))];
  return h("div.columns", await Promise.all(found));
}

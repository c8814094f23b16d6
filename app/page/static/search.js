// Entities whose names or ids fit what was typed.

import { get } from "./api.js";
import { empty, entityLink, h, pager, route } from "./dom.js";

const HITS = 15;
const FILTERS = { "": "All", true: "Linked", false: "Not linked" };

export async function searchView({ q = "", linked = "", offset = 0 }) {
  if (!q.trim()) return empty("Search", "Type part of a name, or an id.");
  const query = { q, ...(linked && { linked }), offset };
  const sources = await get("review/sources");
  let more = false;

  async function column(graph, title) {
    const { results } = await get("search", { ...query, graph, limit: HITS + 1 });
    const item = ({ id, label }) =>
      h("li", entityLink(graph, id, h("strong", label ?? id), h("code", id)));
    more ||= results.length > HITS;
    return h(
      `section.panel.${graph}`,
      h("h2.side", title),
      results.length
        ? h("ul.hits", results.slice(0, HITS).map(item))
        : h("p.muted", +offset ? "No more fit." : "No name or id fits."),
    );
  }

  const columns = await Promise.all(
    sources.length === 2
      ? sources.map((graph) => column(graph, `${graph} graph`))
      : [column("left", sources.join(", "))],
  );
  const filter = ([value, name]) =>
    h("a", { href: route("search", { q, linked: value }), "aria-current": value === linked }, name);
  return h(
    "div.search",
    h("div.columns", columns),
    h("p.pages.filters", Object.entries(FILTERS).map(filter)),
    pager("search", query, HITS, more),
  );
}

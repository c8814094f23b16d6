// The clusters by size, and one cluster's members side by side, to split off or merge.

import { get, post, reviewer } from "./api.js";
import { clusterLink, count, empty, fill, h, pager, panel, percent } from "./dom.js";
import { field, heading } from "./profile.js";

const PAGE = 50;
const OFFERS = 8;

export async function clustersView({ offset = 0 }) {
  const found = await get("review/clusters", { offset });
  if (!found.length) return empty("No clusters", "No further entities were found to be the same.");
  const line = (each) =>
    h("li", clusterLink(each, h("strong", each.label ?? each.id), `${count(each.size)} entities`));
  return h(
    "div.overview",
    panel(
      "Clusters",
      "The largest first: a wrong merge does most harm there.",
      h("ul.hits", found.map(line)),
      pager("clusters", { offset }, PAGE, found.length === PAGE),
    ),
  );
}

export async function clusterView({ graph, id }) {
  const view = h("div.cluster");
  const announcer = h("p.hint", { role: "status" });

  let seen; // by default, another reviewer's verdict stands

  function refused(error) {
    if (error.status !== 409) throw error;
    seen = Number(error.message.match(/seen=(\d+)\.$/)[1]);
    throw new Error(`${error.message.split(" To overrule")[0]} Press again to overrule it.`);
  }

  /** One change at a time, so that a double click cannot reach the member that moves up. */
  const change = (path, body, done) => async () => {
    if (view.ariaBusy === "true") return;
    view.ariaBusy = true;
    try {
      await post(path, { ...body, by: reviewer(), seen }).catch(refused);
      await draw();
      fill(announcer, done, " ", h("a", { href: "#/decisions" }, "See the decisions"));
    } finally {
      view.ariaBusy = false;
    }
  };

  function column(profile, { size, members }) {
    const own = members.find((each) => each.id === profile.id && each.graph === profile.graph);
    const body = { graph: profile.graph, id: profile.id };
    const onclick = change("clusters/split", body, `${profile.label} was split off.`);
    return h(
      "div.member",
      heading(profile),
      h(
        "footer",
        h("span.figure", own && `${percent(own.probability)} sure`),
        size > 1 && h("button", { onclick }, "Split off"),
      ),
      profile.fields.map((each) => field(profile.graph, each)),
    );
  }

  function offers(entities, { members }) {
    const isMember = (other) => members.some((m) => m.id === other.id && m.graph === other.graph);
    const line = (other) => {
      const name = other.label ?? other.id;
      const body = { graph, id, other: other.id, other_graph: other.graph };
      return h(
        "li",
        clusterLink(other, name, " ", h("code", other.id)),
        other.probability >= 0 && h("span.figure", percent(other.probability)),
        h("button", { onclick: change("clusters/merge", body, `${name} was merged in.`) }, "Merge"),
      );
    };
    const others = entities.filter((other) => !isMember(other)).slice(0, OFFERS);
    return others.length ? others.map(line) : h("li.muted", "Nothing outside this cluster fits.");
  }

  async function draw() {
    const [{ cluster, profiles }, { candidates }, sources] = await Promise.all([
      get("review/cluster", { graph, id }),
      post("align", { graph, id, top_k: 100 }),
      get("review/sources"),
    ]);
    const opposite = sources.length === 2 && graph === "left" ? "right" : "left";
    const likely = candidates.map((each) => ({ ...each, graph: opposite }));
    const list = h("ul.merges", offers(likely, cluster));
    const box = h("input", { type: "search", maxlength: 200 });
    box.addEventListener("input", async () => {
      const q = box.value;
      const found = q.trim() ? (await get("search", { q, limit: 50 })).results : likely;
      if (q === box.value) fill(list, offers(found, cluster));
    });
    const shown = cluster.size > profiles.length ? `, of which ${profiles.length} are shown` : "";
    const rows = `repeat(${profiles[0].fields.length + 2}, auto)`;
    fill(
      view,
      h(
        "header",
        h("h1", cluster.size > 1 ? `${count(cluster.size)} entities that are one` : "No match"),
        h("p.hint", "Cluster ", h("code", cluster.id), shown),
        announcer,
      ),
      h(
        "article.card",
        { tabindex: 0 },
        h(
          "div.members",
          { style: { gridTemplateRows: rows } },
          profiles.map((profile) => column(profile, cluster)),
        ),
      ),
      panel(
        "Merge with another cluster",
        "Its whole cluster comes with the entity that you choose.",
        h("label", "Find by label or id", box),
        list,
      ),
    );
  }

  await draw();
  return view;
}

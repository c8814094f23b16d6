// Entities as a person reads them: pictures, values and neighbours, alone or face to face.

import { count, entityLink, h, wrapping } from "./dom.js";

export function heading({ graph, id, label, source, types, pictures }) {
  const picture = (data) => h("img", { src: `data:image/webp;base64,${data}`, alt: "Picture" });
  return h(
    `header.heading.${graph}`,
    h(
      "div.identity",
      h("p.side", source),
      h("h2", entityLink(graph, id, wrapping(label))),
      h(
        "p",
        h("code", id),
        types.map((type) => h("span.tag", type)),
      ),
    ),
    pictures.length > 0 && h("div.pictures", pictures.map(picture)),
  );
}

export function field(graph, { name, kind, values, more }) {
  const arrow = { value: "", out: " →", in: " ←" }[kind];
  const value = ({ text, id, shared }) =>
    h(
      `dd.${id === null ? "value" : "neighbour"}${shared ? ".shared" : ""}`,
      id === null ? text : entityLink(graph, id, text),
    );
  return h(
    `dl.field.${graph}`,
    h("dt", name, arrow),
    values.map(value),
    more > 0 && h("dd.more", `${count(more)} more`),
  );
}

const fields = ({ graph, fields }, from) =>
  h(
    `div.rest.${graph}`,
    fields.slice(from).map((each) => field(graph, each)),
  );

export const profileCard = (profile) => h("article.card", heading(profile), fields(profile, 0));

/** The first `paired` fields of each side correspond, and share a row. */
export function pairCard({ left, right, paired }) {
  const second = (element) => (element.classList.add("second"), element);
  const row = (mine, at) => [field(left.graph, mine), second(field(right.graph, right.fields[at]))];
  const unpaired = Math.max(left.fields.length, right.fields.length) > paired;
  return h(
    "article.card.pair",
    heading(left),
    second(heading(right)),
    left.fields.slice(0, paired).map(row),
    paired > 0 && unpaired && h("p.divider", "Without a counterpart"),
    fields(left, paired),
    second(fields(right, paired)),
  );
}

// A form for POST /encode: describe an entity, and see what it could be in the other graph.

import { get, post } from "./api.js";
import { empty, entityLink, fill, h, other, panel } from "./dom.js";
import { profileCard } from "./profile.js";
import { choice, evidencePanel, scorePanel } from "./workbench.js";

const CANDIDATES = 5;

const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

/** Takes a picture that is chosen, or dropped or pasted anywhere on the page. */
function pictureField(signal) {
  const input = h("input", { type: "file", accept: "image/*", "aria-label": "Picture" });
  const preview = h("span.preview");
  const clear = h("button", { type: "button", onclick: () => take(null) }, "Remove picture");
  const zone = h("label.drop", input, preview);
  let url = null;

  async function take(file) {
    url = file && (await dataUrl(file));
    input.value = "";
    clear.hidden = !file;
    fill(
      preview,
      file ? [h("img", { src: url, alt: "" }), file.name] : "Drop, paste or choose one",
    );
  }

  function receive(event) {
    const [file] = (event.dataTransfer ?? event.clipboardData).files;
    if (!file) return null;
    event.preventDefault();
    return take(file);
  }

  input.addEventListener("change", () => take(input.files[0]));
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  for (const type of ["drop", "paste"]) addEventListener(type, receive, { signal });
  take(null);
  const element = h("fieldset", h("legend", "Picture"), zone, clear);
  return { element, base64: () => url?.slice(url.indexOf(",") + 1) };
}

/** Rows of a name and a value. Filling in the last row brings another. */
function rowsField(title, [names, values], list) {
  const input = (name, more) => h("input", { placeholder: name, "aria-label": name, ...more });
  const row = () => h("div.row", input(names, { list }), input(values));
  const element = h("fieldset", h("legend", title), row());
  element.addEventListener("input", () => {
    if (element.lastChild.lastChild.value) element.append(row());
  });
  const entries = () =>
    [...element.querySelectorAll(".row")]
      .map(({ children }) => [...children].map(({ value }) => value.trim()))
      .filter(([, value]) => value);
  return { element, entries };
}

async function outcome(graph, { match, candidates, ignored }) {
  const list = h("ol.choices");
  const stage = h("div.stage");

  async function open(chosen) {
    const profile = await get("review/entity", { graph: other(graph), id: chosen.id });
    const line = (each) =>
      choice({ ...each, title: each.label ?? each.id, subtitle: each.id }, each === chosen, () =>
        open(each),
      );
    const badge = chosen.id === match && h("span.badge.linked", "Match");
    const taken = chosen.linked_to;
    const note = taken && ["Already linked to ", entityLink(graph, taken, taken), "."];
    const findings = [scorePanel(chosen.probability, badge, note), evidencePanel(chosen.evidence)];
    fill(list, candidates.map(line));
    fill(stage, profileCard(profile), h("div.findings", findings));
  }

  if (candidates.length) await open(candidates[0]);
  const unused = ({ field, value, reason }) => h("li", `Not used, ${field} “${value}”: ${reason}`);
  return [
    ignored.length > 0 && h("ul.notice", ignored.map(unused)),
    panel(match ? "Found a match" : "No confident match", null, list),
    stage,
  ];
}

export async function encodeView(_, signal) {
  const graph = h(
    "select",
    ["left", "right"].map((value) => h("option", { value }, `${value} graph`)),
  );
  const text = h("textarea", { rows: 2 });
  const type = h("input", { list: "types" });
  const picture = pictureField(signal);
  const values = rowsField("Values", ["Attribute", "Value"], "attributes");
  const neighbours = rowsField(
    "Neighbours",
    ["Relation (optional)", "Neighbour's id"],
    "relations",
  );
  const lists = h("div", { hidden: true });
  const submit = h("button.primary", "Find matches");
  const result = h(
    "div.outcome",
    empty("Describe an entity", "Any one kind of content is enough."),
  );

  async function suggest() {
    const vocabulary = await get("review/vocabulary", { graph: graph.value });
    const list = ([id, names]) =>
      h(
        "datalist",
        { id },
        names.map((value) => h("option", { value })),
      );
    fill(lists, Object.entries(vocabulary).map(list));
  }

  function body() {
    const attributes = Map.groupBy(values.entries(), ([name]) => name);
    return {
      graph: graph.value,
      text: text.value.trim() || undefined,
      type: type.value.trim() || undefined,
      image: picture.base64(),
      attributes: Object.fromEntries(
        [...attributes].map(([name, rows]) => [name, rows.map((row) => row[1])]),
      ),
      neighbors: neighbours
        .entries()
        .map(([relation, id]) => ({ id, relation: relation || undefined })),
      top_k: CANDIDATES,
      explain: true,
    };
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    const query = body();
    const content = await post("encode", query)
      .then((reply) => outcome(query.graph, reply))
      .catch((error) => h("p.notice", { role: "alert" }, error.message));
    fill(result, content).scrollIntoView({ block: "nearest" });
    submit.disabled = false;
  }

  graph.addEventListener("change", suggest);
  await suggest();
  const form = h(
    "form.panel",
    { onsubmit },
    h("h2", "New entity"),
    h("p.hint", "It is matched, and not kept."),
    (await get("review/sources")).length === 2 && h("label", "Described like the", graph),
    h("label", "Name or description", text),
    picture.element,
    values.element,
    neighbours.element,
    h("label", "Type", type),
    lists,
    submit,
  );
  return h("div.encode", form, result);
}

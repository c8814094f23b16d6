// A form for POST /encode: describe an entity, and see what it could be in the other graph.

import { get, post } from "./api.js";
import { empty, entityLink, fill, h, other, panel } from "./dom.js";
import { evidencePanel, scorePanel } from "./pair.js";
import { profileCard } from "./profile.js";
import { choice } from "./workbench.js";

const CANDIDATES = 5;
const PICKS = 6;

const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

/** Takes a picture that is chosen, or dropped or pasted anywhere on the page. */
function pictureField() {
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
  take(null);
  const element = h("fieldset", h("legend", "Picture"), zone, clear);

  function listen(signal) {
    addEventListener("dragover", (event) => event.preventDefault(), { signal });
    for (const type of ["drop", "paste"]) addEventListener(type, receive, { signal });
  }

  return { element, listen, base64: () => url?.slice(url.indexOf(",") + 1) };
}

/** A box that finds entities as one types. A chosen one shows its name, and stands for its id. */
function picker(name, graph) {
  const input = h("input", { placeholder: name, "aria-label": name, autocomplete: "off" });
  const hits = h("ul.picks");

  function choose({ id, label }) {
    input.value = label ?? id;
    input.dataset.id = id;
    fill(hits);
  }

  const line = (hit) =>
    h(
      "li",
      h("button", { type: "button", onclick: () => choose(hit) }, hit.label, h("code", hit.id)),
    );
  input.addEventListener("input", async () => {
    const q = input.value;
    delete input.dataset.id;
    const found = q.trim() ? await get("search", { q, graph: graph.value, limit: PICKS }) : null;
    if (q === input.value && !input.dataset.id) fill(hits, found?.results.map(line));
  });
  return [input, hits];
}

/** Rows of a name and a value. Filling in the last row brings another. */
function rowsField(title, name, list, valueBox) {
  const row = () => h("div.row", h("input", { placeholder: name, "aria-label": name, list }), valueBox());
  const element = h("fieldset", h("legend", title), row());
  element.addEventListener("input", () => {
    if (element.lastChild.children[1].value) element.append(row());
  });
  const entries = () =>
    [...element.querySelectorAll(".row")]
      .map(({ children: [key, box] }) => [key.value.trim(), box.dataset.id ?? box.value.trim()])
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
    const rival = taken && (await get("entities", { graph, id: taken }));
    const note = rival && ["Already linked to ", entityLink(graph, taken, rival.label ?? taken), "."];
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

let kept = null; // the form stays as it was while the user looks at something else

export async function encodeView(_, signal) {
  kept ??= await build();
  kept.picture.listen(signal);
  return kept.element;
}

async function build() {
  const graph = h(
    "select",
    ["left", "right"].map((value) => h("option", { value }, `${value} graph`)),
  );
  const text = h("textarea", { rows: 2 });
  const type = h("input", { list: "types" });
  const picture = pictureField();
  const valueBox = () => h("input", { placeholder: "Value", "aria-label": "Value" });
  const values = rowsField("Values", "Attribute", "attributes", valueBox);
  const neighbours = rowsField("Neighbours", "Relation (optional)", "relations", () =>
    picker("Neighbour's name or id", graph),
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
  return { element: h("div.encode", form, result), picture };
}

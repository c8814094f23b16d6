// What the alignment found, how far to trust it, and the download of its links.

import { download, get } from "./api.js";
import { legend, meter, spreadChart, thresholdChart } from "./charts.js";
import { count, fill, h, panel, percent, wrapping } from "./dom.js";

const tile = (name, figure, detail) =>
  h("div.panel.tile", h("dt", name), h("dd.big", figure), h("dd.hint", detail));

const between = (range) => (range ? `${range.map((end) => percent(end)).join(" to ")}, ` : "");

function tiles({ links, left, right, same, different, summary }) {
  const { expected, validation, seeds, sources } = summary;
  const repeating = sources.filter(({ duplicates }) => duplicates !== null);
  const coverage = (name, { entities, linked }) =>
    tile(name, percent(linked / (entities || 1)), `linked, of ${count(entities)} entities`);
  return h(
    "dl.tiles",
    tile("Links", count(links), `trained from ${count(seeds)} seeds`),
    sources.length === 2
      ? [coverage("Left graph", left), coverage("Right graph", right)]
      : coverage(sources.map(({ name }) => name).join(", "), left),
    repeating.length > 0 &&
      tile(
        "Duplicates",
        count(repeating.reduce((sum, { duplicates }) => sum + duplicates, 0)),
        `at training, in ${repeating.map(({ name }) => name).join(", ")}`,
      ),
    expected?.links > 0 &&
      tile(
        "Expected precision",
        percent(expected.precision),
        `${between(expected.precision_range)}at ${percent(expected.recall)} recall`,
      ),
    validation &&
      tile("Hits@1", percent(validation.hits_at_1), `on ${count(validation.pairs)} held-out seeds`),
    tile(
      "Decisions",
      count(same + different),
      `${count(same)} same, ${count(different)} different`,
    ),
  );
}

function thresholds(estimates) {
  if (!estimates.length) return h("p.muted", "This bundle was trained without the matcher.");
  const chart = h("div");
  const reading = h("div");
  const slider = h("input", { type: "range", max: estimates.length - 1 });

  function draw() {
    const chosen = estimates[slider.value];
    const { threshold, links, precision, recall } = chosen;
    slider.ariaValueText = percent(threshold);
    fill(chart, thresholdChart(estimates, chosen));
    fill(
      reading,
      legend({
        precision: `precision ${percent(precision)}`,
        recall: `recall ${percent(recall)}`,
        rule: `${count(links)} links from ${percent(threshold)} up`,
      }),
    );
  }

  slider.value = Math.max(
    0,
    estimates.findIndex(({ threshold }) => threshold >= 0.5),
  );
  slider.addEventListener("input", draw);
  draw();
  return [chart, reading, h("label.slider", "Threshold", slider)];
}

function correspondences(found, kind) {
  const row = ({ left, right, strength, support, note }) =>
    h(
      "tr",
      h("td", wrapping(left)),
      h("td", wrapping(right), note && h("small", note)),
      h("td", h("div.strength", meter(strength), percent(strength))),
      h("td", count(support)),
    );
  const rows = found.filter((each) => each.kind === kind).map(row);
  const head = ["Left", "Right", "Agreement", "Support"].map((name) => h("th", name));
  return panel(
    `Corresponding ${kind}s`,
    "Learned from the links, whatever their names.",
    rows.length
      ? h("div.scroll", { tabindex: 0 }, h("table", h("thead", h("tr", head)), h("tbody", rows)))
      : h("p.muted", "None were found."),
  );
}

function downloadForm(formats) {
  const format = h(
    "select",
    formats.map((name) => h("option", name)),
  );
  const least = h("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    value: 0,
    required: true,
  });
  function onsubmit(event) {
    event.preventDefault();
    const content = event.submitter.value;
    download("export", { content, format: format.value, min_probability: least.value / 100 });
  }
  return h(
    "form.download",
    { onsubmit },
    h("label", "Least probability, %", least),
    h("label", "Format", format),
    h("button.primary", { value: "links" }, "Download links"),
    h("button", { value: "clusters" }, "Download clusters"),
    h("button", { value: "joined" }, "Download joined table"),
  );
}

export async function overviewView() {
  const [overview, formats] = await Promise.all([get("review/overview"), get("review/formats")]);
  const { summary, spread, version } = overview;
  return h(
    "div.overview",
    h(
      "header",
      h("div", h("h1", "Overview"), h("p.hint", `Version ${version}`)),
      downloadForm(formats),
    ),
    summary.warnings.length > 0 &&
      h(
        "ul.notice",
        summary.warnings.map((text) => h("li", text)),
      ),
    tiles(overview),
    h(
      "div.columns",
      panel(
        "Spread of probabilities",
        "Each left entity's best candidate, seeds apart. Square-root scale.",
        spreadChart(spread),
      ),
      panel(
        "Precision and recall by threshold",
        "As estimated in training, seeds apart.",
        thresholds(summary.by_threshold),
      ),
      correspondences(summary.correspondences, "attribute"),
      correspondences(summary.correspondences, "relation"),
    ),
  );
}

// What the alignment found, how far to trust it, and the download of its links.

import { download, get } from "./api.js";
import { legend, meter, spreadChart, thresholdChart } from "./charts.js";
import { count, fill, h, panel, percent, wrapping } from "./dom.js";
import { measured } from "./review.js";

const tile = (name, figure, detail, meaning) =>
  h(
    "div.panel.tile",
    h("dt", name),
    h("dd.big", figure),
    h("dd.hint", detail),
    meaning && h("dd.meaning", meaning),
  );

const between = (range) => (range ? range.map((end) => percent(end)).join(" to ") : "");
const titleOf = ({ name, title }) => title || name;

function tiles({ links, left, right, same, different, audit, summary }) {
  const { expected, validation, sources } = summary;
  const repeating = sources.filter(({ duplicates }) => duplicates !== null);
  const coverage = (name, { entities, linked }) =>
    tile(name, percent(linked / (entities || 1)), `linked, of ${count(entities)} entities`);
  const sideOf = ({ name, title }) =>
    title && title !== name ? `${title} (${name})` : `The ${name} graph`;
  return h(
    "dl.tiles",
    tile(
      "Links",
      count(links.model + links.seed + links.decision),
      `${count(links.model)} found, ${count(links.seed)} given, ${count(links.decision)} decided`,
      "Pairs that are taken to be the same. Those that you gave are called seeds.",
    ),
    sources.length === 2
      ? [coverage(sideOf(sources[0]), left), coverage(sideOf(sources[1]), right)]
      : coverage("Entities", left),
    repeating.length > 0 &&
      tile(
        "Duplicates",
        count(repeating.reduce((sum, { duplicates }) => sum + duplicates, 0)),
        `at training, in ${repeating.map(titleOf).join(", ")}`,
        "Entities that repeat another of their own source.",
      ),
    expected?.links > 0 && [
      tile(
        "Expected precision",
        percent(expected.precision),
        between(expected.precision_range),
        "The share of the found links that should be right.",
      ),
      tile(
        "Expected recall",
        percent(expected.recall),
        between(expected.recall_range),
        "The share of the true links that should have been found.",
      ),
    ],
    audit.judged > 0 &&
      tile(
        "Measured precision",
        percent(audit.precision),
        measured(audit),
        "By your verdicts on the links that the queue picks at random.",
      ),
    validation &&
      tile(
        "Hits@1",
        percent(validation.hits_at_1),
        `on ${count(validation.pairs)} held-out seeds`,
        "How often a seed that was hidden from training came out as the best candidate.",
      ),
    tile(
      "Decisions",
      count(same + different),
      `${count(same)} same, ${count(different)} different`,
    ),
  );
}

/** The slider also sets `least`, the download's threshold. */
function thresholds(estimates, least) {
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
  slider.addEventListener("input", () => {
    least.value = Math.round(estimates[slider.value].threshold * 100);
    draw();
  });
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

function downloadForm(formats, least) {
  const format = h(
    "select",
    formats.map((name) => h("option", name)),
  );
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
  const least = h("input", { type: "number", min: 0, max: 100, step: "any", value: 0 });
  const names = new Intl.ListFormat("en").format(summary.sources.map(titleOf));
  return h(
    "div.overview",
    h(
      "header",
      h("div", h("h1", "Overview"), h("p.hint", `${names}. Version ${version}`)),
      downloadForm(formats, least),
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
        "How sure each left entity's best candidate is, seeds apart. Square-root scale.",
        spreadChart(spread),
      ),
      panel(
        "Precision and recall by threshold",
        "A higher threshold keeps fewer and surer links. The slider sets the download's too.",
        thresholds(summary.by_threshold, least),
      ),
      correspondences(summary.correspondences, "attribute"),
      correspondences(summary.correspondences, "relation"),
    ),
  );
}

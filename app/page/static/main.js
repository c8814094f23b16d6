// Shows the view that the address names: #/entity?graph=left&id=…

import { reviewer } from "./api.js";
import { clustersView, clusterView } from "./clusters.js";
import { empty, fill, onKeys, route } from "./dom.js";
import { encodeView } from "./encode.js";
import { overviewView } from "./overview.js";
import { decisionsView, entityView, queueView } from "./review.js";
import { searchView } from "./search.js";

const VIEWS = new Map([
  ["queue", queueView],
  ["entity", entityView],
  ["clusters", clustersView],
  ["cluster", clusterView],
  ["decisions", decisionsView],
  ["search", searchView],
  ["encode", encodeView],
]);
const TYPING_PAUSE_MS = 150;

const main = document.querySelector("main");
const problem = document.querySelector("#problem");
const search = document.querySelector("#search");
const box = search.elements.q;
let shown = new AbortController();
let typing;

async function show() {
  const [, name = "overview", query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  shown.abort();
  shown = new AbortController();
  const { signal } = shown;
  problem.hidden = true;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  main.ariaBusy = true;
  const view = VIEWS.get(name) ?? overviewView;
  const parameters = Object.fromEntries(new URLSearchParams(query));
  if (name === "search" && document.activeElement !== box) box.value = parameters.q ?? "";
  const content = await view(parameters, signal).catch((error) =>
    empty("This could not be shown", error.message),
  );
  if (signal.aborted) return;
  fill(main, content).ariaBusy = false;
  scrollTo(0, 0);
}

/** Searching adds one step to the history, however many letters are typed. */
function showSearch() {
  clearTimeout(typing);
  const step = location.hash.startsWith("#/search") ? "replaceState" : "pushState";
  history[step](null, "", route("search", { q: box.value }));
  return show();
}

box.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(showSearch, TYPING_PAUSE_MS);
});
search.addEventListener("submit", async (event) => {
  event.preventDefault();
  await showSearch();
  main.querySelector("a")?.focus();
});
const signer = document.querySelector("#reviewer");
signer.value = reviewer();
signer.addEventListener("change", () => (signer.value = reviewer(signer.value)));
onKeys({ "/": () => box.select() });

// Whatever action fails, its reason stays in sight until the user acts again.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  fill(problem, event.reason.message).hidden = false;
});
for (const act of ["click", "keydown"]) addEventListener(act, () => (problem.hidden = true), true);

addEventListener("hashchange", show);
show();

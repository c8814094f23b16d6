// Building elements. Strings only ever become text nodes, so no label can turn into markup.

function build(element, [first, ...rest]) {
  const hasAttributes = first?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, hasAttributes ? rest : [first, ...rest]);
}

/** Replace an element's children. Lists are flattened; false and null are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c !== false && c != null));
  return element;
}

/** h("p.muted", {title: "optional attributes"}, ...children) */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return build(element, content);
}

export function svg(tag, ...content) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), content);
}

export const panel = (title, hint, ...content) =>
  h("section.panel", h("h2", title), hint && h("p.hint", hint), content);

export const empty = (title, ...advice) => h("div.empty", h("h2", title), h("p.muted", advice));

export const route = (view, query) => `#/${view}?${new URLSearchParams(query)}`;

export const entityLink = (graph, id, ...content) =>
  h("a", { href: route("entity", { graph, id }) }, content);

export const clusterLink = ({ graph, id }, ...content) =>
  h("a", { href: route("cluster", { graph, id }) }, content);

/** Links to the pages before and after the one at `query.offset`. */
export function pager(view, query, size, hasMore) {
  const offset = Number(query.offset);
  const page = (name, by) => h("a", { href: route(view, { ...query, offset: offset + by }) }, name);
  return h("p.pages", offset >= size && page("Previous", -size), hasMore && page("More", size));
}

/** A name_like_this may wrap after an underscore. */
export const wrapping = (name) => name.split(/(?<=_)/).map((part) => [part, h("wbr")]);

export const other = (graph) => (graph === "left" ? "right" : "left");

export const count = (number) => Math.round(number).toLocaleString("en");

/** Rounding never claims a certainty that the model does not have. */
export function percent(share) {
  if (share > 0.995 && share < 1) return ">99%";
  if (share > 0 && share < 0.005) return "<1%";
  return `${Math.round(share * 100)}%`;
}

/** Run `actions[key]` on a plain key press outside any field, until `signal` aborts. */
export function onKeys(actions, signal) {
  const listener = (event) => {
    const action = actions[event.key?.toLowerCase()];
    const typing = event.target.closest("input, textarea, select, dialog");
    if (!action || typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  document.addEventListener("keydown", listener, { signal });
}

// Talking to the service, with its API key when it asks for one.

const KEY = "moalign-api-key";
const REVIEWER = "moalign-reviewer";
let asking = null; // shared by requests that are refused together

/** The name that this browser signs its verdicts with. Until one is chosen, it is made up. */
export function reviewer(chosen) {
  const madeUp = () => `Reviewer ${Math.random().toString(36).slice(2, 6)}`;
  const name = chosen?.trim() || localStorage.getItem(REVIEWER) || madeUp();
  localStorage.setItem(REVIEWER, name);
  return name;
}

function askForKey() {
  const dialog = document.querySelector("#key");
  const form = dialog.querySelector("form");
  asking ??= new Promise((resolve) => {
    form.reset();
    form.querySelector(".refused").hidden = !sessionStorage.getItem(KEY);
    form.onsubmit = () => {
      sessionStorage.setItem(KEY, form.elements.key.value.trim());
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

async function reasonOf(response) {
  const { detail } = await response.json().catch(() => ({}));
  return detail ?? `The service answered ${response.status}.`;
}

async function request(method, path, { query, body } = {}) {
  const key = sessionStorage.getItem(KEY);
  const response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, {
    method,
    body: body && JSON.stringify(body),
    headers: {
      ...(body && { "Content-Type": "application/json" }),
      ...(key && { Authorization: `Bearer ${key}` }),
    },
  }).catch(() => {
    throw new Error("The service cannot be reached. Is it still running?");
  });
  if (response.status === 401) {
    await askForKey();
    return request(method, path, { query, body });
  }
  if (!response.ok) {
    throw Object.assign(new Error(await reasonOf(response)), { status: response.status });
  }
  return response;
}

export const get = async (path, query) => (await request("GET", path, { query })).json();
export const post = async (path, body) => (await request("POST", path, { body })).json();
export const remove = (path, query) => request("DELETE", path, { query });

/** Save a reply as a file. A plain link could not carry the key. */
export async function download(path, query) {
  const response = await request("GET", path, { query });
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  URL.revokeObjectURL(link.href);
}

// The public API. The key lives only as long as the tab.

const KEY = "hazecast key";

export const signedIn = () => sessionStorage.getItem(KEY) !== null;
export const keep = (key) => sessionStorage.setItem(KEY, key);
export const forget = () => sessionStorage.removeItem(KEY);
export const segment = encodeURIComponent;

/** A `key` of null sends none. */
export async function send(method, path, { query = {}, json, body, accept, key = sessionStorage.getItem(KEY) } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(json && { "Content-Type": "application/json" }),
    ...(accept && { Accept: accept }),
  };
  const reply = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
    method,
    headers,
    body: json ? JSON.stringify(json) : body,
  }).catch(() => {
    throw new Error("The server did not answer. Check that hazecast is running, then try again.");
  });
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({ detail: `the server answered ${reply.status}` }));
  throw Object.assign(new Error(detail[0].toUpperCase() + detail.slice(1)), { status: reply.status });
}

export async function call(method, path, options) {
  const reply = await send(method, path, options);
  return reply.status === 204 ? null : reply.json();
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, json, query) => call("POST", path, { json, query });
export const firstPage = async (path, query) => (await get(path, query)).items;

export async function all(path, query) {
  const page = await get(path, query);
  return page.next ? [...page.items, ...(await all(path, { ...query, cursor: page.next }))] : page.items;
}

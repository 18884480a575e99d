// Asking the server, and the page's own addresses.

const token = new URLSearchParams(location.search).get("token");
const GONE = "memskill does not answer. If it was stopped, run `memskill ui` again and open the address that it prints.";

async function ask(path, options) {
  let response;
  try {
    response = await fetch(`/api/${path}`, { ...options, headers: { Authorization: `Bearer ${token}` } });
  } catch {
    throw new Error(GONE);
  }
  const data = await response.json().catch(() => null);
  if (response.ok && data) return data;
  const failure = data?.error ?? { message: "memskill failed. The terminal that runs `memskill ui` says how." };
  throw Object.assign(new Error(failure.message), { code: failure.code });
}

const query = (values) => String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));

export const get = (name, values = {}) => ask(`${name}?${query(values)}`);
export const post = (name, values = {}) => ask(name, { method: "POST", body: JSON.stringify(values) });

/** Runs one request at a time and skips those that a newer one overtakes, so typing never builds a queue. */
export function latest() {
  let newest = 0;
  let running = Promise.resolve();
  return (request, show, fail) => {
    const number = ++newest;
    const ifNewest = (action) => (value) => number === newest && action(value);
    running = running.then(() => number === newest && request().then(ifNewest(show)).catch(ifNewest(fail)));
    return running;
  };
}

export const address = (view, values = {}) => `#/${view}${query(values) && "?"}${query(values)}`;
export const entryAddress = (entry) => address("entries", { id: entry.id, in: entry.vault });

export function route() {
  const [, view, values] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  return { view, values: Object.fromEntries(new URLSearchParams(values)) };
}

/** Note a view's state in the address, for a reload and for Back, without opening the view again. */
export function note(view, values, { step = false } = {}) {
  if (route().view === view) history[step ? "pushState" : "replaceState"](null, "", address(view, values));
}

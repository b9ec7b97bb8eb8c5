// Requests to the console's own server. Addresses are relative, so a proxy may serve it under any path.

/** `path` with those of `query` that are set; a list repeats its name. */
export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const text = new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")).toString();
  return text ? `${path}?${text}` : path;
}

/** Makes a request and gives its JSON, or null if the answer has no content. An .html file comes as {url, html}. */
export async function request(url, options) {
  const response = await answer(url, options);
  if (url.split("?")[0].endsWith(".html")) return { url, html: await response.text() };
  return response.status === 204 ? null : response.json();
}

/** Makes a request and gives the response. A failure throws an error with a sentence for the operator, and any `status`. */
export async function answer(url, { method = "GET", body, timeoutMs = 60_000 } = {}) {
  const response = await fetch(url, {
    method,
    headers: body && { "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => {
    throw new Error("The console's server does not answer.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `The server answered ${response.status}.`), { status: response.status });
}

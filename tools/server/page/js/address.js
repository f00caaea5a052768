// The page's state, all of which is in the URL: `#funnel?steps=home&steps=pay&window=1h`.
// It is in the fragment, which keeps user ids and values out of proxies' logs.

/** @typedef {{kind: string, params: URLSearchParams}} Address */

/** @returns {Address} */
export function current() {
  const [, kind = '', params] = /^#([^?]*)(.*)/s.exec(location.hash) ?? [];
  return { kind, params: new URLSearchParams(params) };
}

/** @param {Address} address */
export function href({ kind, params }) {
  return params.size > 0 ? `#${kind}?${params}` : `#${kind}`;
}

/**
 * Moves to the current address with some parameters replaced.
 * @param {Record<string, string | string[]>} changes An empty list removes one.
 */
export function change(changes) {
  const { kind, params } = current();
  for (const [name, values] of Object.entries(changes)) {
    params.delete(name);
    for (const value of [values].flat()) params.append(name, value);
  }
  location.hash = href({ kind, params });
}

// What stands in for a result: a wait, nothing, or an error.

import { button, h } from '../dom.js';

export function loading() {
  const lines = [1, 2, 3].map(() => h('span'));
  return h('div', { className: 'skeleton', role: 'status', ariaLabel: 'Loading' }, ...lines);
}

/**
 * @param {string} fact
 * @param {string} [advice]
 */
export function empty(fact, advice = 'Try a wider range or a looser filter.') {
  return h('div', 'empty', h('strong', {}, fact), h('p', 'note', advice));
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function failed(error, retry) {
  const message = error instanceof Error ? error.message : String(error);
  // The server points at a mistake with a caret on a line of its own, so spaces must be kept.
  const alert = h('pre', { role: 'alert' }, message);
  return h('div', 'failure', alert, button('Try again', retry));
}

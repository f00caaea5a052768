import { h } from '../dom.js';

/**
 * The headline figures of a result.
 * @param {Record<string, string>} figures By their names.
 */
export function tiles(figures) {
  const tile = (/** @type {[string, string]} */ [name, value]) =>
    h('div', {}, h('dt', {}, name), h('dd', {}, value));
  return h('dl', 'tiles', ...Object.entries(figures).map(tile));
}

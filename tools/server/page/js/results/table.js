// Tables, and the pieces that go in their cells.

import { change } from '../address.js';
import { button, fill, h, logged, withShare } from '../dom.js';
import { counted, number } from '../format.js';

/** @import {Child, List, Remarks, Value, Who} from '../types.js' */

/**
 * @template T
 * @typedef {object} Column
 * @property {Child} title
 * @property {(row: T) => Child} cell
 * @property {string} [style] A class: `figure` aligns numbers, and `wide` takes the spare room.
 */

const ROWS_AT_ONCE = 50;

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 */
export function table(columns, rows) {
  const titles = columns.map(({ title, style = '' }) =>
    h('th', { scope: 'col', className: style }, h('span', {}, title)),
  );
  const body = h('tbody');
  const line = (/** @type {T} */ row) =>
    h('tr', {}, ...columns.map(({ cell, style = '' }) => h('td', style, cell(row))));
  const grid = h('table', {}, h('thead', {}, h('tr', {}, ...titles)), body);
  // It may scroll sideways, which the keyboard can do only with the focus.
  return h(
    'div',
    {},
    h('div', { className: 'scroll', tabIndex: 0 }, grid),
    gradually(body, rows, line),
  );
}

/**
 * Adds the first items to `parent`, and returns a button for the rest, so that no result is too
 * long to draw.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 */
export function gradually(parent, items, draw) {
  let shown = 0;
  const more = button('', add, { className: 'link more' });
  function add() {
    const next = items.slice(shown, shown + Math.max(shown, ROWS_AT_ONCE));
    parent.append(...next.map(draw));
    shown += next.length;
    fill(more, `Show more (${number(items.length - shown)} left)`).hidden = shown === items.length;
  }
  add();
  return more;
}

/**
 * @param {string[]} keys
 * @returns {Column<{key: Value[]}>[]}
 */
export function keyColumns(keys) {
  return keys.map((title, at) => ({ title, cell: ({ key }) => logged(key[at] ?? null) }));
}

/**
 * @template T
 * @param {Child} title
 * @param {(row: T) => Child} cell
 * @returns {Column<T>}
 */
export function figure(title, cell) {
  return { title, cell, style: 'figure' };
}

/**
 * A count beside a bar that compares it with the largest.
 * @template T
 * @param {string} title
 * @param {T[]} rows
 * @param {(row: T) => number} count
 * @returns {Column<T>}
 */
export function barColumn(title, rows, count) {
  const largest = rows.reduce((most, row) => Math.max(most, count(row)), 0);
  return { title, style: 'wide', cell: (row) => meter(count(row) / largest, number(count(row))) };
}

/**
 * @param {number | null} share
 * @param {string} label
 */
export function meter(share, label) {
  return withShare(h('div', 'meter', h('span', {}, label)), share);
}

/** @param {Who} who */
export function userLink({ id, anonymous }) {
  const open = () => change({ user: id, anonymous: anonymous ? 'true' : [] });
  const link = button(logged(id), open, { className: 'link id' });
  return h('span', {}, link, anonymous && h('small', {}, ' device'));
}

/**
 * @param {Remarks} answer
 * @param {string} noun
 */
export function leftOffNote({ left_off: count }, noun) {
  return count > 0 && h('p', 'note', `${counted(count, `smaller ${noun}`)} not shown.`);
}

/**
 * @param {List} list
 * @param {string} noun
 */
export function listNote({ rows, more }, noun) {
  const count = counted(rows.length, noun);
  return h('p', 'note', more ? `The first ${count}. The CSV has them all.` : `${count}.`);
}

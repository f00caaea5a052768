// What the text of a key says about its groups.

import { state } from '../state.js';

export const PERIODS = ['hour', 'day', 'week', 'month', 'quarter', 'year'];

const ORDERED = /^\s*(hour_of_day|weekday|bucket|round|count|active_days|distinct)\(/i;

/**
 * The period that a key names, if any. A column named `quarter` or `year` wins over that period.
 * @param {string} key
 */
export function periodOf(key) {
  const word = key.trim().toLowerCase();
  if (['quarter', 'year'].includes(word) && state.about.columns.includes(word)) return undefined;
  return PERIODS.find((period) => word === period || word === `${period}()`);
}

/**
 * Whether a key's groups are numbers with an order, as a histogram's are.
 * @param {string} key
 */
export function isOrdered(key) {
  return ORDERED.test(key);
}

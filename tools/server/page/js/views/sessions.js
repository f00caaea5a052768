// The sessions tab: figures, their groups, and the sessions themselves.

import { textOf } from '../address.js';
import { counted, duration, number, percent } from '../format.js';
import { without } from '../query/document.js';
import { answerTo, listOf } from '../query/source.js';
import { drawGroups } from '../results/groups.js';
import { drawList, SPAN_COLUMNS } from '../results/list.js';
import { metricTiles, sumsOf, total } from '../results/metrics.js';
import { empty } from '../results/states.js';
import { note } from '../ui.js';

/** @import {Answer, Metric, Query, View} from '../types.js' */

/**
 * @typedef {object} Sessions
 * @property {number} sessions
 * @property {number} users
 * @property {number | null} mean_events
 * @property {number | null} mean_seconds
 * @property {number | null} bounce_rate
 * @property {number | null} [median_seconds]
 * @property {number | null} [p90_seconds]
 * @property {Record<string, number>} [sums]
 */

const FILTERED =
  'Sessions are cut after “Only events where” has removed the other events, which can make them shorter and raise the bounce rate.';

/** @type {Metric<Sessions>[]} */
const METRICS = [
  total('Sessions', (it) => it.sessions),
  total('Users', (it) => it.users),
  { name: 'Mean events', of: (it) => it.mean_events, format: number },
  { name: 'Mean length', of: (it) => it.mean_seconds, format: duration },
  { name: 'Bounce rate', of: (it) => it.bounce_rate, format: percent },
];

/** @type {Metric<Sessions>[]} */
const LENGTHS = [
  { name: 'Median length', of: (it) => it.median_seconds ?? null, format: duration },
  { name: 'Length, 90th percentile', of: (it) => it.p90_seconds ?? null, format: duration },
];

/** @type {View} */
export const sessions = {
  kind: 'sessions',
  title: 'Sessions',
  initial: { by: 'day' },
  usual: ['entry', 'gap', 'by', 'sum'],
  wording: {
    entry: { label: 'Sessions that start with', hint: 'Any event' },
    gap: { label: 'Ended by a pause of' },
    timing: { label: 'Show the median length' },
    split_at_midnight: { label: 'Midnight starts a new session' },
    split_on: { label: 'Also split at a change of', item: 'splitting column' },
    session_id: { label: 'One session for each value of', hint: 'A column of session ids' },
    session_key: { label: 'Split only at a change of', hint: 'A column' },
  },
  panels: (query, address) => [
    {
      title: 'Sessions',
      source: answerTo(query),
      draw: (answer, isBrief) => draw(answer, query, textOf(address, 'chart'), isBrief),
    },
    {
      title: 'Session list',
      source: listOf({ ...without(query, 'by', 'sum', 'timing'), list: true }),
      draw: (list) => drawList(list, 'session', SPAN_COLUMNS),
    },
  ],
};

/**
 * @param {Answer<Sessions>} answer
 * @param {Query} query
 * @param {string} charted
 * @param {boolean} isBrief
 */
function draw(answer, query, charted, isBrief) {
  if (answer.sessions === 0 && !answer.previous?.sessions) return empty('No session starts here');
  const lengths = query.timing ? LENGTHS : [];
  const metrics = [...METRICS, ...lengths, ...sumsOf(/** @type {Sessions} */ (answer))];
  const { events_without_session: stray = 0 } = answer;
  return [
    metricTiles(metrics, answer),
    query.where && note(FILTERED),
    stray > 0 && note(`Left out for having no session id: ${counted(stray, 'event')}.`),
    drawGroups(answer, metrics, charted, isBrief),
  ];
}

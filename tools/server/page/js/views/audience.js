// The users tab: how many users meet a condition, in what groups, and who they are.

import { without } from '../query/document.js';
import { answerTo, listOf } from '../query/source.js';
import { drawGroups } from '../results/groups.js';
import { drawList } from '../results/list.js';
import { metricTiles, total } from '../results/metrics.js';
import { empty } from '../results/states.js';

/** @import {Answer, View} from '../types.js' */

const METRICS = [total('Users', (/** @type {{users: number}} */ it) => it.users)];

/** @type {View} */
export const audience = {
  kind: 'audience',
  title: 'Users',
  initial: { by: 'active_days()' },
  usual: ['expr', 'by'],
  wording: {
    expr: { label: 'Users who', type: 'audience', hint: 'Anyone' },
    by: { hint: 'A tag, a touch or a measure' },
  },
  panels(given) {
    const query = { ...given, expr: given.expr ?? 'true' };
    return [
      { title: 'Users', source: answerTo(query), draw },
      {
        title: 'User list',
        source: listOf({ ...without(query, 'by'), list: true }),
        draw: (list) => drawList(list, 'user'),
      },
    ];
  },
};

/**
 * @param {Answer<{users: number}>} answer
 * @param {boolean} isBrief
 */
function draw(answer, isBrief) {
  if (answer.users === 0) return empty('No one matches');
  return [metricTiles(METRICS, answer), drawGroups(answer, METRICS, '', isBrief)];
}

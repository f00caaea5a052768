// A funnel's answer as drop-off bars, as a breakdown and as a trend.

import { change } from '../address.js';
import { button, h, logged, withShare } from '../dom.js';
import { counted, duration, number, percent } from '../format.js';
import { timeChart } from '../results/series.js';
import { empty } from '../results/states.js';
import { figure, keyColumns, leftOffNote, meter, table } from '../results/table.js';
import { tiles } from '../results/tiles.js';

/** @import {Answer, Funnel, Group, Step} from '../types.js' */
/** @import {Column} from '../results/table.js' */

const NO_ONE = 'No one takes the first step';

/**
 * @param {Funnel} funnel
 * @param {string} unit
 * @param {boolean} canList
 */
export function drawSteps({ steps }, unit, canList) {
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first?.count || !last) return [empty(NO_ONE)];

  /** @type {(text: string, count: number, list: string, className: string) => HTMLElement} */
  const listing = (text, count, list, className) =>
    canList && count > 0
      ? button(text, () => change({ list }), {
          className: `link ${className}`,
          title: 'List these users',
        })
      : h('span', className, text);

  /** @type {(step: Step, at: number) => HTMLElement} */
  const row = (step, at) => {
    const next = steps[at + 1];
    const lost = next ? step.count - next.count : 0;
    const loss = `${number(lost)} dropped (${percent(lost / step.count)})`;
    const time =
      step.median_seconds != null &&
      `median ${duration(step.median_seconds)}, 90% within ${duration(step.p90_seconds)}`;
    return h(
      'li',
      {},
      h('div', 'name', logged(step.label), time && h('span', 'note', time)),
      listing(counted(step.count, unit.slice(0, -1)), step.count, `reached:${at + 1}`, 'count'),
      h('strong', 'share', percent(step.of_first)),
      h(
        'div',
        'track',
        withShare(h('span', 'before'), steps[at - 1]?.of_first ?? 0),
        withShare(h('span'), step.of_first),
      ),
      lost > 0 && listing(loss, lost, `dropped:${at + 1}`, 'loss'),
    );
  };

  return [
    tiles({
      'Overall conversion': percent(last.of_first),
      Entered: number(first.count),
      Converted: number(last.count),
      ...(last.median_seconds != null && { 'Median time': duration(last.median_seconds) }),
    }),
    h('ol', 'funnel', ...steps.map(row)),
  ];
}

/** @param {Answer<Funnel>} answer */
export function drawBreakdown(answer) {
  const { steps, by = [], groups = [], users_in_several_groups: several } = answer;
  if (groups.length === 0) return [empty(NO_ONE)];
  const conversion = (/** @type {Funnel} */ group) => group.steps.at(-1)?.of_first ?? 0;
  const best = groups.reduce((most, group) => Math.max(most, conversion(group)), 0);

  /** @type {Column<Group<Funnel>>[]} */
  const columns = [
    ...keyColumns(by),
    ...steps.map(({ label }, at) =>
      figure(
        h('span', { className: 'clip', title: label }, logged(label)),
        (/** @type {Funnel} */ group) => {
          const step = group.steps[at];
          return h(
            'span',
            {},
            number(step?.count),
            at > 0 && h('small', {}, ` ${percent(step?.of_previous)}`),
          );
        },
      ),
    ),
    {
      title: 'Conversion',
      style: 'wide',
      cell: (it) => meter(conversion(it) / best, percent(conversion(it))),
    },
  ];
  if (steps.at(-1)?.median_seconds != null) {
    columns.push(figure('Median time', (group) => duration(group.steps.at(-1)?.median_seconds)));
  }
  const overlap = several && `Groups overlap: ${counted(several, 'user')} entered more than one. `;
  return [
    table(columns, groups),
    h('p', 'note', overlap || '', 'Small figures are shares of the step before.'),
    leftOffNote(answer, 'group'),
  ];
}

/**
 * @param {Answer<Funnel>} answer
 * @param {string} unit
 */
export function drawTrend({ steps, groups = [] }, unit) {
  if (groups.length === 0) return [empty(NO_ONE)];
  const entered = {
    label: `Entered (${unit})`,
    values: groups.map((it) => it.steps[0]?.count ?? 0),
  };
  const reached = steps.map(({ label }, at) => ({
    label: `${at + 1}. ${label}`,
    values: groups.map((group) => group.steps[at]?.of_first ?? null),
  }));
  return [
    timeChart(
      groups.map(({ key }) => key[0] ?? ''),
      entered,
      reached.slice(1),
    ),
  ];
}

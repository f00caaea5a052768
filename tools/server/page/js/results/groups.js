// The groups of any result: a chart if a key runs in time or in order, and a table.

import { seriesChart } from '../charts/series.js';
import { periodNames, timeChart, withoutGaps } from '../charts/time.js';
import { keyText } from '../format.js';
import { switcher } from '../link.js';
import { isOrdered, periodOf } from '../query/keys.js';
import { h, note } from '../ui.js';
import { change } from './metrics.js';
import { figureColumn, leftOffNote, table, textColumn, withBars } from './table.js';

/** @import {Answer, Group, Metric} from '../types.js' */
/** @import {Column} from './table.js' */

/** As many as there are colours. */
export const MAX_SERIES = 8;

/**
 * @template T
 * @param {Answer<T>} answer
 * @param {Metric<T>[]} metrics
 * @param {string} wanted The name of the metric to chart; by default the first.
 * @param {boolean} isBrief
 */
export function drawGroups(answer, metrics, wanted, isBrief) {
  const { by = [], groups = [], previous } = answer;
  const charted = metrics.find(({ name }) => name === wanted) ?? metrics[0];
  if (groups.length === 0 || !charted) return null;
  const chart = groupChart(answer, charted);
  if (chart && isBrief) return chart;

  const earlier = new Map(groups.map((group, at) => [group, counterpart(answer, at)]));
  const columns = metrics.map((metric) => {
    const since = (/** @type {Group<T>} */ group) => {
      const before = earlier.get(group);
      return before && change(metric, group, before);
    };
    const column = figureColumn(metric.name, metric.of, metric.format, previous && since);
    return metric === charted && !chart ? withBars(column, groups) : column;
  });
  const names = metrics.map(({ name }) => /** @type {[string, string]} */ ([name, name]));
  return [
    chart && [switcher('Figure to chart', 'chart', names, charted.name), chart],
    table('Groups', [...keyColumns(by, groups), ...columns], groups, { isAside: !!chart }),
    leftOffNote(answer, groups.length, 'group'),
  ];
}

/**
 * A group's figures in the previous range, unless that lacks its period, as February lacks a 30th.
 *
 * @template T
 * @param {Answer<T>} answer
 * @param {number} at
 */
function counterpart({ groups, previous }, at) {
  const before = previous?.groups?.[at];
  const isLost = before?.key.some((value, n) => value === null && groups?.[at]?.key[n] !== null);
  return isLost ? undefined : before;
}

/**
 * @param {string[]} by
 * @param {Group<unknown>[]} groups
 * @returns {Column<any>[]}
 */
export function keyColumns(by, groups) {
  return by.map((key, at) => {
    const value = (/** @type {Group<unknown>} */ it) => it.key[at];
    if (!periodOf(key)) return textColumn(key, value);
    const name = periodNames(groups.map((it) => value(it) ?? ''));
    return {
      title: key,
      value,
      cell: (it) => h('time', {}, name(value(it) ?? ''), it.partial && '*'),
    };
  });
}

/**
 * @template T
 * @param {Answer<T>} answer
 * @param {Metric<T>} metric
 */
export function groupChart(answer, metric) {
  const { by = [], groups = [], previous, left_off: leftOff } = answer;
  const inTime = by.findIndex(periodOf);
  const axis = inTime < 0 ? by.findIndex(isOrdered) : inTime;
  if (axis < 0 || groups.length === 0) return null;
  const period = periodOf(by[axis] ?? '');
  const placeOf = (/** @type {Group<T>} */ { key }) => key[axis] ?? '(no value)';
  const found = [...new Set(groups.map(placeOf))].sort((a, b) =>
    period ? Date.parse(a) - Date.parse(b) : Number(a) - Number(b),
  );
  const places = period ? withoutGaps(found, period) : found;

  // Where `top` has left groups off, a hole may not be a zero.
  const absent = metric.isTotal && leftOff === 0 ? 0 : null;
  const rows = groups.map((group, at) => ({ group, before: counterpart(answer, at) }));
  const all = [
    ...Map.groupBy(rows, ({ group }) => JSON.stringify(group.key.toSpliced(axis, 1))).values(),
  ];
  const size = (/** @type {typeof rows} */ own) =>
    metric.isTotal ? own.reduce((sum, it) => sum + (metric.of(it.group) ?? 0), 0) : own.length;
  const series = all
    .sort((a, b) => size(b) - size(a))
    .slice(0, MAX_SERIES)
    .map((own) => {
      const at = new Map(own.map((row) => [placeOf(row.group), row]));
      const values = (
        /** @type {'group' | 'before'} */ side,
        /** @type {number | null} */ missing,
      ) =>
        places.map((place) => {
          const figures = at.get(place)?.[side];
          return figures ? (metric.of(figures) ?? null) : missing;
        });
      const label = keyText(own[0]?.group.key.toSpliced(axis, 1) ?? []) || metric.name;
      // A period that has no events now is no group, although it may have had some before.
      return {
        label,
        values: values('group', absent),
        previous: previous && values('before', null),
      };
    });

  const title = `${metric.name} by ${by.join(' and ')}`;
  const common = { title, series, axis: metric.name, format: metric.format };
  const partial = new Set(groups.filter((it) => it.partial).map(placeOf));
  const shape = series.length === 1 && metric.isTotal ? 'bars' : 'lines';
  return [
    period
      ? timeChart({
          ...common,
          shape,
          period,
          starts: places,
          partial: places.map((it) => partial.has(it)),
        })
      : seriesChart({ ...common, shape: 'bars', labels: places, across: by[axis] ?? '' }),
    all.length > MAX_SERIES &&
      note(`The chart has the ${MAX_SERIES} largest of ${all.length} series.`),
  ];
}

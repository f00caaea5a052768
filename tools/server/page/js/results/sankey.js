// A Sankey diagram.

import { h } from '../dom.js';
import { clipped, number } from '../format.js';
import { chart } from './chart.js';

/** @import {ChartConfiguration} from 'chart.js' */
/** @import {Value} from '../types.js' */

/**
 * @typedef {object} Stop
 * @property {Value | undefined} name Without one, it stands for all that is not drawn.
 * @property {number} column
 * @property {number} count
 */

/** @typedef {{from: Stop, to: Stop, flow: number}} Flow */

const PIXELS = { column: 170, stop: 46, least: 300 };

/**
 * @param {Flow[]} flows
 * @param {string} unit What flows.
 */
export function sankey(flows, unit) {
  // The plugin uses keys as property names, which text from the log must never be.
  const stops = [...new Set(flows.flatMap(({ from, to }) => [from, to]))];
  const keys = new Map(stops.map((stop, at) => [stop, String(at)]));
  const names = [...new Set(stops.map(({ name }) => name))].filter((name) => name !== undefined);
  /** @type {<T>(of: (stop: Stop, at: number) => T) => Record<string, T>} */
  const byKey = (of) => Object.fromEntries(stops.map((stop, at) => [at, of(stop, at)]));
  const data = flows.map(({ from, to, flow }) => ({
    from: keys.get(from) ?? '',
    to: keys.get(to) ?? '',
    flow,
  }));

  const box = chart(`Flows of ${unit}, as in the table below`, (theme) => {
    const colour = (/** @type {Stop | undefined} */ stop) =>
      stop?.name === undefined ? theme.faint : theme.series(names.indexOf(stop.name));
    /** @type {ChartConfiguration<'sankey'>} */
    const configuration = {
      type: 'sankey',
      data: {
        datasets: [
          {
            data,
            parsing: { from: 'from', to: 'to', flow: 'flow' },
            labels: byKey((stop) => `${clipped(nameOf(stop), 16)}  ${number(stop.count)}`),
            column: byKey(({ column }) => column),
            priority: byKey((_, at) => at),
            colorFrom: ({ dataIndex }) => colour(flows[dataIndex]?.from),
            colorTo: ({ dataIndex }) => colour(flows[dataIndex]?.to),
            color: theme.text,
            clip: false,
            nodeLabels: {
              position: 'right',
              backgroundColor: `${theme.surface}cc`,
              borderRadius: 3,
              padding: 2,
            },
            alpha: 0.3,
            borderWidth: 0,
            nodeWidth: 8,
            nodePadding: 22,
            nodePaddingMode: 'even',
          },
        ],
      },
      options: {
        // Room for the last labels. If some stood to the left of their stops, they would meet others.
        layout: { padding: { top: 6, bottom: 6, right: PIXELS.column - 10 } },
        plugins: {
          tooltip: {
            displayColors: false,
            callbacks: {
              label: ({ dataIndex }) =>
                flows.slice(dataIndex, dataIndex + 1).map((it) => described(it, unit)),
            },
          },
        },
      },
    };
    return configuration;
  });

  const columns = [...Map.groupBy(stops, ({ column }) => column).values()];
  const tallest = Math.max(...columns.map((column) => column.length));
  box.style.height = `${Math.max(PIXELS.least, tallest * PIXELS.stop)}px`;
  box.style.minWidth = `${columns.length * PIXELS.column}px`;
  return h('div', { className: 'scroll', tabIndex: 0 }, box);
}

/** @param {Stop} stop */
function nameOf({ name }) {
  return name === undefined ? 'other or none' : (name ?? 'no value');
}

/**
 * @param {Flow} flow
 * @param {string} unit
 */
function described({ from, to, flow }, unit) {
  return `${clipped(nameOf(from), 60)} → ${clipped(nameOf(to), 60)}: ${number(flow)} ${unit}`;
}

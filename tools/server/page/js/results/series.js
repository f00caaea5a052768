// A chart over periods: bars for a count, and lines for shares.

import { clipped, clock, date, number, percent } from '../format.js';
import { chart } from './chart.js';

/** @import {ChartConfiguration, TooltipItem} from 'chart.js' */

/** @typedef {{label: string, values: (number | null)[]}} Series */

/** With more periods than this, dots would hide their line. */
const MAX_DOTS = 45;

/**
 * @param {string[]} periods Their starts, in order.
 * @param {Series} counts
 * @param {Series[]} [shares]
 */
export function timeChart(periods, counts, shares = []) {
  // Periods without events have no group, so they are placed by time, which leaves their gaps.
  const times = periods.map((period) => Date.parse(period));
  const names = new Map(
    periods.map((it) => [Date.parse(it), `${date(it)} ${clock(it).slice(0, 5)}`.trim()]),
  );
  const points = (/** @type {Series} */ { values }) =>
    times.map((x, at) => ({ x, y: values[at] ?? null }));
  const gaps = times.slice(1).map((time, at) => time - (times[at] ?? 0));
  const margin = gaps.reduce((least, gap) => Math.min(least, gap), gaps[0] ?? 2) / 2;
  const hasShares = shares.length > 0;

  /** @param {TooltipItem<'bar' | 'line'>} item */
  const described = ({ dataset, parsed }) =>
    ` ${dataset.label}: ${(dataset.type === 'bar' ? number : percent)(parsed.y)}`;

  return chart(`${counts.label} in each period`, (theme) => {
    const lines = shares.map((series, at) => ({
      type: /** @type {const} */ ('line'),
      label: clipped(series.label, 40),
      data: points(series),
      yAxisID: 'share',
      borderColor: theme.series(at),
      backgroundColor: theme.series(at),
      borderWidth: 2,
      pointRadius: periods.length > MAX_DOTS ? 0 : 2,
    }));
    const bars = {
      type: /** @type {const} */ ('bar'),
      label: counts.label,
      data: points(counts),
      yAxisID: 'count',
      backgroundColor: hasShares ? theme.shade : theme.series(0),
      borderRadius: 2,
      maxBarThickness: 56,
    };
    /** @type {ChartConfiguration<'bar' | 'line', {x: number, y: number | null}[]>} */
    const configuration = {
      type: 'bar',
      data: { datasets: [...lines, bars] },
      options: {
        interaction: { mode: 'index', intersect: false },
        scales: {
          x: {
            type: 'linear',
            min: (times[0] ?? 0) - margin,
            max: (times.at(-1) ?? 0) + margin,
            offset: false,
            grid: { display: false, offset: false },
            afterBuildTicks: (axis) =>
              Object.assign(axis, { ticks: times.map((value) => ({ value })) }),
            ticks: {
              maxRotation: 0,
              autoSkipPadding: 24,
              callback: (time) => names.get(Number(time)),
            },
          },
          share: {
            display: hasShares,
            position: 'left',
            beginAtZero: true,
            border: { display: false },
            ticks: {
              format: { style: 'percent', minimumFractionDigits: 0, maximumFractionDigits: 1 },
              maxTicksLimit: 6,
            },
          },
          count: {
            position: hasShares ? 'right' : 'left',
            border: { display: false },
            grid: { display: !hasShares },
            ticks: { precision: 0, maxTicksLimit: 6 },
          },
        },
        plugins: {
          legend: {
            display: hasShares,
            position: 'bottom',
            labels: { boxWidth: 10, boxHeight: 10 },
          },
          tooltip: {
            callbacks: { title: ([item]) => names.get(item?.parsed.x ?? 0), label: described },
          },
        },
      },
    };
    return configuration;
  });
}

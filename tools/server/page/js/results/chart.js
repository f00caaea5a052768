// A Chart.js canvas that takes its colours from the style sheets, and lives as long as its element.

import { h } from '../dom.js';

/** @import {ChartConfiguration} from 'chart.js' */

/** @typedef {{text: string, faint: string, shade: string, surface: string, series: (at: number) => string}} Theme */

const SERIES_COLOURS = 8;
const DARK = matchMedia('(prefers-color-scheme: dark)');

class ChartBox extends HTMLElement {
  canvas = h('canvas', { role: 'img' });
  /** @type {((theme: Theme) => ChartConfiguration<any>) | undefined} */
  configure;

  #draw = () => {
    const style = getComputedStyle(this);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    Object.assign(Chart.defaults, { color: colour('muted'), borderColor: colour('line') });
    Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false });
    Chart.defaults.font.family = style.fontFamily;
    Chart.getChart(this.canvas)?.destroy();
    const theme = {
      text: colour('text'),
      faint: colour('faint'),
      shade: colour('sunken'),
      surface: colour('surface'),
      series: (/** @type {number} */ at) => colour(`series-${at % SERIES_COLOURS}`),
    };
    if (this.configure) new Chart(this.canvas, this.configure(theme));
  };

  connectedCallback() {
    this.append(this.canvas);
    DARK.addEventListener('change', this.#draw);
    this.#draw();
  }

  disconnectedCallback() {
    DARK.removeEventListener('change', this.#draw);
    Chart.getChart(this.canvas)?.destroy();
  }
}

customElements.define('chart-box', ChartBox);

/**
 * @param {string} description For those who cannot see it.
 * @param {(theme: Theme) => ChartConfiguration<any>} configure
 */
export function chart(description, configure) {
  const box = new ChartBox();
  box.configure = configure;
  box.canvas.ariaLabel = description;
  return box;
}

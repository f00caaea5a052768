// Numbers, durations and times as text.

const NOTHING = '–';
const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });
const PERCENT = new Intl.NumberFormat(undefined, { style: 'percent', minimumFractionDigits: 1 });

/** @type {[string, number][]} */
const UNITS = [
  ['d', 86400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
];

/** @param {number | null | undefined} value */
export function number(value) {
  return value == null ? NOTHING : NUMBER.format(value);
}

/** @param {number | null | undefined} share */
export function percent(share) {
  if (share == null || Number.isNaN(share)) return NOTHING;
  // Rounding must not turn a few users into none, or nearly all into all.
  if (share > 0 && share < 0.001) return `<${PERCENT.format(0.001)}`;
  if (share < 1 && share > 0.999) return `>${PERCENT.format(0.999)}`;
  return PERCENT.format(share);
}

/**
 * @param {number} count
 * @param {string} noun In the singular.
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * The largest unit that fits and the next, as in `1h 30m`.
 * @param {number | null | undefined} seconds
 */
export function duration(seconds) {
  if (seconds == null) return NOTHING;
  if (seconds > 0 && seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))}ms`;
  let left = Math.round(seconds);
  const parts = UNITS.map(([unit, size]) => {
    const count = Math.floor(left / size);
    left -= count * size;
    return count > 0 ? `${count}${unit}` : '';
  });
  const first = parts.findIndex(Boolean);
  return first < 0
    ? '0s'
    : parts
        .slice(first, first + 2)
        .join(' ')
        .trim();
}

/**
 * @param {string} start
 * @param {string} end
 */
export function between(start, end) {
  return duration((Date.parse(end) - Date.parse(start)) / 1000);
}

// Times arrive in the query's zone. Cutting their text keeps the browser's own zone out of it.

/** @param {string} time */
export function date(time) {
  return time.slice(0, 10);
}

/** @param {string} time */
export function clock(time) {
  return time.slice(11, 19);
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clipped(text, length) {
  const characters = [...text.replace(/\s+/g, ' ')];
  return characters.slice(0, length).join('') + (characters.length > length ? '…' : '');
}

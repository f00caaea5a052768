// One result, from its wait to its figures.

import { Caption } from '../charts/figure.js';
import { number, range } from '../format.js';
import { link } from '../link.js';
import { fieldsOf } from '../query/schema.js';
import { state } from '../state.js';
import { h, icon, logged, note, useId, useMemo, useState } from '../ui.js';
import { ExportMenu } from './export.js';
import { Loading } from './states.js';

/** @import {Load} from './loads.js' */
/** @import {Answer, Child, Query} from '../types.js' */

/** @typedef {{text: string, name?: string}} Limit What narrows a result, and the field that says so. */

/** The fields that leave out events or users, and may be out of sight in the form. */
const NARROWING = ['where', 'audience', 'segment', 'as_of'];

/**
 * The old figures stay, dimmed, until the new ones come.
 * @param {{load: Load, isStale?: boolean, isBrief?: boolean, title?: Child, children?: Child}} props
 */
export function Card({
  load,
  isStale = false,
  isBrief = false,
  title = load.panel.title,
  children,
}) {
  const { shown, isWaiting, error, retry } = load;
  const id = useId();
  const [notice, setNotice] = useState(
    /** @type {{key: string, content: Child}} */ ({ key: '', content: null }),
  );
  const figures = useMemo(() => {
    if (!shown) return undefined;
    const { panel, data } = shown;
    const { query } = panel.source;
    const [when, limits] = query ? [rangeOf(query, data), limitsOf(query, data)] : ['', []];
    const caption = [when, ...limits.map(({ text }) => text)].join(' · ');
    const chip = (/** @type {Limit} */ { text, name }) =>
      h(
        'span',
        'limit',
        logged(text),
        name &&
          !isBrief &&
          link(icon('close'), clearing(name), { 'aria-label': `Remove: ${text}` }),
      );
    return [
      when && h('p', 'scope', h('span', {}, when), limits.map(chip)),
      h(
        Caption.Provider,
        { value: caption },
        h('div', 'figures', panel.draw(data, isBrief), remarksOf(data)),
      ),
    ];
  }, [shown]);

  const took =
    !isBrief && shown?.data.stats && `${number(Math.ceil(shown.data.stats.elapsed_ms))} ms`;
  const menu = h(ExportMenu, {
    panel: load.panel,
    say: (key, content) => setNotice({ key, content }),
  });
  return h(
    'section',
    { class: 'card', 'aria-labelledby': id, 'aria-busy': isWaiting || undefined },
    h(
      'div',
      'heading',
      h('h2', { id }, title),
      took && h('small', {}, took),
      !error && h('div', 'actions', load.panel.action, menu),
    ),
    // A command that was copied for one query must not stand beside the next one's figures.
    notice.key === load.panel.source.key && notice.content,
    children,
    h(
      'div',
      { class: isStale || isWaiting || error ? 'body stale' : 'body', inert: !!error },
      figures,
    ),
    isWaiting && h(Loading, { retry, isQuiet: !!shown, key: load.key }),
  );
}

/**
 * @param {Query} query
 * @param {Partial<Answer<unknown>>} answer A list has none of these fields.
 */
function rangeOf(query, { from = query.from, before = query.before, tz, previous }) {
  const when = query.last && !tz ? `Last ${query.last}` : range(from, before);
  const against = previous ? `, against ${range(previous.from, previous.before)}` : '';
  return `${when}${against} · ${tz ?? query.tz ?? state.about.tz}`;
}

/**
 * @param {Query} query
 * @param {Partial<Answer<unknown>>} answer
 * @returns {Limit[]}
 */
function limitsOf(query, { standing_where, expired_before }) {
  const set = fieldsOf(query.kind).filter(({ name }) => NARROWING.includes(name) && query[name]);
  return [
    ...set.map(({ name, label }) => ({ name, text: `${label} ${query[name]}` })),
    ...(standing_where ? [{ text: `Standing filter: ${standing_where}` }] : []),
    ...(expired_before ? [{ text: `Expired before ${expired_before}` }] : []),
    ...(query.raw ? [{ name: 'raw', text: 'Without definitions' }] : []),
  ];
}

/**
 * A funnel's `at` means nothing without its segment.
 * @param {string} name
 */
function clearing(name) {
  return { [name]: [], ...(name === 'segment' && { at: [] }) };
}

/** @param {Partial<Answer<unknown>>} answer */
function remarksOf({ did_days: read = [] }) {
  return read.map(({ days, first, last }) =>
    note(`did(…, ${days}d) reads ${first ?? 'every day'} to ${last}.`),
  );
}

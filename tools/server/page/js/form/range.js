// The bar above the results: the range of time, and whether to compare it with the one before.

import { textOf } from '../address.js';
import { fieldsOf } from '../query/schema.js';
import { change, state } from '../state.js';
import { button, h, useContext, useState } from '../ui.js';
import { Control, checkbox, complaint, Mistake, Single } from './field.js';

/** @import {Child} from '../types.js' */

/** The fields that the bar has. */
export const RANGE = ['from', 'before', 'last', 'compare'];

const LAST = ['7d', '30d', '90d'];

/** @param {{unset: string}} props What no range means. */
export function RangeBar({ unset }) {
  const [from, before, last = '', compare] = RANGE.map((name) => textOf(state.form, name));
  const fields = new Map(fieldsOf(state.form.kind).map((field) => [field.name, field]));
  const [isAsked, setAsked] = useState(false);
  const isCustom = isAsked || !!from || !!before || !['', ...LAST].includes(last);

  const shortcut = (/** @type {string} */ value, /** @type {Child} */ label) => {
    const choose = () => {
      setAsked(false);
      change({ from: '', before: '', last: value, ...(!value && { compare: '' }) });
    };
    return button(label, choose, { 'aria-pressed': !isCustom && last === value });
  };
  const control = (/** @type {string} */ name, clears = '') => {
    const field = fields.get(name);
    return field && h(Single, { field, clears });
  };
  // A comparison needs a range with a start.
  const toggle = () =>
    change(
      compare ? { compare: '' } : { compare: 'previous', ...(!from && !last && { last: '7d' }) },
    );
  const mistake = useContext(Mistake);
  const isWrong = mistake?.field === 'compare';
  const comparison = fields.get('compare');

  return h(
    'section',
    { class: 'range', 'aria-label': 'Range' },
    h(
      'div',
      'segments',
      shortcut('', unset),
      LAST.map((value) =>
        shortcut(value, [h('span', 'roomy', 'Last '), value.replace('d', ' days')]),
      ),
      button('Custom', () => setAsked(true), { 'aria-pressed': isCustom }),
    ),
    comparison &&
      h(
        'label',
        'check',
        checkbox(!!compare, toggle, { name: 'compare', 'aria-invalid': isWrong }),
        comparison.label,
      ),
    comparison &&
      !!compare &&
      h(Control, {
        field: { ...comparison, choices: comparison.choices?.filter(([value]) => value) ?? [] },
        text: compare,
        changes: (text) => ({ compare: text || 'previous' }),
        isWrong,
        label: 'Which period',
      }),
    // Typing keeps the fields in sight, even while they are empty.
    isCustom &&
      h(
        'div',
        { class: 'fields', onInput: () => setAsked(true) },
        control('from', 'last'),
        control('before'),
        control('last', 'from'),
      ),
    isWrong && complaint(mistake.message),
  );
}

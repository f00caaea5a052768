// A field that repeats: steps, keys, exclusions.

import { button, h } from '../dom.js';
import { Combobox } from './combobox.js';

/** @import {Field} from '../types.js' */
/** @import {Suggest} from './suggest.js' */

/**
 * @param {Field} field
 * @param {string[]} values
 * @param {Suggest} suggest
 */
export function listControl({ name, label, item, hint = '' }, values, suggest) {
  const isSteps = name === 'steps';
  const list = h('ol', isSteps ? 'items steps' : 'items');

  function renumber() {
    for (const [at, row] of [...list.children].entries()) {
      for (const control of row.querySelectorAll('textarea, button')) {
        const { title } = /** @type {HTMLElement} */ (control);
        control.ariaLabel = `${title} ${item} ${at + 1}`.trim();
      }
    }
  }

  /** @param {HTMLElement} focused */
  function changed(focused) {
    renumber();
    focused.focus();
    list.dispatchEvent(new Event('change', { bubbles: true }));
  }

  /** @param {string} value */
  function add(value) {
    const box = new Combobox({ name, value, placeholder: hint }, suggest);
    const raise = () => {
      // Moving the other row leaves the focus alone.
      if (row.previousElementSibling) row.after(row.previousElementSibling);
      changed(box.input);
    };
    const remove = () => {
      // Otherwise the row would lose the focus, and report a change, while it is being removed.
      adder.focus();
      row.remove();
      changed(adder);
    };
    const row = h(
      'li',
      {},
      box.element,
      isSteps && button('↑', raise, { className: 'icon raise', title: 'Move up' }),
      button('×', remove, { className: 'icon', title: 'Remove' }),
    );
    list.append(row);
    renumber();
    return box;
  }

  const adder = button(`+ Add ${item}`, () => {
    const box = add('');
    box.input.focus();
    box.open();
  });
  adder.className = 'link';
  const blanks = Array(Math.max(0, (isSteps ? 2 : 0) - values.length)).fill('');
  for (const value of [...values, ...blanks]) add(value);
  return h('fieldset', 'field', h('legend', {}, label), list, adder);
}

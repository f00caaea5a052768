// Taking a result away, as a CSV file or as the command that gives it.

import { button, fill, h } from '../dom.js';
import { failed } from './states.js';

/** @import {About, Panel} from '../types.js' */

/** Without this mark, Excel reads UTF-8 in the machine's code page, and garbles Chinese. */
const BYTE_ORDER_MARK = '\ufeff';

/**
 * @param {() => Panel<unknown>} shown
 * @param {About} about
 * @param {HTMLElement} notice Where to say what happened.
 */
export function exportButtons(shown, about, notice) {
  async function download() {
    const { title, source } = shown();
    fill(notice, h('p', { className: 'note', role: 'status' }, 'Preparing the file…'));
    try {
      const file = new Blob([BYTE_ORDER_MARK, await source.csv()], { type: 'text/csv' });
      const name = `${title.toLowerCase().replace(/\W+/g, '-')}.csv`;
      const link = h('a', { href: URL.createObjectURL(file), download: name });
      link.click();
      URL.revokeObjectURL(link.href);
      fill(notice);
    } catch (error) {
      fill(notice, failed(error, download));
    }
  }

  async function copy() {
    const command = shown().source.command(about);
    const code = h('code', {}, command);
    const status = h('p', { className: 'note', role: 'status' });
    fill(notice, h('div', 'command', code, status));
    try {
      await navigator.clipboard.writeText(command);
      fill(status, 'Copied');
    } catch {
      // A page that comes over plain HTTP from another machine has no clipboard.
      getSelection()?.selectAllChildren(code);
      fill(status, 'Selected; copy it with the keyboard');
    }
  }

  return [button('Download CSV', download), button('Copy command', copy)];
}

// A text box with a menu of completions, after the ARIA combobox pattern.

import { fill, h, logged, uniqueId } from '../dom.js';

/** @import {Offer, Suggest} from './suggest.js' */

/** @type {Offer} */
const NO_OFFER = { start: 0, end: 0, choices: [] };

/** Each completion takes one of the server's workers, so quick typing asks only once. */
const PAUSE_MS = 60;

export class Combobox {
  #menu = h('ul', { id: uniqueId(), role: 'listbox', ariaLabel: 'Completions', hidden: true });
  #offer = NO_OFFER;
  #active = -1;
  #asking = new AbortController();
  #suggest;

  /**
   * @param {Partial<HTMLTextAreaElement>} properties
   * @param {Suggest} suggest
   */
  constructor(properties, suggest) {
    this.#suggest = suggest;
    // An <input> could not wrap a long expression, and would drop line breaks from a value.
    this.input = h('textarea', {
      ...properties,
      rows: 1,
      role: 'combobox',
      ariaAutoComplete: 'list',
      ariaExpanded: 'false',
      spellcheck: false,
      autocapitalize: 'off',
      oninput: () => this.open(),
      onclick: () => this.open(),
      onkeydown: (event) => this.#press(event),
      onblur: () => {
        this.#close();
        this.#commit();
      },
    });
    this.input.setAttribute('aria-controls', this.#menu.id);
    // A click in the menu must leave the focus in the box.
    this.#menu.onmousedown = (event) => event.preventDefault();
    this.#menu.tabIndex = -1;
    this.element = h('div', 'combobox', this.input, this.#menu);
  }

  async open() {
    this.#asking.abort();
    this.#asking = new AbortController();
    const { signal } = this.#asking;
    // What is offered belongs to the text as it was.
    this.#activate(-1);
    this.#menu.ariaBusy = 'true';
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    const offer = this.#suggest(this.input.value, this.input.selectionStart, signal);
    // Running the query will report a server that fails.
    const settled = await offer.catch(() => NO_OFFER);
    if (!signal.aborted) this.#show(settled);
  }

  #close() {
    this.#asking.abort();
    this.#show(NO_OFFER);
  }

  #commit() {
    this.input.dispatchEvent(new Event('change', { bubbles: true }));
  }

  /** @param {Offer} offer */
  #show(offer) {
    this.#offer = offer;
    const options = offer.choices.map(({ label, kind }, at) =>
      h(
        'li',
        { id: uniqueId(), role: 'option', onclick: () => this.#choose(at) },
        logged(label),
        h('small', {}, kind),
      ),
    );
    Object.assign(fill(this.#menu, ...options), { hidden: !options.length, ariaBusy: null });
    this.input.ariaExpanded = String(options.length > 0);
    this.#activate(-1);
  }

  /** @param {number} at */
  #activate(at) {
    this.#active = at;
    const options = [...this.#menu.children];
    for (const option of options) option.ariaSelected = String(option === options[at]);
    this.input.setAttribute('aria-activedescendant', options[at]?.id ?? '');
    options[at]?.scrollIntoView({ block: 'nearest' });
  }

  /** @param {number} at */
  #choose(at) {
    const { start, end, choices } = this.#offer;
    const text = choices[at]?.text;
    if (text === undefined || this.#menu.ariaBusy) return;
    this.input.setRangeText(text, start, end, 'end');
    this.#close();
    if (/[ (]$/.test(text)) this.open();
    else this.#commit();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    // These keys belong to an input method while it composes, say, Chinese. Safari says so with 229.
    if (event.isComposing || event.keyCode === 229) return;
    const count = this.#offer.choices.length;
    if (event.key === 'ArrowDown' && count === 0) this.open();
    else if (event.key === 'ArrowDown') this.#activate((this.#active + 1) % count);
    else if (event.key === 'ArrowUp' && count > 0) {
      this.#activate((Math.max(this.#active, 0) + count - 1) % count);
    } else if (event.key === 'Escape') this.#close();
    else if (event.key === 'Enter' && this.#active >= 0) this.#choose(this.#active);
    else if (event.key === 'Enter') {
      this.#close();
      this.input.form?.requestSubmit();
    } else return;
    event.preventDefault();
  }
}

// The bar at the top: the tabs, the index, and a way to any user.

import { change, href } from './address.js';
import { fill, h, logged } from './dom.js';
import { counted, date } from './format.js';
import { SCOPE } from './query/document.js';

/** @import {About, View} from './types.js' */

export class Header {
  element = h('header', 'top');
  #tabs = h('nav', { ariaLabel: 'Views' });
  #summary = h('p', 'summary');
  /** Each view's link, with the parameters that it was left with. */
  #links;

  /** @param {View[]} views */
  constructor(views) {
    const linked = (/** @type {View} */ view) => ({
      view,
      link: h('a', {}, view.title),
      params: new URLSearchParams(view.initial),
    });
    this.#links = views.map(linked);
    fill(this.#tabs, ...this.#links.map(({ link }) => link));

    const id = h('input', {
      type: 'search',
      ariaLabel: 'Find a user',
      placeholder: 'Find a user by id',
    });
    const search = h('form', { role: 'search' }, id);
    search.onsubmit = (event) => {
      event.preventDefault();
      if (id.value.trim()) change({ user: id.value.trim(), anonymous: [] });
    };
    const brand = h('h1', {}, h('img', { src: 'icon.svg', alt: '' }), 'stepdex');
    fill(this.element, brand, this.#tabs, this.#summary, search);
  }

  /** @param {About} about */
  describe({ index, events, first, last, tz }) {
    const span = first && last && ` · ${date(first)} to ${date(last)}`;
    const name = index.split(/[/\\]/).findLast(Boolean) ?? '';
    const title = h('strong', { title: index }, logged(name));
    fill(this.#summary, title, ` ${counted(events, 'event')}`, span, ` · ${tz}`);
  }

  /**
   * @param {View} shown
   * @param {URLSearchParams} params
   */
  select(shown, params) {
    document.title = `${shown.title} · stepdex`;
    for (const tab of this.#links) {
      if (tab.view === shown) tab.params = new URLSearchParams(params);
      for (const name of ['user', 'anonymous', 'list']) tab.params.delete(name);
      for (const { name } of SCOPE) {
        const value = params.get(name);
        if (value) tab.params.set(name, value);
        else tab.params.delete(name);
      }
      tab.link.href = href({ kind: tab.view.kind, params: tab.params });
      tab.link.ariaCurrent = tab.view === shown ? 'page' : null;
    }
  }
}

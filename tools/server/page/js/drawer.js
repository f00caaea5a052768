// The panel that slides over the results: a step's users, and one user's timeline.

import { change } from './address.js';
import { button, h } from './dom.js';
import { Board } from './results/board.js';
import { timelinePanel } from './views/timeline.js';
import { usersPanel } from './views/users.js';

/** @import {About, Query} from './types.js' */

const NO_USER = { user: [], anonymous: [] };

export class Drawer {
  #back = button('← Back to the list', () => change(NO_USER), { className: 'link' });
  #list;
  #user;
  /** @type {Element | null} */
  #opener = null;

  /** @param {About} about */
  constructor(about) {
    this.#list = new Board(about);
    this.#user = new Board(about);
    const close = () => change({ list: [], ...NO_USER });
    const closer = button('×', close, { className: 'icon', ariaLabel: 'Close', autofocus: true });
    const content = h(
      'div',
      {},
      h('div', 'bar', this.#back, closer),
      this.#list.element,
      this.#user.element,
    );
    this.element = h('dialog', { className: 'drawer', ariaLabel: 'Users' }, content);
    this.element.oncancel = close;
    // The content covers the dialog, so only a click on the backdrop has it as its target.
    this.element.onclick = (event) => {
      if (event.target === this.element) close();
    };
  }

  /**
   * @param {Query} query
   * @param {URLSearchParams} params
   */
  show(query, params) {
    const list = query.steps ? params.get('list') : null;
    const [user, anonymous] = [params.get('user'), params.has('anonymous')];
    // The list stays loaded behind a timeline, so that one can go through it user by user.
    this.#list.show(list ? [usersPanel(query, list)] : []);
    this.#user.show(user ? [timelinePanel({ id: user, anonymous }, query)] : []);
    if (!list && !user) return this.element.close();

    const wasAtUser = this.#list.element.hidden;
    if (user && !wasAtUser) this.#opener = document.activeElement;
    this.#list.element.hidden = !!user;
    this.#back.hidden = !(list && user);
    if (!this.element.open) this.element.showModal();
    else if (user) this.#back.focus();
    else if (wasAtUser && this.#opener instanceof HTMLElement) this.#opener.focus();
  }
}

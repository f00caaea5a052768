// A column of cards. A card whose query has not changed is left alone.

import { h } from '../dom.js';
import { Card } from './card.js';

/** @import {About, Panel} from '../types.js' */

export class Board {
  element = h('div', 'board');
  /** @type {Map<string, Card>} */
  #cards = new Map();
  #about;

  /** @param {About} about */
  constructor(about) {
    this.#about = about;
  }

  /** @param {Panel<any>[]} panels */
  show(panels) {
    for (const [title, card] of this.#cards) {
      if (panels.some((panel) => panel.title === title)) continue;
      card.remove();
      this.#cards.delete(title);
    }
    for (const [at, panel] of panels.entries()) {
      let card = this.#cards.get(panel.title);
      if (!card) {
        card = new Card(panel, this.#about);
        this.#cards.set(panel.title, card);
        this.element.insertBefore(card.element, this.element.children[at] ?? null);
      }
      card.show(panel);
    }
  }

  reload() {
    for (const card of this.#cards.values()) card.load();
  }
}

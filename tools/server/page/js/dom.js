// Making elements. A string always becomes a text node, so nothing from the log is ever markup.

/** @import {Child, Value} from './types.js' */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>> | string} [properties] Or just the class.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const assigned = typeof properties === 'string' ? { className: properties } : properties;
  return fill(Object.assign(document.createElement(tag), assigned), ...children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(
    ...children.filter((child) => !!child).map((it) => /** @type {Node} */ (it)),
  );
  return element;
}

/**
 * @param {Child} label
 * @param {() => unknown} onclick
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export function button(label, onclick, properties = {}) {
  return h('button', { type: 'button', onclick, ...properties }, label);
}

/**
 * A value from the log. Right-to-left text must not reorder what stands beside it.
 * @param {Value} value
 */
export function logged(value) {
  return value === null ? h('span', 'missing', 'no value') : h('bdi', {}, value);
}

/**
 * Gives the style sheets a share from 0 to 1, for a width or a shade.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {number | null} share
 */
export function withShare(element, share) {
  element.style.setProperty('--share', String(share || 0));
  return element;
}

let ids = 0;

export function uniqueId() {
  ids += 1;
  return `id-${ids}`;
}

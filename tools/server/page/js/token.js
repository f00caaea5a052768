// Asking for the bearer token. It is kept for this tab only, and never put in the URL.

import { h, uniqueId } from './dom.js';

const KEY = 'stepdex-token';

/** @type {Promise<void> | undefined} */
let asking;

export function savedToken() {
  return sessionStorage.getItem(KEY);
}

/** Requests that are refused together share one question. */
export function askForToken() {
  asking ??= ask().finally(() => {
    asking = undefined;
  });
  return asking;
}

/** @returns {Promise<void>} */
function ask() {
  // Anything but visible ASCII would be refused as a header.
  const input = h('input', {
    type: 'password',
    id: uniqueId(),
    autocomplete: 'off',
    required: true,
    pattern: '\\s*[!-~]+\\s*',
  });
  const form = h(
    'form',
    { method: 'dialog' },
    h('h2', {}, 'This server needs a token'),
    savedToken()
      ? h('p', { className: 'wrong', role: 'alert' }, 'That token is wrong.')
      : h('p', 'note', 'It is the one in STEPDEX_TOKEN or --token-file where the server runs.'),
    h('div', 'field', h('label', { htmlFor: input.id }, 'Token'), input),
    h('button', { className: 'primary', value: 'given' }, 'Continue'),
  );
  const dialog = h('dialog', { className: 'prompt', ariaLabel: 'Token' }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.onclose = () => {
      dialog.remove();
      if (!dialog.returnValue) return reject(new Error('This server needs a token.'));
      sessionStorage.setItem(KEY, input.value.trim());
      resolve();
    };
  });
}

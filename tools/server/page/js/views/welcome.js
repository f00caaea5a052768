// What stands in place of a funnel that has no steps yet.

import { change } from '../address.js';
import { valuesOf } from '../api.js';
import { button, fill, h, logged } from '../dom.js';
import { asValue } from '../query/syntax.js';
import { empty } from '../results/states.js';

const SUGGESTED_EVENTS = 12;

export function welcome() {
  const chips = h('div', 'chips');
  const chip = (/** @type {string} */ name) =>
    button(logged(name), () => change({ steps: asValue(name) }));
  // The form works without these, and running it will report a server that fails.
  valuesOf('event', '', null).then(
    (names) => fill(chips, ...names.slice(0, SUGGESTED_EVENTS).map(chip)),
    () => {},
  );
  const advice =
    'Each step is an event or a condition on events. Type the first, or start with a common one.';
  return h('div', 'card welcome', empty('Where do your users drop out?', advice), chips);
}

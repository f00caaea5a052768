// The fields of each kind of query, from the server's schema.

import { inWords } from '../format.js';

/** @import {Field, Schema, View} from '../types.js' */

/** @type {Record<string, Field['type']>} By the name of a definition, or else by JSON type. */
const TYPES = {
  Expression: 'expression',
  Measure: 'measure',
  Key: 'key',
  Column: 'column',
  Time: 'date',
  Duration: 'duration',
  Zone: 'zone',
  boolean: 'flag',
  integer: 'integer',
  number: 'number',
};

/** @type {Record<string, Partial<Field>>} For the fields that several kinds have. */
const WORDING = {
  last: { hint: '14d' },
  from: { hint: 'YYYY-MM-DD' },
  before: { hint: 'YYYY-MM-DD' },
  as_of: { hint: 'YYYY-MM-DD' },
  tz: { label: 'Time zone' },
  week_start: { label: 'Weeks start on' },
  where: { label: 'Only events where', hint: 'All events' },
  audience: { label: 'Only users who', hint: 'All users', type: 'audience' },
  compare: {
    label: 'Compare with the previous period',
    choices: [
      ['previous', 'Previous, just before'],
      ['day', 'A day earlier'],
      ['week', 'A week earlier'],
      ['month', 'A month earlier'],
      ['quarter', 'A quarter earlier'],
      ['year', 'A year earlier'],
    ],
  },
  by: { label: 'Break down by', item: 'breakdown', hint: 'A column or period' },
  top: { label: 'Largest groups', hint: '10' },
  sum: { label: 'Add up', item: 'sum', hint: 'A column' },
  measures: { item: 'measure', hint: 'sum(price, pay)' },
  with: { label: 'More columns in lists', item: 'list column', hint: 'A tag' },
  window: { label: 'Within', hint: 'Any time' },
  within_session: { label: 'All in one session' },
};

/** @type {Map<string, Field[]>} */
const kinds = new Map();

/** @type {Field[]} The fields that every kind has. */
export const SCOPE = [];

/**
 * @param {Schema} schema
 * @param {View[]} views
 */
export function readSchema({ $defs: definitions = {} }, views) {
  SCOPE.push(...fieldsIn(definitions.Scope, definitions, {}));
  for (const { kind, wording = {} } of views) {
    const own = Object.values(definitions).find((it) => it.properties?.kind?.const === kind);
    kinds.set(kind, [...fieldsIn(own, definitions, wording), ...SCOPE]);
  }
}

/** @param {string} kind */
export function fieldsOf(kind) {
  return kinds.get(kind) ?? SCOPE;
}

/**
 * @param {Schema | undefined} object
 * @param {Record<string, Schema>} definitions
 * @param {Record<string, Partial<Field>>} wording
 * @returns {Field[]}
 */
function fieldsIn(object, definitions, wording) {
  // A list is asked for by a click on a figure, and `expr` is the item that has the options.
  const isItem = object?.properties?.kind === undefined;
  return Object.entries(object?.properties ?? {})
    .filter(([name]) => !['kind', 'list', isItem && 'expr'].includes(name))
    .sort(([, a], [, b]) => (a['x-order'] ?? 0) - (b['x-order'] ?? 0))
    .map(([name, property]) => {
      const field = fieldOf(name, property, definitions, wording);
      const { choices: labels = [], ...words } = { ...WORDING[name], ...wording[name] };
      for (const choice of field.choices ?? []) {
        choice[1] = new Map(labels).get(choice[0]) ?? choice[1];
      }
      return { ...field, ...words };
    });
}

/**
 * @param {string} name
 * @param {Schema} property
 * @param {Record<string, Schema>} definitions
 * @param {Record<string, Partial<Field>>} wording
 * @returns {Field}
 */
function fieldOf(name, property, definitions, wording) {
  const [item = property, list] = property.anyOf ?? [];
  const typeName = item.$ref?.split('/').at(-1) ?? String(item.type);
  const { enum: words, anyOf: forms } = definitions[typeName] ?? {};
  const { title: label = inWords(name), description: help = '', default: usual } = property;
  /** @type {Field} */
  const field = {
    name,
    label,
    help,
    type: forms ? 'expression' : (TYPES[typeName] ?? 'text'),
    hint: inWords(/; by default (.*)\.$/.exec(help)?.[1] ?? String(usual || '')),
    isPositional: property['x-positional'] ?? false,
  };
  if (list?.type === 'array') field.item = label.toLowerCase().replace(/s$/, '');
  if (forms) field.options = fieldsIn(forms[1], definitions, wording);
  if (!words) return field;

  const ordered = [String(usual ?? ''), ...words.filter((word) => word !== usual)];
  return {
    ...field,
    type: 'choice',
    choices: ordered.map((word) => [word, inWords(word) || 'None']),
  };
}

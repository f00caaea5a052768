// A query as a command line for a POSIX shell.

/** @import {About, Query} from '../types.js' */

/**
 * @param {Query} query
 * @param {About} about
 */
export function queryCommand({ kind, steps = [], ...fields }, about) {
  return command(kind, [about.index, ...[steps].flat().map(String)], fields, about);
}

/**
 * @param {string} id
 * @param {Record<string, string | boolean>} options
 * @param {About} about
 */
export function userCommand(id, options, about) {
  return command('user', [about.index, id], options, about);
}

/**
 * @param {string} name
 * @param {string[]} operands
 * @param {Record<string, Query[string]>} fields
 * @param {About} about
 */
function command(name, operands, fields, about) {
  // The server may have been started with another zone than the index's own.
  const flags = Object.entries({ ...fields, tz: fields.tz ?? about.tz }).flatMap(
    ([field, values]) =>
      [values].flat().flatMap((value) => flag(`--${field.replaceAll('_', '-')}`, value)),
  );
  const isAmbiguous = operands.some((operand) => operand.startsWith('-'));
  const words = isAmbiguous ? [...flags, '--', ...operands] : [...operands, ...flags];
  return ['stepdex', name, ...words].map(quoted).join(' ');
}

/**
 * @param {string} name
 * @param {string | number | boolean} value
 */
function flag(name, value) {
  if (value === true) return [name];
  return String(value).startsWith('-') ? [`${name}=${value}`] : [name, String(value)];
}

/**
 * Quotes and backslashes go outside the quotes, where fish reads them as sh does. Control
 * characters are spelt out, since a terminal would act on them while they are being pasted.
 * @param {string} word
 */
function quoted(word) {
  if (/^[\w+:./-]+$/.test(word)) return word;
  const escaped = word.replace(/['\\]|\p{Cc}/gu, (character) => {
    if (`'\\`.includes(character)) return `'\\${character}'`;
    const bytes = [...new TextEncoder().encode(character)];
    return `'$'${bytes.map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('')}''`;
  });
  return `'${escaped}'`;
}

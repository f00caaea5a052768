// As much of the expression language as completion needs: quoting, and what the caret follows.

const TOKEN = /'(?:[^']|'')*'?|(?:tag\.)?"(?:[^"]|"")*"?|[=<>!]+|[(),]|[^\s()'",=<>!]+/gu;
const PLAIN = /^[\p{L}\p{M}\p{N}_./:-]+$/u;
const KEYWORD = /^(and|or|not|in|is|null|between|like|ilike|true|false|did|ever)$/i;
const CONDITION_FOLLOWS = /^(and|or|not|\()$/i;
const VALUE_FOLLOWS = /^([=<>!]+|like|ilike|between)$/i;

/**
 * @typedef {object} Spot
 * @property {'condition' | 'value' | 'operator'} wants
 * @property {number} start Where the word at the caret starts.
 * @property {number} end
 * @property {string} prefix Its text up to the caret, without quotes.
 * @property {string} column For a value, what it is compared with.
 * @property {boolean} inDid Whether it is inside `did(…)`.
 */

/** @param {string} text */
function isPlain(text) {
  return PLAIN.test(text) && !KEYWORD.test(text) && !text.startsWith('tag.');
}

/** @param {string} name */
export function asColumn(name) {
  return isPlain(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

/**
 * An event's name, or a value. A number without quotes compares as a number, so `007` keeps them.
 * @param {string} text
 */
export function asValue(text) {
  const isRespelt = !Number.isNaN(Number(text)) && String(Number(text)) !== text;
  return isPlain(text) && !isRespelt ? text : `'${text.replaceAll("'", "''")}'`;
}

/** @param {string} token Its closing quote may be missing. */
export function unquoted(token) {
  const [, quote, inside = ''] = /^(['"])((?:\1\1|(?!\1).)*)/s.exec(token) ?? [];
  return quote ? inside.replaceAll(quote + quote, quote) : token;
}

/**
 * @param {string} text
 * @param {number} caret
 * @returns {Spot}
 */
export function spotAt(text, caret) {
  const tokens = [...text.matchAll(TOKEN)].filter((token) => token.index < caret);
  const last = tokens.at(-1);
  const isInWord = last && last.index + last[0].length >= caret && !/^[=<>!(),]/.test(last[0]);
  const [start, end] = isInWord ? [last.index, last.index + last[0].length] : [caret, caret];
  const before = tokens.slice(0, isInWord ? -1 : undefined).map((token) => token[0]);

  const openers = openBrackets(before).map((at) => ({
    at: at - 1,
    word: before[at - 1]?.toLowerCase(),
  }));
  const inDid = openers.some(({ word }) => word === 'did');
  const spot = { start, end, prefix: unquoted(text.slice(start, caret)), column: '', inDid };
  const previous = before.at(-1) ?? '(';
  const list = openers.at(-1);
  if (list?.word === 'in' && '(,'.includes(previous)) {
    return { ...spot, wants: 'value', column: operandBefore(before, list.at) };
  }
  if (VALUE_FOLLOWS.test(previous)) {
    return { ...spot, wants: 'value', column: operandBefore(before, before.length - 1) };
  }
  return { ...spot, wants: CONDITION_FOLLOWS.test(previous) ? 'condition' : 'operator' };
}

/** @param {string[]} tokens */
function openBrackets(tokens) {
  /** @type {number[]} */
  const open = [];
  for (const [at, token] of tokens.entries()) {
    if (token === '(') open.push(at);
    if (token === ')') open.pop();
  }
  return open;
}

/**
 * @param {string[]} tokens
 * @param {number} operator
 */
function operandBefore(tokens, operator) {
  const isNegated = tokens[operator - 1]?.toLowerCase() === 'not';
  return unquoted(tokens[operator - (isNegated ? 2 : 1)] ?? '');
}

// The paths tab: a Sankey diagram, and the same figures as a table.

import { ask } from '../api.js';
import { FlowFigure } from '../charts/flows.js';
import { counted, keyText, number, percent } from '../format.js';
import { scopeOf, without } from '../query/document.js';
import { answerTo } from '../query/source.js';
import { empty } from '../results/states.js';
import { figureColumn, leftOffNote, table, textColumn, withBars } from '../results/table.js';
import { h, note, wrapping } from '../ui.js';

/** @import {Answer, Query, Value, View} from '../types.js' */
/** @import {Flow, Stop} from '../charts/flows.js' */

/** @typedef {{path: Value[], users: number, ended: number}} Path */
/** @typedef {{from: Value, to: Value, events: number, users: number}} Transition */

const DEFAULT_TOP = { paths: 6, transitions: 15 };

const NO_ROUTE = 'No one gets from the one event to the other so soon';

/** More than this cannot be told apart, and would outgrow a canvas. */
const MAX_DRAWN = 100;

/** @type {View} */
export const paths = {
  kind: 'paths',
  title: 'Paths',
  initial: { collapse: 'true' },
  usual: ['start', 'end', 'depth', 'top', 'collapse', 'within_session'],
  wording: {
    start: { label: 'What users do after', hint: 'An event' },
    end: { label: 'What they do before', hint: 'An event' },
    depth: { label: 'Events to follow' },
    top: { label: 'Paths of each length', hint: 'The commonest' },
    collapse: { label: 'Count repeats as one' },
    within_session: { label: 'Stop where the session ends' },
    node: { label: 'Paths of' },
  },

  panels(query) {
    if (!query.start && !query.end) {
      const source = answerTo(without(query, 'depth'), DEFAULT_TOP.transitions);
      return [{ title: 'From one event to the next', source, draw: drawTransitions }];
    }
    const source = answerTo(query, DEFAULT_TOP.paths);
    // Shares are of all the users who are followed, and `top` may leave some of them out of every path.
    const followed = {
      ...scopeOf(query, 'count'),
      measures: [`followed=users(${query.start ?? query.end})`],
    };
    const load = async (/** @type {AbortSignal} */ signal) => ({
      ...(await source.load(signal)),
      ...(await ask(followed, signal)).measures,
    });
    return [
      {
        title: 'Paths',
        source: { ...source, load },
        draw: (answer, isBrief) => drawPaths(answer, query, isBrief),
      },
    ];
  },
};

/**
 * @param {Answer<{paths: Path[], followed: number}>} answer
 * @param {Query} query
 * @param {boolean} isBrief
 */
function drawPaths(answer, { start, end, within_session }, isBrief) {
  const { paths, followed, users_beyond_depth: beyond = 0 } = answer;
  if (paths.length === 0) {
    return start && end
      ? empty(NO_ROUTE, 'Try more “Events to follow”.')
      : empty('No one has that event');
  }
  const { stops, flows } = tree(
    paths.toSorted((a, b) => b.users - a.users).slice(0, MAX_DRAWN),
    followed,
    !start,
  );
  const columns = Math.max(...stops.map(({ column }) => column)) + 1;
  const headings = Array.from({ length: columns }, (_, at) =>
    at === 0 ? (start ? 'Start' : 'End') : `${counted(at, 'event')} ${start ? 'later' : 'earlier'}`,
  );
  if (!start) for (const stop of stops) stop.column = columns - 1 - stop.column;
  const title = start
    ? `After each user’s first ${start}${end ? `, up to the next ${end}` : ''}`
    : `Before each user’s first ${end}`;
  const ending = `Users with no ${start ? 'later' : 'earlier'} event${within_session ? ' in the session' : ''}`;

  const route = {
    title: 'Path',
    value: (/** @type {Path} */ { path }) => keyText(path),
    cell: (/** @type {Path} */ { path }) =>
      h(
        'span',
        'prose',
        path.map((it, at) => [at > 0 && ' → ', wrapping(it)]),
      ),
  };
  const users = figureColumn(
    'Users',
    (/** @type {Path} */ it) => it.users,
    number,
    (it) => percent(it.users / followed),
  );
  const ended = figureColumn(
    start ? 'End here' : 'Begin here',
    (/** @type {Path} */ it) => it.ended,
    number,
    (it) => percent(it.ended / it.users),
  );
  const perLength = Math.max(
    ...[...Map.groupBy(paths, ({ path }) => path.length).values()].map((it) => it.length),
  );
  return [
    h(FlowFigure, {
      title,
      headings: start ? headings : headings.toReversed(),
      stops,
      flows,
      ending,
    }),
    note(
      `Each user is followed once, and shares are of all ${counted(followed, 'user')} with that event.`,
      stops.some(({ detail }) => detail.startsWith('≥')) &&
        ' “≥” counts only the users of the paths that are drawn.',
      paths.length > MAX_DRAWN && ` The diagram has the ${MAX_DRAWN} commonest paths.`,
      beyond > 0 && ` On longer paths, and so not shown: ${counted(beyond, 'user')}.`,
    ),
    !isBrief && [
      table('Paths', [route, withBars(users, paths), ended], paths),
      leftOffNote(answer, perLength, 'path'),
    ],
  ];
}

/** @typedef {{name: Value, own?: Path, children: Map<Value, Branch>}} Branch */

/**
 * Paths as a tree that grows from their start or end. Merging equal events of different branches
 * would give totals that leave out the paths that `top` removed.
 * @param {Path[]} paths The commonest first.
 * @param {number} followed
 * @param {boolean} isBackward
 */
function tree(paths, followed, isBackward) {
  /** @type {Branch} */
  const root = { name: null, children: new Map() };
  for (const it of paths) {
    let branch = root;
    for (const name of isBackward ? it.path.toReversed() : it.path) {
      const child = branch.children.get(name) ?? { name, children: new Map() };
      branch.children.set(name, child);
      branch = child;
    }
    branch.own = it;
  }

  /** @type {{stops: Stop[], flows: Flow[]}} */
  const { stops, flows } = { stops: [], flows: [] };
  /** @type {(branch: Branch) => number} The start of a path may itself be no row of the result. */
  const sizeOf = ({ own, children }) =>
    own?.users ?? [...children.values()].reduce((sum, it) => sum + sizeOf(it), 0);
  /** @type {(branch: Branch, column: number, parent?: Stop) => void} Depth first, so that no flows cross. */
  function grow(branch, column, parent) {
    const size = sizeOf(branch);
    const detail = `${branch.own ? '' : '≥ '}${number(size)} · ${percent(size / followed)}`;
    const stop = {
      name: keyText([branch.name]),
      detail,
      column,
      size,
      ended: branch.own?.ended ?? 0,
    };
    stops.push(stop);
    if (parent) {
      flows.push(isBackward ? { from: stop, to: parent, size } : { from: parent, to: stop, size });
    }
    for (const child of branch.children.values()) grow(child, column + 1, stop);
  }
  for (const branch of root.children.values()) grow(branch, 0);
  return { stops, flows };
}

/**
 * @param {Answer<{transitions: Transition[]}>} answer
 * @param {boolean} isBrief
 */
function drawTransitions(answer, isBrief) {
  const { transitions } = answer;
  if (transitions.length === 0) return empty('No one has two events in a row');
  const drawn = transitions.slice(0, MAX_DRAWN);
  const [sources, targets] = /** @type {const} */ (['from', 'to']).map((side, column) => {
    const stops = [...Map.groupBy(drawn, (it) => it[side])].map(([name, own]) => {
      const size = own.reduce((sum, { events }) => sum + events, 0);
      return /** @type {const} */ ([
        name,
        { name: keyText([name]), detail: counted(size, 'time'), column, size },
      ]);
    });
    return new Map(stops.sort(([, a], [, b]) => b.size - a.size));
  });
  const stops = [...(sources?.values() ?? []), ...(targets?.values() ?? [])];
  const flows = drawn
    .map(
      ({ from, to, events }) =>
        /** @type {Flow} */ ({ from: sources?.get(from), to: targets?.get(to), size: events }),
    )
    .sort(
      (a, b) =>
        stops.indexOf(a.from) - stops.indexOf(b.from) || stops.indexOf(a.to) - stops.indexOf(b.to),
    );
  const columns = [
    textColumn('From', (/** @type {Transition} */ it) => it.from),
    textColumn('To', (/** @type {Transition} */ it) => it.to),
    withBars(
      figureColumn('Times', (/** @type {Transition} */ it) => it.events),
      transitions,
    ),
    figureColumn('Users', (/** @type {Transition} */ it) => it.users),
  ];
  return [
    h(FlowFigure, {
      title: `The ${counted(drawn.length, 'commonest pair')} of events in a row`,
      headings: ['From', 'To'],
      stops,
      flows,
    }),
    note(
      'An event’s count is over the pairs that are drawn. Choose an event in the form to follow users from it.',
    ),
    !isBrief && [
      table('Pairs', columns, transitions),
      leftOffNote(answer, transitions.length, 'pair'),
    ],
  ];
}

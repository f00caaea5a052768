// One user: their tags and devices, and their events session by session.

import { profileOf } from '../api.js';
import { h, logged } from '../dom.js';
import { between, clock, counted, date, number } from '../format.js';
import { empty } from '../results/states.js';
import { gradually } from '../results/table.js';
import { tiles } from '../results/tiles.js';

/** @import {Moment, Panel, Profile, Query, Who} from '../types.js' */

/**
 * @param {Who} who
 * @param {Query} query
 * @returns {Panel<Profile>}
 */
export function timelinePanel(who, query) {
  return { title: 'Timeline', source: profileOf(who, query), draw };
}

/** @param {Profile} profile */
function draw({ user, anonymous, tags, devices, events }) {
  const who = [
    h('h3', 'user', logged(user), anonymous && h('span', 'note', ' anonymous device')),
    pairs([...Object.entries(tags), ...devices.map((device) => ['device', device])]),
  ];
  const [first, last] = [events[0], events.at(-1)];
  if (!first || !last) return [...who, empty('No events', 'Only tags or devices are known.')];

  const sessions = [...Map.groupBy(events, ({ session }) => session).values()];
  const list = h('div');
  return [
    ...who,
    tiles({
      Events: number(events.length),
      Sessions: number(sessions.length),
      'First seen': date(first.time),
      'Last seen': date(last.time),
    }),
    list,
    gradually(list, sessions, drawSession),
  ];
}

/** @param {Moment[]} events */
function drawSession(events) {
  const [start, end] = [events[0]?.time ?? '', events.at(-1)?.time ?? ''];
  // What every event has is said once, so that what changes stands out.
  const shared = Object.entries(events[0]?.properties ?? {}).filter(
    ([name, value]) => events.length > 1 && events.every((it) => it.properties[name] === value),
  );
  const isOwn = (/** @type {string[]} */ [name]) => !shared.some(([other]) => other === name);
  const line = (/** @type {Moment} */ { time, event, properties }) =>
    h(
      'li',
      {},
      h('time', { dateTime: time, title: time }, clock(time)),
      h('div', {}, h('strong', {}, logged(event)), pairs(Object.entries(properties).filter(isOwn))),
    );
  const list = h('ol');
  const size = `${counted(events.length, 'event')} in ${between(start, end)}`;
  const heading = h('h4', {}, date(start), h('span', 'note', size), pairs(shared));
  return h('div', 'session', heading, list, gradually(list, events, line));
}

/** @param {string[][]} entries */
function pairs(entries) {
  const pair = (/** @type {string[]} */ [name = '', value = '']) =>
    h('span', {}, h('small', {}, logged(name)), ' ', logged(value));
  return entries.length > 0 && h('span', 'pairs', ...entries.map(pair));
}

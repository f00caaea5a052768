// What each view draws, and what it says of it.

import { readFileSync } from 'node:fs';
import {
  card,
  chartIn,
  downloaded,
  expect,
  expectRows,
  rowsOf,
  test,
  tilesOf,
  visit,
} from './fixtures.js';
import { logOf } from './log.js';

const flows = (page) => page.locator('.flows li').allTextContents();

test('a trend has a series for each group or measure, and the previous period @firefox', async ({
  page,
}) => {
  await visit(page, 'trend', { measures: 'users()', where: 'home or pay', by: 'event' });
  expect(await chartIn(page)).toEqual({
    labels: ['Jan 5', 'Jan 6', 'Jan 7'],
    axes: ['Day', 'Users'],
    series: { home: [3, 2, 0], pay: [1, 1, 0] },
  });
  await visit(page, 'trend', {
    measures: ['users()', 'revenue=sum(price)'],
    last: '1d',
    before: '2026-01-07',
    compare: 'previous',
  });
  expect((await chartIn(page, 1)).series).toEqual({ revenue: [20], 'Previous period': [9.5] });
  await expectRows(page, ['2026-01-06|2 ▼ 33.3%|20 ▲ 110.5%']);
  await page.getByLabel('Which period').selectOption('A week earlier');
  await expect.poll(async () => (await chartIn(page, 1)).series['Previous period']).toEqual([0]);

  await visit(page, 'trend');
  await page.getByRole('link', { name: 'Lifecycle' }).click();
  await expect(page.getByRole('heading', { name: 'Lifecycle by day' })).toBeVisible();
  expect((await chartIn(page)).series).toMatchObject({
    'New users': [3, 1, 1],
    'Dormant users': [0, -2, -2],
  });
  await visit(page, 'trend', { period: 'hour' });
  const { labels } = await chartIn(page);
  expect([labels[0], labels.at(-1)]).toEqual(['Jan 5 09:00', 'Jan 7 08:00']);
  await visit(page, 'trend', { period: 'week' });
  expect((await chartIn(page)).labels).toEqual(['Jan 5*']);
});

test('retention has one curve, its counts, its users and their value @firefox', async ({
  page,
}) => {
  await visit(page, 'retention', { start: 'home', periods: 3 });
  await expectRows(page, [
    'All cohorts||100.0% 4 of 4|33.3% 1 of 3|',
    '2026-01-05|3|100.0% 3|33.3% 1|0.0% 0',
    '2026-01-06|1|100.0% 1|0.0% 0|',
  ]);
  await expect(page.locator('.partial')).toHaveCount(2);
  await page.getByRole('link', { name: '1 of 3' }).click();
  await expectRows(card(page, 'Came back in day 1'), ['ann|2026-01-05|Over']);
  await page.getByRole('link', { name: 'Did not' }).click();
  await expect
    .poll(() => rowsOf(card(page, 'Did not come back in day 1')))
    .toContain('di|2026-01-06|Not over yet');

  await visit(page, 'retention', { start: 'home', periods: 2, by: '城市', sum: 'price' });
  expect((await chartIn(page)).series).toEqual({ Bern: [10, 0], 北京: [4.75, 4.75] });
  // The greatest cell is Bern's 20, and sets the scale for Beijing too.
  const shade = page.getByRole('group', { name: '北京' }).locator('.cell').first();
  await expect(shade).toHaveAttribute('style', `--share: ${4.75 / 20};`);
  await page.getByRole('group', { name: 'Figure to show' }).getByText('Retention').click();
  await expect
    .poll(async () => (await chartIn(page)).series)
    .toEqual({ Bern: [1, 0], 北京: [1, 0.5] });
});

test('a diagram has every row of its table, with shares, forwards and backwards @firefox', async ({
  page,
}) => {
  await visit(page, 'paths', { start: 'home', depth: 2 });
  await expect(page.getByRole('heading', { name: 'After each user’s first home' })).toBeVisible();
  expect(await flows(page)).toEqual([
    'home (4 · 100.0%) to search (3 · 75.0%)',
    'search (3 · 75.0%) to pay (2 · 50.0%)',
  ]);
  await expectRows(page, [
    'home|4 100.0%|1 25.0%',
    'home → search|3 75.0%|1 33.3%',
    'home → search → pay|2 50.0%|1 50.0%',
  ]);
  await visit(page, 'paths', { end: 'pay' });
  expect(await flows(page)).toEqual([
    'search (2 · 100.0%) to pay (2 · 100.0%)',
    'home (2 · 100.0%) to search (2 · 100.0%)',
  ]);
  await visit(page, 'paths', { start: 'home', end: 'pay' });
  expect(await flows(page)).toEqual([
    'home (≥ 2 · 50.0%) to search (≥ 2 · 50.0%)',
    'search (≥ 2 · 50.0%) to pay (2 · 50.0%)',
  ]);
  await visit(page, 'paths', { top: 2, collapse: 'false' });
  await expectRows(page, ['home|search|3|3', 'search|pay|2|2']);
  await expect(page.getByLabel('Count repeats as one')).not.toBeChecked();
});

test('a timeline opens at the session that was clicked, cut as the list cuts it @firefox', async ({
  page,
}) => {
  await visit(page, 'sessions', { where: '城市 = 北京', by: 'day', sum: 'price' });
  await expect(card(page, 'Sessions')).toContainText('has removed the other events');
  await expectRows(card(page, 'Sessions'), [
    '2026-01-05|2|2|2.50|3m 30s|0.0%|9.50',
    '2026-01-06|1|1|1|0s|100.0%|0',
  ]);

  // Without the search, Ann's first visit has a pause of five minutes.
  await visit(page, 'sessions', { where: '城市 = 北京 and not search', gap: '270s' });
  await page.getByRole('row', { name: 'ann 2026-01-05 09:05:00' }).getByRole('link').click();
  const timeline = card(page, 'Timeline');
  await expect(timeline.locator('.session ol')).toHaveText([
    /^09:00:00home/,
    /^09:05:00pay/,
    /^09:00:00home/,
  ]);
  await expect(timeline.locator('[aria-current] strong')).toHaveText(['pay']);
  await expect(timeline).toContainText('tier gold');
  await expect(timeline).toContainText('Not shown: 1 event');

  await visit(page, 'sessions', { session_id: 'event', user: 'ann' });
  await expect(timeline.locator('.session').first().locator('strong')).toHaveText(['home', 'home']);
});

test('a chart of events plots the figure that was asked for, and is downloaded with its title', async ({
  page,
}) => {
  await visit(page, 'count', { by: 'day', sum: 'price' });
  await expectRows(page, ['2026-01-05|6|3|9.50', '2026-01-06|4|2|20', '2026-01-07|3|1|0']);
  expect(await chartIn(page)).toMatchObject({
    axes: ['Day', 'Sum of price'],
    series: { 'Sum of price': [9.5, 20, 0] },
  });
  await page.getByRole('group', { name: 'Figure to chart' }).getByText('Users').click();
  await expect.poll(async () => (await chartIn(page)).series).toEqual({ Users: [3, 2, 1] });

  for (const [kind, fields, name] of [
    ['count', { by: 'day' }, 'events-by-day.png'],
    ['funnel', { steps: ['home', 'pay'] }, 'users-who-reach-each-step.png'],
    ['paths', { start: 'home' }, 'after-each-user-s-first-home.png'],
  ]) {
    await visit(page, kind, fields);
    const download = page.waitForEvent('download');
    await page.getByRole('button', { name: 'Download PNG' }).click();
    expect((await download).suggestedFilename()).toBe(name);
    const file = readFileSync(await (await download).path());
    expect([file.toString('latin1', 1, 4), file.readUInt32BE(16)]).toEqual(['PNG', 2096]);
  }
});

test.describe(() => {
  const pages = Array.from({ length: 12 }, (_, at) => [
    'ann',
    `2026-10-${at % 2 ? 21 : 23}T10:${10 + at}Z`,
    `page_${at}`,
    0,
  ]);
  const night = ['00:30', '01:30'].map((time) => ['bob', `2026-10-25T${time}Z`, 'page_0', 0.002]);
  test.use({ log: logOf(['price'], [...pages, ...night]) });

  test('groups are charted in time, sorted, continued and downloaded whole', async ({ page }) => {
    await visit(page, 'count', { by: ['day', 'user()'] });
    expect((await chartIn(page)).series).toEqual({ ann: [6, 0, 6, 0, 0], bob: [0, 0, 0, 0, 2] });

    await visit(page, 'count', {
      by: 'hour',
      sum: 'price',
      from: '2026-10-25',
      tz: 'Europe/Paris',
    });
    await expectRows(page, [
      '2026-10-25 02:00 +02:00|1|1|0.002',
      '2026-10-25 02:00 +01:00|1|1|0.002',
    ]);
    expect((await tilesOf(page))['Sum of price']).toBe('0.004');

    for (const [kind, fields, title, rows] of [
      ['paths', { top: 2 }, 'From one event to the next', 12],
      ['funnel', { steps: 'true', by: 'event' }, 'Breakdown', 12],
      ['count', { by: 'event' }, 'Events', 12],
    ]) {
      await visit(page, kind, fields);
      await expect(card(page, title)).toContainText('not shown here, but in the CSV');
      expect((await downloaded(card(page, title))).trim().split('\n')).toHaveLength(1 + rows);
    }
    await page.getByRole('link', { name: 'Show more groups' }).click();
    await expect(page.locator('tbody tr')).toHaveCount(12);
    const sorter = page.getByTitle('Sort by event', { exact: true });
    await sorter.click();
    await sorter.click();
    expect((await rowsOf(page)).slice(0, 3)).toEqual(['page_11|1|1', 'page_10|1|1', 'page_9|1|1']);
  });
});

test.describe(() => {
  test.use({ index: 'twins.idx' });

  test('a device and a user with one id each lead to their own timeline', async ({ page }) => {
    for (const [row, event] of [
      [/7 device.*yes/, 'home'],
      [/pay.*no/, 'pay'],
    ]) {
      await visit(page, 'sessions');
      await page.getByRole('row', { name: row }).getByRole('link').click();
      await expect(card(page, 'Timeline').locator('li strong')).toHaveText([event]);
    }
  });
});

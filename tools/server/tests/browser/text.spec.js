// Text from the log stays text: on the page, in a spreadsheet and in a shell.

import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { box, card, datasets, downloaded, expect, expectRows, test, visit } from './fixtures.js';
import { IMAGE, ODD_USER, SCRIPT, SHELL } from './log.js';

test('an event named like a script tag stays text in every view', async ({ page }) => {
  const expectText = async (scope, text) => {
    await expect(scope).toContainText(text);
    await expect(page.locator('main').locator('script, img, b')).toHaveCount(0);
    expect(await page.evaluate(() => window.ran)).toBeUndefined();
  };
  await visit(page, 'funnel', { by: '城市', trend: 'day' });
  await expectText(page.locator('.welcome'), SCRIPT);
  await box(page, 'step 1').fill("'<scr");
  await expectText(page.getByRole('listbox'), SCRIPT);
  await page.getByRole('option', { name: SCRIPT }).click();
  await box(page, 'step 2').fill('pay');
  await page.keyboard.press('Enter');
  await expectText(card(page, 'Conversion'), SCRIPT);
  await expectText(card(page, 'Breakdown'), IMAGE);
  await page.getByRole('button', { name: '1 dropped' }).click();
  await page.getByRole('button', { name: ODD_USER }).click();
  await expectText(card(page, 'Timeline'), SCRIPT);
  await expectText(card(page, 'Timeline'), ODD_USER);

  for (const [kind, fields] of [
    ['funnel', { steps: SCRIPT }],
    ['funnel', { steps: 'home', user: SCRIPT }],
    ['retention', { by: 'event' }],
    ['sessions'],
    ['count', { by: 'event' }],
    ['paths'],
  ]) {
    await visit(page, kind, fields);
    await expectText(page.locator('.board').filter({ hasText: SCRIPT }), SCRIPT);
  }
  expect(Object.values((await datasets(page))[0].labels)).toContain('__proto__  1');
});

test('the browser itself refuses to make markup from a string', async ({ page }) => {
  await visit(page, 'funnel');
  const written = page.evaluate(
    (text) => document.body.insertAdjacentHTML('beforeend', text),
    IMAGE,
  );
  await expect(written).rejects.toThrow('TrustedHTML');
});

test('a download has no formula, and tells Excel that it is UTF-8', async ({ page }) => {
  await visit(page, 'count', { by: 'search term', where: '"search term" is not null' });
  await expectRows(page, ['tea|2|2', '007|1|1', '=1+1|1|1', '中餐 外卖|1|1']);
  const rows = "tea,2,2\n007,1,1\n'=1+1,1,1\n中餐 外卖,1,1\n";
  expect(await downloaded(card(page, 'Events'))).toBe(`\ufeffsearch term,events,users\n${rows}`);
});

test('a copied command gives what the download holds, and runs nothing else', async ({
  page,
  folder,
}) => {
  const odd = `'${SHELL.replaceAll("'", "''")}'`;
  const funnel = {
    steps: ['home', `pay or ${odd}`],
    window: '1d',
    by: '城市',
    timing: true,
    trend: 'week',
  };
  for (const [title, kind, fields] of [
    [
      'Conversion',
      'funnel',
      { ...funnel, exclude: ['-x', 'y'], hold: '城市', within_session: true },
    ],
    ['Breakdown', 'funnel', { ...funnel, top: 1, audience: 'did(search)', tz: '-08:00' }],
    [
      'Trend',
      'funnel',
      { ...funnel, steps: ['-x or home', 'pay'], ties: 'strict', range: 'entry' },
    ],
    ['Dropped after step 1', 'funnel', { ...funnel, list: 'dropped:1' }],
    ['Timeline', 'sessions', { user: ODD_USER, gap: '1m' }],
    ['Session list', 'sessions', { entry: 'home', split_at_midnight: true, split_on: 'event' }],
    ['Retention', 'retention', { return: 'pay', period: 'hour', periods: 2, on_or_after: true }],
    ['Paths', 'paths', { end: 'pay', depth: 1, node: '城市', collapse: true }],
    ['Events', 'count', { where: `pay or ${odd}`, sum: 'price', from: '2026-01-06' }],
  ]) {
    await visit(page, kind, fields);
    await card(page, title).getByRole('button', { name: 'Copy command' }).click();
    await expect(card(page, title)).toContainText('Copied');
    const command = await page.evaluate(() => navigator.clipboard.readText());
    expect(command).not.toMatch(/\p{Cc}/u);
    const script = `stepdex() { "$STEPDEX" "$1" --format csv "\${@:2}"; }; ${command}`;
    const printed = execFileSync('bash', ['-c', script], { cwd: folder, stdio: 'pipe' });
    const unguarded = (await downloaded(card(page, title))).replace(/(?<=[,\n]"?)'(?=[-=])/g, '');
    expect(`\ufeff${printed}`, command).toBe(unguarded);
  }
  expect(existsSync(join(folder, 'ran'))).toBe(false);
});

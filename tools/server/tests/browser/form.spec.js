// The form: against the schema of queries, and as a way to write conditions without knowing them.

import { box, card, chartIn, expect, expectRows, field, test, visit } from './fixtures.js';

test('each kind has a view, with a control for every field and every word of a choice', async ({
  page,
  request,
}) => {
  const { oneOf, $defs } = await (await request.get('/v1/schema.json')).json();
  const definition = ({ $ref } = {}) => $defs[$ref?.split('/').at(-1)] ?? {};
  for (const { kind, ...own } of oneOf.map((it) => definition(it).properties)) {
    const fields = Object.entries({ ...own, ...$defs.Scope.properties });
    const optionsOf = ({ anyOf = [] }) =>
      Object.keys(definition(anyOf[0]).anyOf?.[1].properties ?? {}).filter((it) => it !== 'expr');
    // An empty list has no control but its button, and an item shows its options if one is set.
    const lists = fields.filter(([, { anyOf }]) => anyOf?.[1]?.type === 'array');
    const given = lists.flatMap(([name, it]) => [
      name,
      ...optionsOf(it).map((option) => `${name}.1.${option}`),
    ]);
    await visit(page, kind.const, {
      ...Object.fromEntries([...given, 'from'].map((name) => [name, '1'])),
      // The choice of period shows only once there is a comparison.
      ...(own.compare && { compare: 'previous' }),
    });
    await expect(page).toHaveURL(new RegExp(`#${kind.const}`));

    const controls = await page
      .locator('main [name]')
      .evaluateAll((all) => all.map((it) => it.name));
    // A list is asked for by a click on a figure.
    const wanted = fields
      .flatMap(([name, it]) => [name, ...optionsOf(it)])
      .filter((name) => name !== 'list');
    expect(new Set(controls.filter((name) => name !== 'trend'))).toEqual(new Set(wanted));

    for (const [name, { anyOf = [] }] of fields) {
      const words = definition(anyOf[0]).enum ?? [];
      if (words.length < 2) continue;
      const values = await page
        .locator(`select[name=${name}] option`)
        .evaluateAll((all) => all.map((it) => it.value));
      expect(new Set(values.filter(Boolean))).toEqual(new Set(words));
    }
  }
});

test('a control that comes from the schema reaches the query', async ({ page }) => {
  await visit(page, 'funnel', { steps: ['home', 'search', 'pay'], window: '1h', hold: '城市' });
  await field(page, 'At the window’s end').selectOption('Too late');
  await field(page, 'Tags as of').fill('2026-01-02');
  await page.getByRole('button', { name: 'Add held step' }).click();
  await page.keyboard.type('1');
  const sent = page.waitForRequest((it) => it.postData()?.includes('hold_steps'));
  await page.keyboard.press('Enter');
  expect((await sent).postDataJSON()).toMatchObject({
    window_end: 'open',
    as_of: '2026-01-02',
    hold_steps: [1],
  });

  await visit(page, 'funnel', { steps: ['home', 'home or search', 'pay'], exclude: 'search' });
  await page.getByRole('button', { name: 'Options of exclusion 1' }).click();
  await field(page, 'From step').fill('2');
  const narrowed = page.waitForRequest((it) => it.postData()?.includes('from_step'));
  await page.keyboard.press('Enter');
  expect((await narrowed).postDataJSON().exclude).toEqual([{ expr: 'search', from_step: 2 }]);
});

test('completion offers operators, and closes what it opens', async ({ page }) => {
  const choose = (name) => page.locator('[aria-busy=false]').getByRole('option', { name }).click();
  await visit(page, 'count', { by: 'event' });
  await box(page, 'Only events where').fill('pri');
  await choose('price');
  await choose('is more than');
  await page.keyboard.type('10');
  await box(page, 'Only users who').fill('did(pa');
  await choose('pay');
  await expect(box(page, 'Only events where')).toHaveValue('price > 10');
  await expect(box(page, 'Only users who')).toHaveValue('did(pay)');
  await expectRows(page, ['pay|1|1']);

  await page.getByRole('button', { name: 'Add measure' }).click();
  await choose('Mean');
  await choose('price');
  await choose('pay');
  await expect(box(page, 'measure 1')).toHaveValue('mean(price, pay)');
  await expectRows(page, ['pay|1|1|20']);
});

test('a condition and a measure are built by picking @firefox', async ({ page }) => {
  async function build(label, column, operator, ...values) {
    await page.getByRole('button', { name: `Build “${label}”` }).click();
    await field(page, 'Column').selectOption(column);
    await field(page, 'Operator').selectOption(operator);
    for (const value of values) {
      await (operator.includes('than')
        ? field(page, 'Value').fill(value)
        : field(page, value).click());
    }
    await page.getByRole('button', { name: 'Add condition' }).click();
  }
  await visit(page, 'trend', { measures: 'users()', where: 'home or pay' });
  await build('Only events where', '城市', 'is', 'Bern', '北京');
  await build('Only events where', 'price', 'is more than', '9.25');
  await expect(box(page, 'Only events where')).toHaveValue(
    '(home or pay) and 城市 in (Bern, 北京) and price > 9.25',
  );
  await build('Only users who', 'tag.tier', 'is not', 'basic');
  await build('Only users who', 'event', 'did', 'search');
  await expect(box(page, 'Only users who')).toHaveValue('tag.tier != basic and did(search)');

  await page.getByRole('button', { name: 'Build measure 1' }).click();
  await field(page, 'Work out').selectOption('Sum');
  await field(page, 'Of the column').selectOption('price');
  await field(page, 'Over').selectOption('pay');
  await page.getByRole('button', { name: 'Use measure' }).click();
  await expect(card(page, 'Trend')).toContainText('Sum of price (pay) by day');
  expect((await chartIn(page)).series).toEqual({ 'Sum of price (pay)': [9.5, 0, 0] });
});

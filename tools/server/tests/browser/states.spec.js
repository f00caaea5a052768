import { box, card, expect, test, visit } from './fixtures.js';

test('a slow query shows a wait, and is given up for the next', async ({ page }) => {
  await page.route(/v1\/query/, () => {}, { times: 1 });
  await page.goto('/#funnel?steps=home');
  await expect(page.getByRole('status', { name: 'Loading' })).toBeVisible();
  await expect(card(page, 'Conversion')).toHaveAttribute('aria-busy', 'true');
  const abandoned = page.waitForEvent('requestfailed', (it) => it.url().includes('v1/query'));
  await box(page, 'step 1').fill('pay');
  await page.keyboard.press('Enter');
  await abandoned;
  await expect(card(page, 'Conversion')).toContainText('2 users');
});

test('an empty result says so in every view, with any warning', async ({ page }) => {
  for (const kind of ['retention', 'paths', 'sessions', 'count', 'funnel']) {
    await visit(page, kind, { steps: 'home', where: 'hmoe' });
    await expect(page.locator('.board .empty').first()).toContainText('Try a wider range');
    await expect(page.locator('.warning').first()).toContainText('did you mean "home"');
  }
});

test('a mistake is pointed at, and a server that was away is tried again', async ({ page }) => {
  await visit(page, 'funnel', { steps: ['home', 'price >'] });
  await expect(page.getByRole('alert')).toContainText('item 2: at character 8: expected a value');
  await page.route(/v1\/query/, (route) => route.abort(), { times: 1 });
  await box(page, 'step 2').fill('price > 10');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toContainText('cannot be reached');
  await page.getByRole('button', { name: 'Try again' }).click();
  await expect(card(page, 'Conversion')).toContainText('25.0%');

  await page.getByLabel('Find a user').fill('zed');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toHaveText('there is no user "zed"');
});

test.describe('with a token', () => {
  test.use({ token: '0123456789abcdef' });

  test('the page asks until it is right, and keeps it out of the URL', async ({ page, token }) => {
    const give = async (text) => {
      await page.getByRole('dialog').getByLabel('Token').fill(text);
      await page.keyboard.press('Enter');
    };
    await page.goto('/#funnel?steps=home');
    await give('a-guess');
    await expect(page.getByRole('alert')).toHaveText('That token is wrong.');
    await give(token);
    await expect(card(page, 'Conversion')).toContainText('4 users');
    await page.reload();
    await expect(card(page, 'Conversion')).toContainText('4 users');
    expect(page.url()).not.toContain(token);
  });
});

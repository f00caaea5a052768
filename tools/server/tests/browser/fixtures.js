// A real server on loopback, and a page that must raise no error and call no other host.
// With PAGE_FROM_DISK set, the page's files come from page/, so an edit needs no `cargo build`.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test as base, expect } from '@playwright/test';
import { LOG, TAGS, TWINS } from './log.js';

const { STEPDEX, PAGE_FROM_DISK } = process.env;
const PAGE = join(import.meta.dirname, '../../page');
const INDEX = "the shop's.idx";

export { expect };

export const test = base.extend({
  folder: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from it.
    async ({}, use) => {
      const cwd = mkdtempSync(join(tmpdir(), 'stepdex-'));
      const run = (...words) => execFileSync(STEPDEX, words, { cwd, stdio: 'pipe' });
      writeFileSync(join(cwd, 'log.csv'), LOG);
      writeFileSync(join(cwd, 'tags.csv'), TAGS);
      run('build', 'log.csv', '-o', INDEX, '--tz', 'Asia/Shanghai');
      run('tags', 'load', INDEX, 'tags.csv', '--theme', 'members', '--date', '2026-01-01');
      writeFileSync(join(cwd, 'twins.csv'), TWINS);
      run('build', 'twins.csv', '-o', 'twins.idx', '--device', 'device');
      await use(cwd);
      rmSync(cwd, { recursive: true });
    },
    { scope: 'worker' },
  ],

  token: [undefined, { option: true }],
  index: [INDEX, { option: true }],

  baseURL: async ({ folder, token, index }, use) => {
    const server = spawn(STEPDEX, ['serve', index, '--listen', '127.0.0.1:0'], {
      cwd: folder,
      env: { ...process.env, STEPDEX_TOKEN: token },
    });
    const [url] = await once(createInterface(server.stdout), 'line');
    await use(url);
    server.kill();
    await once(server, 'exit');
  },

  page: async ({ page, baseURL }, use) => {
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.stack));
    page.on(
      'request',
      (request) => request.url().startsWith(baseURL) || faults.push(request.url()),
    );
    page.on(
      'console',
      (message) => /Security Policy/.test(message.text()) && faults.push(message.text()),
    );
    if (PAGE_FROM_DISK) {
      await page.route(/\/(js|styles)\//, (route) =>
        route.fulfill({ path: join(PAGE, new URL(route.request().url()).pathname) }),
      );
    }
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** Opens a view. `fields` may hold lists. */
export async function visit(page, kind, fields = {}) {
  const pairs = Object.entries(fields).flatMap(([name, all]) =>
    [all].flat().map((it) => [name, it]),
  );
  await page.goto('about:blank');
  await page.goto(`/#${kind}?${new URLSearchParams(pairs)}`);
  await expect(page.getByRole('form', { name: 'Query' })).toBeVisible();
  await expect(page.locator('[aria-busy]')).toHaveCount(0);
}

export const card = (page, name) => page.getByRole('region', { name, exact: true });

export const box = (page, name) => page.getByRole('combobox', { name, exact: true });

/** Waits for the table in `scope` to hold these rows, each written with `|` between its cells. */
export async function expectRows(scope, rows) {
  const read = (all) =>
    all.map((row) => [...row.cells].map((it) => it.textContent.trim()).join('|'));
  await expect.poll(() => scope.locator('tbody tr').evaluateAll(read)).toEqual(rows);
}

/** What a chart was given to draw. */
export function datasets(scope) {
  const read = (canvas) =>
    Chart.getChart(canvas).config.data.datasets.map(({ label, labels, data }) => ({
      label,
      labels,
      data,
    }));
  return scope.locator('canvas').evaluate(read);
}

export async function downloaded(scope) {
  const download = scope.page().waitForEvent('download');
  await scope.getByRole('button', { name: 'Download CSV' }).click();
  return readFileSync(await (await download).path(), 'utf8');
}

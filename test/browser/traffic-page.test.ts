import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { asText } from '../../src/formats/safe-text.js';
import { trafficPage } from '../../src/inspect/traffic/page/page.js';
import { run } from '../support/cli.js';
import { scratch, unpack } from '../support/fixtures.js';
import { HOSTILE_NAMES, trafficReport } from '../support/traffic-report.js';
import { openFile, openHtml, painted, scrollsSideways } from './chromium.js';

const PHONE = { viewport: { width: 360, height: 740 } };

async function open(shape, options = {}, timeZone = 'UTC') {
  const opened = await openHtml(trafficPage(trafficReport(shape), { timeZone }), options);
  const [writes, retries] = [0, 1].map((i) => opened.page.locator('figure').nth(i));
  return { ...opened, writes, retries };
}

async function pointAt(figure, share) {
  const plot = figure.locator('.u-over');
  await plot.hover({ position: { x: (await plot.boundingBox()).width * share, y: 50 } });
}

const across = (from, until) => ({ from: expect.closeTo(from, 1.7), until: expect.closeTo(until, 1.7) });

describe('traffic --html', () => {
  async function openStore(store, ...flags) {
    const file = path.join(scratch(), 'page.html');
    expect(await run(['traffic', store, '--html', file, ...flags])).toMatchObject({ status: 0, stderr: '' });
    return (await openFile(file)).page;
  }

  test('tells of the storm that a real broker had, and lists every send that timed out', async () => {
    const { store, conf, dir } = unpack('retry-storm-4.5.2');
    const page = await openStore(store, '--conf', conf, '--tz', 'Asia/Shanghai');
    expect(await page.locator('header').innerText()).toMatch(/Retry storm in group failing-group[^]*\+08:00/);
    const timedOut = fs.readFileSync(path.join(dir, 'timeouts.txt'), 'utf8').match(/^\w{32}/gm);
    expect(timedOut).toHaveLength(7);
    expect(await page.locator('td.id').allTextContents()).toEqual(expect.arrayContaining(timedOut));

    const [writes, retries] = await page.locator('figure').all();
    const storm = await painted(writes, '.storm-mark');
    for (const [figure, swatch] of [
      [writes, '.exposed-mark'],
      [writes, '.colour-0'],
      [retries, '.colour-0'],
    ]) {
      const { pixels, from, until } = await painted(figure, swatch);
      expect(pixels).toBeGreaterThan(100);
      expect([from > storm.from - 0.02, until < storm.until + 0.02]).toEqual([true, true]);
    }
    // The steady sends are a few thousandths of the storm's height.
    expect((await painted(writes, '.colour-3')).pixels).toBeGreaterThan(700);
  });

  test('marks nothing on a healthy store', async () => {
    const page = await openStore(unpack('healthy-4.9.7').store);
    expect(await page.locator('h1').textContent()).toBe('No retry storm');
    expect((await painted(page.locator('figure').first(), '.colour-0')).pixels).toBeGreaterThan(100);
    expect(await page.locator('.storm-mark, .exposed-mark, .zoom-storm:visible').count()).toBe(0);
  });

  test('says that a store is empty, or that a group did not retry', async () => {
    const store = scratch();
    fs.mkdirSync(path.join(store, 'commitlog'));
    expect(await (await openStore(store)).locator('h1').textContent()).toBe('No records');
    const page = await openStore(unpack('healthy-4.9.7').store, '--group', 'nobody');
    expect(await page.locator('h1').textContent()).toBe('No retry storm in group nobody');
    expect(await page.locator('figure').count()).toBe(0);
  });
});

describe('the charts', () => {
  test('draw each series, the storm and the exposed send where they belong', async () => {
    const { writes, retries } = await open({ topics: ['orders', 'audit'] });
    const [lower, upper] = [await painted(writes, '.colour-0'), await painted(writes, '.colour-1')];
    expect([lower, upper]).toMatchObject([across(0, 1), across(0, 1)]);
    expect(upper.pixels / lower.pixels).toBeCloseTo(1, 1);
    expect(await painted(retries, '.colour-0')).toMatchObject(across(0.5, 0.75));
    for (const figure of [writes, retries]) {
      expect(await painted(figure, '.storm-mark')).toMatchObject(across(0.5, 0.75));
      expect(await painted(figure, '.exposed-mark')).toMatchObject(across(0.625, 0.625));
    }
  });

  test('show the value under the pointer, change their measure and hide a series', async () => {
    const { writes, retries } = await open({ topics: ['orders', 'audit'] });
    await pointAt(retries, 0.605);
    expect(await retries.locator('.moment, .value').allTextContents()).toEqual([
      '1s from 2025-03-01 14:01:00 UTC',
      '50',
    ]);
    expect(await writes.locator('.value').allTextContents()).toEqual(['1000 KiB', '1000 KiB']);
    await writes.getByRole('button', { name: 'Records' }).click();
    expect(await writes.locator('.value').allTextContents()).toEqual(['1,000', '1,000']);
    await writes.getByRole('button', { name: 'orders' }).click();
    expect((await painted(writes, '.colour-0')).pixels).toBe(0);
    expect(await painted(writes, '.colour-1')).toMatchObject(across(0, 1));
  });

  test('zoom together, and back out', async () => {
    const { page, writes, retries } = await open();
    await pointAt(writes, 0.505);
    await page.mouse.down();
    await pointAt(writes, 0.995);
    await page.mouse.up();
    expect(await painted(retries, '.colour-0')).toMatchObject(across(0, 0.5));
    await retries.getByRole('button', { name: 'Whole span' }).click();
    expect(await painted(retries, '.colour-0')).toMatchObject(across(0.5, 0.75));
    await writes.getByRole('button', { name: 'Zoom to the storm' }).click();
    expect(await painted(retries, '.colour-0')).toMatchObject(across(7 / 39, 32 / 39));
    await retries.locator('.u-over').dblclick();
    expect(await painted(retries, '.colour-0')).toMatchObject(across(0.5, 0.75));
  });

  test("keep the page's zone for a reader in another, across a change of the clocks", async () => {
    const shape = { start: Date.parse('2025-10-25T22:00:00Z'), buckets: 12, bucketMs: 3_600_000 };
    const { page, writes } = await open(shape, { timezoneId: 'America/Los_Angeles' }, 'Europe/Berlin');
    await page.addInitScript(`{
      const { fillText } = CanvasRenderingContext2D.prototype;
      window.labels = [];
      CanvasRenderingContext2D.prototype.fillText = function (...args) { labels.push(args[0]); fillText.apply(this, args); };
    }`);
    await page.reload();
    expect(await page.evaluate('labels')).toEqual(
      expect.arrayContaining(['00:00 +02:00', '2025-10-26', '04:00 +01:00']),
    );
    await pointAt(writes, 0.3);
    expect(await writes.locator('.moment').textContent()).toBe('1h from 2025-10-26 02:00:00 +01:00');
  });

  test('fill the width with one bucket', async () => {
    const { writes, retries } = await open({ buckets: 1 });
    for (const figure of [writes, retries]) expect(await painted(figure, '.colour-0')).toMatchObject(across(0, 1));
  });

  test('follow the window as it narrows', async () => {
    const { page, retries } = await open();
    await page.setViewportSize(PHONE.viewport);
    await expect.poll(async () => (await retries.locator('canvas').boundingBox()).width).toBeLessThan(360);
    expect(await painted(retries, '.colour-0')).toMatchObject(across(0.5, 0.75));
  });
});

describe('the page', () => {
  test.each(HOSTILE_NAMES)('shows %j as text', async (name) => {
    const { page, writes } = await open({ store: name, topics: [name], groups: [name] });
    const text = asText(name);
    expect(await page.title()).toContain(text);
    expect(await page.locator('h1').allTextContents()).toEqual([`Retry storm in group ${text}`]);
    expect(await page.locator('.legend .label').allTextContents()).toEqual([text, text]);
    expect(await page.locator('.legend .label').first().getAttribute('title')).toBe(text);
    expect(new Set(await page.locator('.name').allTextContents())).toEqual(new Set([text]));
    expect(await page.locator('.advice li').textContent()).toContain(`--group ${text}`);
    expect(await page.locator('script, img').count()).toBe(2);
    expect(await painted(writes, '.colour-0')).toMatchObject(across(0, 1));
  });

  test('forbids requests, and any script but its own', async () => {
    const { page, complaints } = await open();
    await page.evaluate(`
      document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = true' }));
      fetch('data:,').then(() => (window.fetched = true), () => undefined);
    `);
    expect(await page.evaluate('[window.ran, window.fetched]')).toEqual([undefined, undefined]);
    await expect.poll(() => complaints.join()).toMatch(/script-src[^]*default-src 'none'/);
    complaints.length = 0;
  });

  test('fits a phone and a sheet of paper with hundreds of long names', async () => {
    const names = (length) => Array.from({ length }, (_, i) => String(i).padEnd(255, 'W'));
    const { page, writes } = await open({ store: `/${'W'.repeat(255)}`, topics: names(400), groups: names(30) }, PHONE);
    expect(await scrollsSideways(page)).toBe(false);
    expect(await writes.locator('.legend button').count()).toBe(8);
    expect(await writes.locator('.legend button').last().textContent()).toBe('Other topics384 MiB');
    expect(await page.getByRole('region', { name: 'Topics' }).locator('tbody tr').count()).toBe(400);

    await page.setViewportSize({ width: 680, height: 960 });
    await page.emulateMedia({ media: 'print' });
    expect(await scrollsSideways(page)).toBe(false);
    const isCut = (boxes) =>
      boxes.some((box) => box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1);
    expect(await page.locator('.table, .plot').evaluateAll(isCut)).toBe(false);
  });

  test('gives the conclusion and the tables without scripts', async () => {
    const { page } = await open({}, { javaScriptEnabled: false });
    const text = await page.locator('body').innerText();
    expect(text).toMatch(/Retry storm in group billing[^]*What to do[^]*need JavaScript[^]*orders[^]*7F00000100002A9F/);
    expect(text).not.toContain('Writes by topic');
  });
});

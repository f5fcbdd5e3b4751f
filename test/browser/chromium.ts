import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { scratch } from '../support/fixtures.js';

function findChromium() {
  const onPath = process.env.PATH.split(path.delimiter).flatMap((dir) =>
    ['chromium', 'chromium-browser', 'google-chrome'].map((name) => path.join(dir, name)),
  );
  const found = process.env.CHROMIUM ?? onPath.find((file) => fs.existsSync(file));
  if (!found) throw new Error('There is no chromium on PATH. Install it, or set CHROMIUM to its path.');
  return found;
}

let browser;
beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: findChromium(),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
});
afterAll(() => browser?.close());

/**
 * Opens a file as its reader would. The test fails if `complaints` is not empty at its end: it gathers every other
 * request, every error or warning, and every dialog.
 */
export async function openFile(file, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
  const page = await context.newPage();
  const url = pathToFileURL(file).href;
  const complaints = [];
  page.on('request', (request) => request.url() === url || complaints.push(`request ${request.url()}`));
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('dialog', (dialog) => (complaints.push(`dialog ${dialog.message()}`), dialog.dismiss()));
  onTestFinished(async () => {
    await context.close();
    expect(complaints).toEqual([]);
  });
  await page.goto(url);
  return { page, complaints };
}

export function openHtml(html, options) {
  const file = path.join(scratch(), 'page.html');
  fs.writeFileSync(file, html);
  return openFile(file, options);
}

/** Where a chart's canvas has the colour of an element: how many pixels, and from where to where across the plot (0 to 1). */
export function painted(figure, swatch) {
  return figure.evaluate((element, selector) => {
    const canvas = element.querySelector('canvas');
    const colour = element.ownerDocument.defaultView.getComputedStyle(element.querySelector(selector)).backgroundColor;
    const [red, green, blue] = colour.match(/\d+/g).map(Number);
    // Chromium warns of a canvas that is read twice, so this reads a copy.
    const copy = canvas.cloneNode().getContext('2d');
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    let [pixels, left, right] = [0, Infinity, -Infinity];
    for (let at = 0; at < data.length; at += 4) {
      if (data[at] !== red || data[at + 1] !== green || data[at + 2] !== blue || data[at + 3] !== 255) continue;
      const x = (at / 4) % canvas.width;
      [pixels, left, right] = [pixels + 1, Math.min(left, x), Math.max(right, x + 1)];
    }
    const { offsetLeft, offsetWidth } = element.querySelector('.u-over');
    return { pixels, from: (left - offsetLeft) / offsetWidth, until: (right - offsetLeft) / offsetWidth };
  }, swatch);
}

export function scrollsSideways(page) {
  return page.locator('html').evaluate((root) => root.scrollWidth > root.clientWidth);
}

import fs from 'node:fs';
import path from 'node:path';
import { execFileSync } from 'node:child_process';
import { describe, expect, test, vi } from 'vitest';
import { PAGE } from '../../src/cli/commands/traffic.js';
import { OutputFile } from '../../src/cli/output-file.js';
import { trafficPage } from '../../src/index.js';
import { systemError } from '../support/faulty-disk.js';
import { runInProcess } from '../support/in-process.js';
import { scratch, unpack } from '../support/fixtures.js';
import { HOSTILE_NAMES, trafficReport } from '../support/traffic-report.js';

// What only a browser can tell is in test/browser.
describe('trafficPage', () => {
  const tagsOf = (name) =>
    trafficPage(trafficReport({ store: name, topics: [name], groups: [name] }))
      .match(/<[^\s>]*/g)
      .filter((tag) => !tag.endsWith('code'));

  test.each(HOSTILE_NAMES)('makes no tag of %j, and leaves nothing for a terminal to act on', (name) => {
    expect(tagsOf(name)).toEqual(tagsOf('plain'));
    expect(trafficPage(trafficReport({ topics: [name], groups: [name] }))).not.toMatch(/(?!\n)[\p{Cc}\u202e\u2066]/u);
  });

  test('keeps a command whole when a name in it holds a backtick', () => {
    expect(trafficPage(trafficReport())).toContain('<code>mqstore traffic --group billing</code>');
    expect(trafficPage(trafficReport({ groups: ['a`b'] }))).toContain('mqstore traffic --group a`b');
  });

  test('shows times in the zone that it is given', () => {
    const page = trafficPage(trafficReport(), { timeZone: 'Asia/Shanghai' });
    expect(page).toContain('2025-03-01 22:00:50 to 22:01:15 +08:00');
    expect(page).toContain('2025-03-01 22:01:02.500 +08:00');
    expect(trafficPage(trafficReport(), { timeZone: '+09:59' })).toContain(
      '2025-03-01 23:59:50 +09:59 to 2025-03-02 00:00:15 +09:59',
    );
    expect(() => trafficPage(trafficReport(), { timeZone: 'Mars' })).toThrow(
      expect.objectContaining({ code: 'bad-option' }),
    );
  });

  test("carries uPlot's licence", () => {
    expect(trafficPage(trafficReport())).toMatch(/Copyright \(c\) \d+ Leon Sorokin[^]*Permission is hereby granted/);
  });
});

describe('traffic --html', () => {
  test('writes the page of the report that it prints', async () => {
    const { store, dir } = unpack('healthy-4.9.7');
    const file = path.join(dir, 'page.html');
    const { status, json } = await runInProcess(['traffic', store, '--html', file, '--tz', '+05:45', '--json']);
    expect([status, json.page]).toEqual([0, file]);
    expect(fs.readFileSync(file, 'utf8')).toBe(trafficPage(json, { timeZone: '+05:45' }));
  });

  test('refuses a path before it reports, and leaves no file when the report fails', async () => {
    const store = scratch();
    fs.mkdirSync(path.join(store, 'commitlog'));
    const refused = await runInProcess(['traffic', store, '--html', path.join(store, 'page.html')]);
    expect(refused).toMatchObject({
      status: 2,
      output: expect.stringMatching(/^Store: .*\nmqstore: Cannot write the page .*\n$/),
    });
    expect((await runInProcess(['traffic', store, '--html', '--exposed'])).output).toContain(
      'needs the name of a file',
    );

    const dir = scratch();
    expect((await runInProcess(['traffic', store, '--html', path.join(dir, 'page.html'), '--group', ''])).status).toBe(
      2,
    );
    expect([fs.readdirSync(store), fs.readdirSync(dir)]).toEqual([['commitlog'], []]);
  });
});

describe("the page's file", () => {
  /** A store whose parts lie on several disks, and links that lead into it. */
  function site() {
    const dir = scratch();
    const at = (name) => `${dir}/${name}`;
    for (const name of [
      'store/commitlog',
      'store/consumequeue',
      'index',
      'topic',
      'logs/old',
      'original',
      'other-log',
      'out',
    ])
      fs.mkdirSync(at(name), { recursive: true });
    const links = {
      'store/index': '../index',
      'store/consumequeue/orders': '../../topic',
      'log-link': 'store/commitlog',
      'dangling.html': 'store/commitlog/new.html',
      'winding.html': 'log-link/../new.html',
      'loop.html': 'loop.html',
      'latest.html': 'out/page.html',
    };
    for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, at(name));
    fs.writeFileSync(at('other-log/00000000000000000000'), '');
    fs.writeFileSync(at('broker.conf'), `storePathRootDir=${at('original')}`);
    const options = { logDirs: [at('logs')], conf: at('broker.conf') };
    return { at, open: (name) => new OutputFile(PAGE, at(name), at('store'), options) };
  }

  test.each([
    ['store/page.html', 'inside'],
    ['store/commitlog/page.html', 'inside'],
    ['logs/old/page.html', 'inside'],
    ['index/page.html', 'inside'],
    ['topic/page.html', 'inside'],
    ['original/page.html', 'inside'],
    ['other-log/page.html', 'inside'],
    ['log-link/page.html', 'inside'],
    ['log-link/../page.html', 'inside'],
    ['dangling.html', 'inside'],
    ['winding.html', 'inside'],
    ['loop.html', 'loop'],
    ['out', 'not a file'],
    ['new/', 'not a file'],
    ['absent/page.html', 'its folder does not exist'],
    ['broker.conf/page.html', 'its folder does not exist'],
    ['x'.repeat(300), 'too long'],
  ])('cannot be %s', (name, reason) => {
    expect(() => site().open(name)).toThrow(
      expect.objectContaining({ code: 'cannot-write-page', message: expect.stringContaining(reason) }),
    );
  });

  test('does not take the place of a pipe', () => {
    const { at, open } = site();
    execFileSync('mkfifo', [at('pipe')]);
    expect(() => open('pipe')).toThrow('not a file');
  });

  test('is tried before the scan', () => {
    const { open } = site();
    const { openSync } = fs;
    vi.spyOn(fs, 'openSync').mockImplementation((file, flags) => {
      if (flags !== 'r') throw systemError('EROFS', 'open', file);
      return openSync(file, flags);
    });
    expect(() => open('out/page.html')).toThrow('read-only');
  });

  test('may lie beside the store, and is written through a link', () => {
    const { at, open } = site();
    open('store.html').write('one');
    const file = open('latest.html');
    expect(fs.readdirSync(at('out'))).toEqual([]);
    file.write('two');
    expect(['store.html', 'out/page.html'].map((name) => fs.readFileSync(at(name), 'utf8'))).toEqual(['one', 'two']);
  });

  test('keeps the old page if the disk fills, and its mode if not', () => {
    const { at, open } = site();
    const page = at('out/page.html');
    fs.writeFileSync(page, 'old', { mode: 0o600 });
    const file = open('out/page.html');
    vi.spyOn(fs, 'writeFileSync').mockImplementationOnce((fd) => {
      fs.writeSync(fd, 'ne');
      throw systemError('ENOSPC', 'write');
    });
    expect(() => file.write('new')).toThrow('the disk is full');
    expect([fs.readdirSync(path.dirname(page)), fs.readFileSync(page, 'utf8')]).toEqual([['page.html'], 'old']);
    file.write('new');
    expect([fs.statSync(page).mode & 0o777, fs.readFileSync(page, 'utf8')]).toEqual([0o600, 'new']);
  });
});

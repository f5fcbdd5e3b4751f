import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { run } from '../support/cli.js';
import { scratch } from '../support/fixtures.js';
import { open } from '../support/samples.js';
import { tree } from '../support/tree.js';

const NAME = 'promoted-slave-4.5.2';

function expectFailure({ status, stderr }, message) {
  expect(stderr).toMatch(message);
  expect([status, stderr.trim().split('\n').length]).toEqual([2, 1]);
}

test.each([
  ['a wrong path', (c) => ['verify', `${c.dir}/nope`], /nope does not exist\. Give the folder/],
  ['the parent of a store', (c) => ['verify', c.dir], /there is one inside it\. Did you mean .*\/store\?/],
  [
    'a folder in a store',
    (c) => ['repair-delay', c.file('consumequeue/orders')],
    /inside a store.*Did you mean .*\/store\?/,
  ],
  ['a file in a store', (c) => ['undo', c.file('config/delayOffset.json')], /inside a store/],
  ['an empty folder', () => ['verify', scratch()], /is empty\. If it is a mount point/],
  ['an empty argument', () => ['repair-delay', ''], /shell variable/],
  ['an absent conf', (c) => ['verify', c.store, '--conf', 'nope.conf'], /no file nope\.conf/],
  ['a binary conf', (c) => ['verify', c.store, '--conf', c.file('checkpoint')], /not text/],
  ['an absent log folder', (c) => ['verify', c.store, '--log-dir', 'nope'], /log folder nope does not exist/],
  ['an unknown flag', (c) => ['repair-delay', c.store, '--dryrun'], /unknown option '--dryrun'.*--dry-run/],
  ['a bad level', (c) => ['repair-delay', c.store, '--level', '0'], /whole number from 1/],
  ['--set alone', (c) => ['repair-delay', c.store, '--set', 'end'], /--set needs --level/],
  ['a bad time', (c) => ['repair-delay', c.store, '--skip-older-than', 'tuesday'], /"tuesday" is not a time/],
  ['a bad zone', (c) => ['verify', c.store, '--tz', 'Mars'], /"Mars" is not a time zone/],
])('%s gets one clear line', async (_, args, message) => {
  expectFailure(await run(args(open(NAME))), message);
});

test('with --json, a failure is one document too', async () => {
  expect(await run(['verify', '--json', '--nope'])).toMatchObject({
    status: 2,
    stderr: '',
    json: { schemaVersion: 1, ok: false, error: { code: 'usage' } },
  });
  expect((await run(['repair-delay', path.join(scratch(), 'nope'), '--json'])).json).toMatchObject({
    applied: false,
    error: { code: 'store-not-found' },
  });
});

test('a store with no messages says so, and needs no repair', async () => {
  const store = scratch();
  fs.mkdirSync(path.join(store, 'commitlog'));
  expect(await run(['verify', store])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('The store is empty'),
  });
  expect(await run(['repair-delay', store])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Nothing to do'),
  });
});

describe('as a user without the rights', () => {
  const options = { node: ['--import', new URL('../support/unprivileged.js', import.meta.url).href] };

  function withMode(copy, mode) {
    fs.chmodSync(path.dirname(copy.dir), 0o755);
    execFileSync('chmod', ['-R', mode, copy.store]);
    return () => execFileSync('chmod', ['-R', 'u+rwX', copy.store]);
  }

  test('to read, the message names the file and the way out', async () => {
    const copy = open(NAME);
    const restore = withMode(copy, 'a+rX');
    fs.chmodSync(copy.file('commitlog'), 0);
    const result = await run(['info', copy.store], options);
    fs.chmodSync(copy.file('commitlog'), 0o700);
    restore();
    expectFailure(result, /commitlog: permission denied\. It has owner uid \d+, mode 000, .* Run /);
  });

  test('to write, verify and a dry run work, and a repair changes nothing', async () => {
    const copy = open(NAME);
    const restore = withMode(copy, 'a=rX');
    const before = tree(copy.store, { withRepairs: true });
    const results = [];
    for (const args of [['verify'], ['repair-delay', '--dry-run'], ['repair-delay']])
      results.push(await run([...args, copy.store], options));
    const after = tree(copy.store, { withRepairs: true });
    restore();
    expect(results).toMatchObject([
      { status: 1 },
      { status: 0, stdout: expect.stringMatching(/Provisional plan[^]*The real run would fail/) },
      {},
    ]);
    expectFailure(results[2], /permission denied/);
    expect(after).toEqual(before);
  });

  test.runIf(process.getuid() === 0).each([
    ['config/topics.json', 0o600, ['verify'], 1],
    ['consumequeue', 0o700, ['info'], 2],
    ['config', 0o755, ['repair-delay', '--dry-run'], 0],
    ['lock', 0o644, ['repair-delay', '--dry-run'], 0],
  ])("to root's %s, the broker's user is given a chown that works", async (name, mode, args, status) => {
    const copy = open(NAME);
    withMode(copy, 'a+rX');
    fs.appendFileSync(copy.file('lock'), '');
    execFileSync('chown', ['-R', '65534:7', copy.store]);
    fs.chownSync(copy.file(name), 0, 0);
    fs.chmodSync(copy.file(name), mode);
    const result = await run([...args, copy.store], options);
    const said = result.stdout + result.stderr;
    expect([result.status, said]).toEqual([status, expect.stringContaining(`owner uid 0, mode ${mode.toString(8)}`)]);
    execFileSync('sh', ['-c', /`(chown .*?)` as root/.exec(said)[1]]);
    expect(fs.statSync(copy.file(name))).toMatchObject({ uid: 65534, gid: 7 });
    expect(await run(['repair-delay', copy.store], options)).toMatchObject({ status: 0, stderr: '' });
  });

  test.runIf(process.getuid() === 0)(
    "to the top folder's owner, the broker's user can still repair; to config/, nothing is left blocked",
    async () => {
      const copy = open(NAME);
      withMode(copy, 'a+rX');
      execFileSync('chown', ['-R', '65534', copy.store]);
      fs.chownSync(copy.store, 0, 0);
      fs.chmodSync(copy.store, 0o777);
      fs.chmodSync(copy.file('config'), 0o555);
      const before = tree(copy.store, { withRepairs: true });
      expectFailure(await run(['repair-delay', copy.store], options), /config: permission denied.*Nothing was changed/);
      expect(tree(copy.store, { withRepairs: true })).toEqual(before);
      fs.chmodSync(copy.file('config'), 0o755);
      expect(await run(['repair-delay', copy.store], options)).toMatchObject({ status: 0, stderr: '' });
    },
  );
});

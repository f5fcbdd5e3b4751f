import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { applyRepair, planDelayRepair, undoRepair, verify } from '../../src/index.js';
import { tryLock } from '../../src/repair/executor/file-lock.js';
import * as presence from '../../src/store/broker-presence.js';
import * as proc from '../../src/store/proc.js';
import { BIN, run } from '../support/cli.js';
import { dieAt } from '../support/edits.js';
import { runInProcess } from '../support/in-process.js';
import { cursorsOf, refusal, repair } from '../support/repair.js';
import { open } from '../support/samples.js';
import { tree } from '../support/tree.js';

vi.mock('../../src/repair/executor/file-lock.js', { spy: true });
vi.mock('../../src/store/broker-presence.js', { spy: true });
vi.mock('../../src/store/proc.js', { spy: true });
afterEach(() => {
  vi.restoreAllMocks();
  vi.resetAllMocks();
});

const NAME = 'promoted-slave-4.5.2';

/** A process that has `lock` open, as a broker has from the moment it starts, and may hold it too. */
async function pretendBroker(copy, { locks, file = 'lock' }) {
  const script = `const fd = fs.openSync(process.argv[1], 'r+');
    if (${locks}) require('fs-native-extensions').tryLock(fd, 0, 1);
    console.log('ready');
    process.stdin.resume();`;
  const child = spawn(process.execPath, ['-e', script, copy.file(file)]);
  onTestFinished(() => child.kill());
  await once(child.stdout, 'data');
  return child;
}

describe.runIf(process.platform === 'linux')('a broker', () => {
  test('that is still starting stops a repair and an undo, whatever the user says', async () => {
    const copy = open(NAME);
    const { pid } = await pretendBroker(copy, { locks: false });
    const options = { brokerIsStopped: true };
    for (const action of [() => repair(copy, options), () => undoRepair(copy.store, options)]) {
      expect(await refusal(copy, action)).toMatchObject({
        code: 'broker-running',
        message: expect.stringContaining(`process ${pid}`),
      });
    }
  });

  test('that /proc does not show is found by its lock', async () => {
    const copy = open(NAME);
    await pretendBroker(copy, { locks: true });
    presence.findAnyBroker.mockReturnValue(undefined);
    expect((await refusal(copy, () => repair(copy, { brokerIsStopped: true }))).code).toBe('broker-running');
  });

  test('that opens the lock at the last moment is still noticed', async () => {
    const copy = open(NAME);
    await pretendBroker(copy, { locks: false });
    presence.findAnyBroker.mockReturnValueOnce(undefined);
    expect((await refusal(copy)).code).toBe('broker-running');
  });
});

test('no broker can open its lock while the store is being changed', async () => {
  const copy = open(NAME);
  const { renameSync } = fs;
  const lockWasFolder = [];
  vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (to.startsWith(copy.file('config'))) lockWasFolder.push(fs.statSync(copy.file('lock')).isDirectory());
    renameSync(from, to);
  });
  await repair(copy);
  await undoRepair(copy.store);
  expect([lockWasFolder, fs.readFileSync(copy.file('lock'), 'utf8')]).toEqual([[true, true, true, true], 'lock']);
});

test.each(['taken', 'unknown'])('two repairs exclude each other (lock: %s)', async (outcome) => {
  const copy = open(NAME);
  if (outcome === 'unknown') tryLock.mockReturnValue(outcome);
  const plans = [await planDelayRepair(copy.store), await planDelayRepair(copy.store, { level: 1, set: 5n })];
  const results = await Promise.allSettled(
    plans.map((plan) => applyRepair(plan, { acceptLoss: true, brokerIsStopped: true })),
  );
  expect(results).toMatchObject([{ value: { applied: true } }, { reason: { code: 'repair-running' } }]);
  expect(cursorsOf(copy)).toEqual({ 1: 0 });
});

test("where the lock addon does not load, a repair needs the user's word", async () => {
  const copy = open(NAME);
  tryLock.mockReturnValue('unknown');
  expect(await refusal(copy)).toMatchObject({
    code: 'lock-untestable',
    message: expect.stringContaining('`brokerIsStopped`'),
  });
  expect((await repair(copy, { brokerIsStopped: true })).applied).toBe(true);
});

test('a kernel without the lock needs no word', async () => {
  tryLock.mockReturnValue('unsupported');
  expect((await repair(open(NAME))).applied).toBe(true);
});

describe.runIf(process.platform === 'linux')('a broker that /proc does not show', () => {
  const VOUCHED = { brokerIsStopped: true };
  const hide = () => [proc.findHolderInProc, proc.findUserInProc].forEach((find) => find.mockReturnValue(undefined));

  async function expectSeen(copy, action) {
    hide();
    expect(await refusal(copy, action)).toMatchObject({
      code: 'broker-running',
      message: expect.stringContaining('another container'),
    });
  }

  test('stops a repair and an undo while it starts, whatever the user says', async () => {
    const copy = open(NAME);
    await repair(copy);
    await pretendBroker(copy, { locks: false });
    await expectSeen(copy, () => repair(copy, { ...VOUCHED, level: 1, set: 5n, acceptLoss: true }));
    await expectSeen(copy, () => undoRepair(copy.store, VOUCHED));
  });

  test.each(['checkpoint', 'commitlog'])('is seen by %s once lock is removed', async (part) => {
    const copy = open(NAME);
    const file = part === 'commitlog' ? `${part}/${fs.readdirSync(copy.file(part)).at(-1)}` : part;
    fs.rmSync(copy.file('lock'));
    await pretendBroker(copy, { locks: false, file });
    await expectSeen(copy, () => undoRepair(copy.store));
  });

  test.each([
    ['a repair', (copy) => repair(copy, { level: 1, set: 5n, acceptLoss: true })],
    ['an undo', (copy) => undoRepair(copy.store)],
  ])('and that opens lock just before %s moves it, finds the store as it was', async (_, action) => {
    const copy = open(NAME);
    await repair(copy);
    const { renameSync } = fs;
    vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
      if (from === copy.file('lock')) {
        const fd = fs.openSync(from, 'r+');
        onTestFinished(() => fs.closeSync(fd));
      }
      renameSync(from, to);
    });
    await expectSeen(copy, () => action(copy));
  });

  test('is seen by the lock file that an interrupted repair has moved aside', async () => {
    const copy = open(NAME);
    await dieAt(
      (_, file) => file.startsWith(copy.file('config')),
      () => repair(copy),
    );
    const [id] = fs.readdirSync(copy.file('.mqstore'));
    await pretendBroker(copy, { locks: false, file: `.mqstore/${id}/lock` });
    await expectSeen(copy, () => repair(copy, VOUCHED));
    await expectSeen(copy, () => undoRepair(copy.store, VOUCHED));
  });

  test('makes the store live to verify, also while it is idle', async () => {
    const copy = open('killed-4.9.7');
    hide();
    expect((await verify(copy.store)).live).toBe(false);
    await pretendBroker(copy, { locks: true });
    expect((await verify(copy.store)).live).toBe(true);
  });

  test('is not a process that only reads lock', async () => {
    const copy = open(NAME);
    const fd = fs.openSync(copy.file('lock'), 'r');
    onTestFinished(() => fs.closeSync(fd));
    expect((await repair(copy)).applied).toBe(true);
  });

  test('can open lock under our lease, and that does not kill us', async () => {
    const copy = open(NAME);
    // As the lease is about to end, another process opens the file. Without O_NONBLOCK it would wait for that end.
    const preload = `import fs from 'node:fs'; import { spawnSync } from 'node:child_process';
      const { closeSync } = fs;
      fs.closeSync = (fd) => {
        const file = '/proc/' + process.pid + '/fd/' + fd;
        if (fs.readFileSync(file.replace('/fd/', '/fdinfo/'), 'utf8').includes('LEASE')) {
          const dd = spawnSync('dd', ['of=' + file, 'oflag=nonblock', 'conv=notrunc', 'count=0']);
          if (dd.status === 1) process.stderr.write('broken ');
        }
        closeSync(fd);
      };`;
    const node = ['--import', `data:text/javascript,${encodeURIComponent(preload)}`];
    expect(await run(['repair-delay', copy.store], { node })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('broken'),
    });
    expect(fs.readFileSync('/proc/locks', 'utf8')).not.toContain(`:${fs.statSync(copy.file('lock')).ino} `);
  });

  test("may be on another host of a network disk, so a repair and an undo need the user's word", async () => {
    const copy = open(NAME);
    const before = tree(copy.store);
    const { statfsSync } = fs;
    vi.spyOn(fs, 'statfsSync').mockImplementation((...args) => ({ ...statfsSync(...args), type: 0x6969 }));
    const doubt = expect.stringMatching(/another host.*`brokerIsStopped`/);
    expect((await runInProcess(['repair-delay', copy.store, '--dry-run', '--json'])).json.notes).toContainEqual(doubt);
    expect(await refusal(copy)).toMatchObject({ code: 'lock-untestable', message: doubt });
    await repair(copy, VOUCHED);
    expect((await refusal(copy, () => undoRepair(copy.store))).code).toBe('lock-untestable');
    await undoRepair(copy.store, VOUCHED);
    expect(tree(copy.store)).toEqual(before);
  });

  test.runIf(process.getuid() === 0)('cannot hide from root without CAP_LEASE, as in Docker', () => {
    const copy = open(NAME);
    execFileSync('chown', ['-R', '65534', copy.store]);
    const command = [process.execPath, BIN, 'repair-delay', copy.store, '--json'];
    const stdout = execFileSync('setpriv', ['--bounding-set=-lease', '--inh-caps=-lease', ...command]);
    expect(JSON.parse(stdout).applied).toBe(true);
  });

  test.runIf(process.getuid() === 0)('may hide from a user who does not own lock', async () => {
    const copy = open(NAME);
    fs.chmodSync(`${copy.dir}/..`, 0o755);
    execFileSync('chown', ['-R', '65534', copy.store]);
    fs.chownSync(copy.file('lock'), 0, 0);
    fs.chmodSync(copy.file('lock'), 0o666);
    const node = ['--import', new URL('../support/unprivileged.js', import.meta.url).href];
    expect((await run(['repair-delay', copy.store, '--json'], { node })).json.error).toMatchObject({
      code: 'lock-untestable',
      message: expect.stringContaining('only the owner'),
    });
  });
});

test.runIf(fs.existsSync('/usr/bin/lsof'))('on macOS, lsof shows a broker that is still starting', async () => {
  const copy = open(NAME);
  const { pid } = await pretendBroker(copy, { locks: false });
  vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  expect(presence.findAnyBroker(undefined, copy.file('lock')).pid).toBe(pid);
});

test('on Windows, a running broker shows by the byte that cannot be read', () => {
  const lock = open(NAME).file('lock');
  vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  expect(presence.findRunningBroker(lock)).toBeUndefined();
  vi.spyOn(fs, 'readSync').mockImplementation(() => {
    throw Object.assign(new Error('EBUSY'), { code: 'EBUSY', syscall: 'read' });
  });
  expect(presence.findRunningBroker(lock)).toMatchObject({ evidence: 'holds the lock' });
});

test('a store that was copied without its lock file stays without one', async () => {
  const copy = open(NAME);
  fs.rmSync(copy.file('lock'));
  await repair(copy);
  expect(fs.existsSync(copy.file('lock'))).toBe(false);
});

test('a signal before the first change leaves no trace', async () => {
  const copy = open(NAME);
  const names = fs.readdirSync(copy.store);
  await expect(applyRepair(await planDelayRepair(copy.store), { signal: AbortSignal.abort() })).rejects.toMatchObject({
    name: 'AbortError',
  });
  expect([fs.readdirSync(copy.store), cursorsOf(copy), fs.statSync(copy.file('lock')).isFile()]).toEqual([
    names,
    { 1: 230 },
    true,
  ]);
});

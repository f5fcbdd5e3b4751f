import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { listRepairs, MqstoreError, planDelayRepair, undoRepair, verify } from '../../src/index.js';
import { run } from '../support/cli.js';
import { queueFaults, scheduleQueue } from '../support/damage.js';
import { interceptWrites } from '../support/faulty-disk.js';
import { cursorsOf, refusal, repair } from '../support/repair.js';
import { faults } from '../support/samples.js';
import { StoreBuilder } from '../support/store-builder.js';
import { tree } from '../support/tree.js';

// Looking through /proc would take most of a sweep's time. guard.test.ts covers it.
vi.mock('../../src/store/broker-presence.js', () => ({
  findAnyBroker: () => undefined,
  findRunningBroker: () => undefined,
}));

/** Its repair creates, replaces and removes files, and creates a folder. */
function brokenStore() {
  const builder = new StoreBuilder(8192, 200);
  builder.deliver(builder.parkMany(4, 1)[0], builder.parkMany(3, 2, { delay: 5000 })[0]);
  const copy = builder.write({ cursors: { 1: 999, 2: 1 } });
  queueFaults.deleted(copy, 1);
  fs.writeFileSync(path.join(scheduleQueue(copy, 2), 'notes.txt'), 'stray');
  copy.conf = path.join(copy.dir, 'broker.conf');
  fs.writeFileSync(copy.conf, '');
  return copy;
}

const finish = (copy) => repair(copy, { conf: copy.conf });
const undo = (copy) => undoRepair(copy.store);

async function endStates() {
  const copy = brokenStore();
  const broken = tree(copy.store);
  await finish(copy);
  expect([cursorsOf(copy), faults(await verify(copy.store))]).toEqual([{ 1: 1, 2: 1 }, []]);
  return { broken, repaired: tree(copy.store) };
}

/** Fails the nth write of `action` and, unless `once`, every later one too, as a kill does. Returns the error, or false if there were fewer writes. */
async function failFrom(n, action, { code = 'EIO', once = false } = {}) {
  let hit = false;
  const restore = interceptWrites((count, syscall, file) => {
    if (once ? count !== n : count < n) return;
    hit = true;
    throw Object.assign(new Error(code), { code, syscall, path: typeof file === 'string' ? file : undefined });
  });
  try {
    await action();
    return hit;
  } catch (error) {
    if (!hit) throw error;
    return error;
  } finally {
    restore();
  }
}

const withoutLock = (entries) => Object.entries(entries).filter(([name]) => name !== 'lock');

/** Whatever lies between the two states must be reported, and closed to the broker. */
async function expectSafe(copy, states) {
  const now = tree(copy.store);
  if (Object.values(states).some((state) => JSON.stringify(state) === JSON.stringify(now))) return;
  expect(faults(await verify(copy.store))).toContain('error repair-interrupted');
  if (Object.values(states).some((state) => String(withoutLock(state)) === String(withoutLock(now)))) return;
  expect(fs.statSync(copy.file('lock')).isDirectory()).toBe(true);
}

describe.each([
  ['a repair', async () => undefined, finish],
  ['an undo', finish, undo],
])('%s that dies before any one of its writes', (_, prepare, action) => {
  test.each([
    ['finished', finish, 'repaired'],
    ['undone', undo, 'broken'],
  ])('can be %s', async (_, recover, expected) => {
    const states = await endStates();
    let n = 1;
    for (; ; n++) {
      const copy = brokenStore();
      await failFrom(Infinity, () => prepare(copy));
      if (!(await failFrom(n, () => action(copy)))) break;
      await expectSafe(copy, states);
      await failFrom(Infinity, () => recover(copy));
      expect(tree(copy.store), `write ${n}`).toEqual(states[expected]);
      expect((await listRepairs(copy.store)).map(({ state }) => state)).not.toContain('interrupted');
    }
    expect(n).toBeGreaterThan(25);
  });
});

test('a full disk at any one write gets a clear message, and the repair can be run again', async () => {
  const states = await endStates();
  const outcomes = new Set();
  for (let n = 1; ; n++) {
    const copy = brokenStore();
    const error = await failFrom(n, () => finish(copy), { code: 'ENOSPC', once: true });
    if (!error) break;
    if (error !== true) {
      expect(error).toBeInstanceOf(MqstoreError);
      expect(error).toMatchObject({ code: 'disk-full', message: expect.stringContaining(copy.store) });
      const isUnfinished = error.message.includes('mqstore undo');
      if (!isUnfinished) expect(tree(copy.store, { withRepairs: true })).toEqual(states.broken);
      outcomes.add(isUnfinished);
    }
    await failFrom(Infinity, () => finish(copy));
    expect(tree(copy.store), `write ${n}`).toEqual(states.repaired);
  }
  expect(outcomes.size).toBe(2);
});

describe('a repair that died with half its files in place', () => {
  async function halfRepaired() {
    const copy = brokenStore();
    let dead = false;
    const restore = interceptWrites((_, name, file) => {
      dead ||= name === 'renameSync' && file.includes('consumequeue');
      if (dead) throw Object.assign(new Error('EIO'), { code: 'EIO', syscall: name });
    });
    await expect(finish(copy).finally(restore)).rejects.toMatchObject({ code: 'io-error' });
    return copy;
  }

  test('is reported with both commands, and a dry run shows what is left', async () => {
    const copy = await halfRepaired();
    const { remedy, command } = (await verify(copy.store)).findings[0];
    expect([remedy, command]).toEqual([
      expect.stringContaining(`mqstore undo ${copy.store}`),
      `mqstore repair-delay ${copy.store}`,
    ]);
    expect(await planDelayRepair(copy.store)).toMatchObject({
      steps: [{ kind: 'finish-repair' }],
      cost: { recovered: 3 },
    });
  });

  test('keeps a copy of a file that was edited meanwhile', async () => {
    const copy = await halfRepaired();
    fs.writeFileSync(copy.file('config/delayOffset.json'), 'by hand');
    const { backup } = await finish(copy);
    const [kept] = fs.readdirSync(path.join(backup, 'unexpected'));
    expect(fs.readFileSync(path.join(backup, 'unexpected', kept, 'config/delayOffset.json'), 'utf8')).toBe('by hand');
  });

  test('is set aside if someone lets a broker run, and the store is repaired afresh', async () => {
    const copy = await halfRepaired();
    fs.rmdirSync(copy.file('lock'));
    fs.writeFileSync(copy.file('lock'), 'lock');
    fs.writeFileSync(copy.file('checkpoint'), 'a broker has run');
    expect((await refusal(copy, () => undo(copy))).code).toBe('broker-has-run');
    expect((await finish(copy)).steps[0].kind).toBe('clear-repair');
    expect([faults(await verify(copy.store)), (await listRepairs(copy.store)).map(({ state }) => state)]).toEqual([
      [],
      ['abandoned', 'applied'],
    ]);
  });
});

test('the CLI, killed with SIGKILL at writes all through a repair, leaves one that can be finished or undone', async () => {
  const states = await endStates();
  const node = ['--import', new URL('../support/faulty-disk.js', import.meta.url).href];
  let kills = 0;
  for (; ; kills++) {
    const copy = brokenStore();
    const { status } = await run(['repair-delay', copy.store, '--conf', copy.conf], {
      node,
      env: { KILL_BEFORE_WRITE: String(kills * 5 + 1) },
    });
    if (status === 0) break;
    expect(status).toBe('SIGKILL');
    await expectSafe(copy, states);
    await (kills % 2 === 0 ? finish : undo)(copy);
    expect(tree(copy.store)).toEqual(kills % 2 === 0 ? states.repaired : states.broken);
  }
  expect(kills).toBeGreaterThan(10);
});

import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { compare, digest } from '../../src/index.js';
import { ownRecords } from '../cases/replicas.js';
import { fileName, harmBody, keepPeer, lastRecord, recordOf, writeLog } from '../support/damage/log.js';
import { scratch, unpack } from '../support/fixtures.js';
import { runInProcess } from '../support/in-process.js';
import { forkedStores, goesOn, replica } from '../support/replicas.js';
import { open } from '../support/samples.js';

const codes = ({ problems }) => problems.map(({ severity, code }) => `${severity} ${code}`);
const only = ({ sides }) => sides.map((side) => Object.fromEntries(side.only.map((s) => [s.reason, s.records])));
const commands = ({ next }) => next.flatMap((step) => step.commands);

async function digestOf(store) {
  const file = path.join(scratch(), 'digest');
  fs.writeFileSync(file, await digest(store));
  return file;
}

/** Compares the stores, and requires the same answer with digests in their place. */
async function compareEveryWay(a, b) {
  // That a group has read past a fork takes a store to see.
  const facts = ({ sides, next, problems, group, ...rest }) => ({
    ...rest,
    problems: problems.filter(({ code }) => code !== 'read-past-fork'),
    only: sides.map((side) => side.only),
    steps: next.filter((step) => !step.commands[0]?.includes('reset-offsets')).length,
    startOrder: group?.startOrder,
  });
  const report = await compare(a, b);
  const [first, second] = [await digestOf(a), await digestOf(b)];
  expect(facts(await compare(first, second))).toEqual(facts(report));
  expect(facts(await compare(a, second))).toEqual(facts(report));
  return report;
}

describe('stores that real brokers wrote', () => {
  test('a slave that joined late is consistent', async () => {
    const master = unpack('late-slave-4.9.7');
    const slave = open('late-slave-4.9.7/slave');
    const report = await compareEveryWay(master.store, slave.store);
    expect(report).toMatchObject({ ok: true, verdict: 'late-joiner', keep: 0, problems: [], cursors: [], next: [] });
    expect(report.commonRecords).toBe(slave.records().length);
    expect(report.lastCommon.physicalOffset).toBe(BigInt(lastRecord(slave).commitLogOffset));
    expect(only(report)).toEqual([{ before: master.records().length - slave.records().length }, {}]);
  });

  test('a fork is found at the first message that the master lost', async () => {
    const { slave, master } = forkedStores();
    const own = ownRecords(slave);
    const at = BigInt(own[0].commitLogOffset);
    const report = await compareEveryWay(slave.store, master.store);
    expect(report).toMatchObject({ ok: false, verdict: 'forked', keep: 1, lastCommon: { end: at } });
    expect(report.fork).toEqual({ exact: true, from: at, until: at, rejoinsAt: null });
    expect(only(report)).toEqual([{ forked: own.length }, { forked: 120 }]);
    expect(report.cursors).toEqual([{ level: 1, values: [15n, 10n] }]);
    expect(commands(report).filter((command) => !command.includes('reset-offsets'))).toEqual([
      `mqstore verify ${master.store}`,
      `mqstore repair ${slave.store} --role slave --peer ${master.store} --dry-run`,
    ]);
  });

  test('a slave that ran on is forked too, and its half record is no damage', async () => {
    const { slave, master, rejoined } = forkedStores();
    const report = await compareEveryWay(master.store, rejoined.store);
    const { commitLogOffset, storeSize } = lastRecord(slave);
    const resumed = master.records().find((record) => record.commitLogOffset >= commitLogOffset + storeSize);
    expect(report).toMatchObject({ keep: 0, fork: { exact: true, rejoinsAt: BigInt(resumed.commitLogOffset) } });
    expect(codes(report)).toEqual(['error logs-forked']);
    expect(only(report)[1]).toEqual({ forked: ownRecords(slave).length });
  });

  test('logs of two brokers are unrelated', async () => {
    const report = await compareEveryWay(unpack('healthy-4.5.2').store, unpack('healthy-4.9.7').store);
    expect(report).toMatchObject({ ok: false, verdict: 'unrelated', keep: null, fork: null, lastCommon: null });
  });

  test('a promoted slave would stall', async () => {
    const { store } = unpack('promoted-slave-4.5.2');
    const report = await compare(store, await digestOf(store));
    expect(report.problems[0]).toMatchObject({ code: 'promotion-stalls', side: 0, level: 1, messages: 12 });
    expect(commands(report)[0]).toBe(`mqstore repair-delay ${store} --role master --dry-run`);
  });

  test.each(['dledger-4.9.7', 'rocksdb-5.3.3', 'ext-ipv6-4.9.7'])('%s is the same as its digest', async (name) => {
    const copy = unpack(name);
    const report = await compare(copy.store, await digestOf(copy.store));
    expect(report).toMatchObject({ verdict: 'same', problems: [], commonRecords: copy.records().length });
  });

  test('a DLedger follower that lacks the last entries is lagging', async () => {
    const [leader, follower] = [unpack('dledger-4.9.7'), unpack('dledger-4.9.7')];
    const entry = leader.records().at(-3).commitLogOffset - 48;
    const file = follower.file('dledger-n0', 'data', fileName(entry - (entry % 65536)));
    fs.writeFileSync(file, fs.readFileSync(file).fill(0, entry % 65536));
    const report = await compareEveryWay(leader.store, follower.store);
    expect([report.verdict, only(report)]).toEqual(['lagging', [{ after: 3 }, {}]]);
  });

  test('each side has its own log folders', async () => {
    const [a, b] = [open('two-paths-4.9.7'), open('two-paths-4.9.7')];
    const args = ['compare', a.store, b.store, '--json', '--log-dir', a.options.logDirs[0]];
    expect((await runInProcess(args)).json.verdict).toBe('damaged');
    const { json, status } = await runInProcess([...args, '--other-log-dir', b.options.logDirs[0]]);
    expect([json.verdict, status]).toEqual(['same', 0]);
  });
});

describe('damage is no fork', () => {
  const harmed = (copy) => recordOf(copy, 'orders', 1, 5);
  const flip = (at) => (copy) => writeLog(copy, harmed(copy).commitLogOffset + at(harmed(copy)), [0x7e]);
  test.each([
    ['a bad body', (copy) => harmBody(copy, harmed(copy)), 'replica-damaged', 1],
    ['zeroed pages', (copy) => writeLog(copy, 8192, Buffer.alloc(8192)), 'replica-damaged'],
    ['an absent file', (copy) => fs.rmSync(copy.file('commitlog', fileName(65536))), 'replica-damaged', 1],
    ['a changed store time', flip(() => 57), 'records-altered', null],
    ['a changed property', flip(({ storeSize }) => storeSize - 3), 'records-altered', null],
  ])('%s', async (_, damage, code, keep) => {
    const copy = unpack('healthy-4.9.7');
    keepPeer(copy);
    damage(copy);
    const report = await compareEveryWay(copy.store, copy.peer);
    expect(report).toMatchObject({
      ok: false,
      verdict: 'damaged',
      fork: null,
      ...(keep === undefined ? {} : { keep }),
    });
    expect(codes(report)).toContain(`error ${code}`);
  });

  test('placeholders that a repair wrote', async () => {
    const copy = unpack('healthy-4.9.7');
    keepPeer(copy);
    harmBody(copy, harmed(copy));
    expect((await runInProcess(['repair', copy.store, '--accept-loss'])).status).toBe(0);
    const report = await compare(copy.store, copy.peer);
    expect([report.verdict, only(report)]).toEqual(['damaged', [{}, { damaged: 1 }]]);
  });
});

describe('built stores', () => {
  test('a lagging slave, and a master that is behind its slave', async () => {
    const [long, short] = [replica(60), replica(45)];
    const report = await compareEveryWay(long.store, short.store);
    expect(report).toMatchObject({ ok: true, verdict: 'lagging', keep: 0, commonRecords: 45, problems: [] });
    expect(only(report)).toEqual([{ after: 15 }, {}]);
    const args = ['compare', long.store, short.store, '--other-role', 'master', '--fail-on', 'warning', '--json'];
    const { json, status } = await runInProcess(args);
    expect([codes(json), status]).toEqual([['warning master-behind-slave'], 1]);
  });

  test('ranges that do not overlap, and an empty log', async () => {
    const [old, young] = [replica(20), replica(100)];
    for (const start of [0, 4096]) fs.rmSync(young.file('commitlog', fileName(start)));
    const report = await compareEveryWay(old.store, young.store);
    expect(report).toMatchObject({ ok: false, verdict: 'disjoint', keep: 1, shared: null });
    expect(await compareEveryWay(old.store, replica(0).store)).toMatchObject({ verdict: 'disjoint', keep: 0 });
  });

  test('two masters at once leave the choice to the user', async () => {
    const report = await compare(replica(10, goesOn(9, 'left', 0)).store, replica(10, goesOn(9, 'right', 3)).store);
    expect(report).toMatchObject({ verdict: 'forked', keep: null });
    expect(commands(report).join()).not.toContain('repair');
  });

  test('messages that were delivered anew are a fork, though only their times differ', async () => {
    const [a, b] = [0, 5000].map((pause) => replica(10, goesOn(3, 'copy', pause)));
    expect(await compare(a.store, b.store)).toMatchObject({ verdict: 'forked', keep: 1, commonRecords: 10 });
  });

  test('a lagging slave would skip what its master has delivered since', async () => {
    const delivering = (count) => (_, builder) => builder.deliver(...builder.parkMany(8, 3).slice(0, count));
    const [master, slave] = [7, 2].map((count) => replica(5, delivering(count), { cursors: { 3: 7 } }));
    const report = await compareEveryWay(master.store, slave.store);
    expect(report.problems).toMatchObject([{ code: 'promotion-skips', side: 1, level: 3, messages: 5 }]);
    expect(commands(report)).toEqual([`mqstore repair-delay ${slave.store} --role master --recover-skipped --dry-run`]);
  });

  test('a late joiner lacks what was parked before it joined', async () => {
    const [master, slave] = [0, 1].map(() => replica(0, (put, builder) => (builder.parkMany(4, 18), put(60, 'x'))));
    fs.rmSync(slave.file('commitlog', fileName(0)));
    fs.rmSync(slave.file('consumequeue', 'SCHEDULE_TOPIC_XXXX'), { recursive: true });
    const { problems } = await compareEveryWay(master.store, slave.store);
    expect(problems).toMatchObject([{ code: 'promotion-skips', side: 1, level: 18, messages: 4 }]);
  });

  test('consumer offsets that differ are listed', async () => {
    const [a, b] = ['"orders@g":{0:5,1:2}', '"orders@g":{0:3,1:2},"orders@h":{0:1}'].map((table) => {
      const built = replica(5);
      fs.writeFileSync(built.file('config', 'consumerOffset.json'), `{"offsetTable":{${table}}}`);
      return built.store;
    });
    expect((await compareEveryWay(a, b)).offsets).toEqual([
      { group: 'g', topic: 'orders', queueId: 0, values: [5n, 3n] },
      { group: 'h', topic: 'orders', queueId: 0, values: [null, 1n] },
    ]);
  });
});

test('slips exit with 2 and say what to give', async () => {
  const { store, conf } = unpack('killed-4.9.7');
  const file = await digestOf(store);
  for (const [args, code] of [
    [[store], 'usage'],
    [[store, `${store}/.`], 'bad-option'],
    [[store, ''], 'bad-option'],
    [[store, conf], 'not-a-digest'],
    [[file, store, '--conf', conf], 'bad-option'],
    [['--digest', file, store, store], 'usage'],
    [['--digest', file, store, '--focus', '9-3'], 'bad-option'],
    [['--digest', path.join(store, 'config', 'x'), store], 'cannot-write-digest'],
  ]) {
    const { status, json } = await runInProcess(['compare', ...args, '--json']);
    expect([status, json.error.code], args.join(' ')).toEqual([2, code]);
  }
});

// No checksum covers a header, properties or a unit. One such field never outvotes the rest of the store.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { hashTags } from '../../src/formats/tags-code.js';
import { applyRepair, planDelayRepair, planRepair, verify } from '../../src/index.js';
import { readStore } from '../campaign/reader.js';
import { EVIDENCE_CASES } from '../cases/evidence.js';
import { offsetsOf } from '../support/damage/config.js';
import { fileName, keepPeer, recordOf, writeLog } from '../support/damage/log.js';
import { crowdOut, flip, flipHeader, queueOf } from '../support/damage/records.js';
import { runInProcess } from '../support/in-process.js';
import { faults, inLog, open } from '../support/samples.js';
import { StoreBuilder } from '../support/store-builder.js';
import { exported, repairAll } from '../support/whole-repair.js';

const bytesOf = (copy, ...folders) =>
  folders.flatMap((folder) =>
    fs
      .readdirSync(copy.file(folder), { recursive: true })
      .filter((name) => /\d{20}$/.test(name))
      .sort()
      .map((name) => `${name} ${fs.readFileSync(copy.file(folder, name), 'base64')}`),
  );
const keysIn = (copy, queue) =>
  [...readStore(copy.store).queues.get(queue).served.values()].map((r) => r.properties.KEYS);
const deliveredCopy = (copy, key) =>
  copy.records().find(({ topic, properties }) => topic === 'payments' && properties.KEYS === key);

test.each(Object.keys(EVIDENCE_CASES).filter((name) => name.startsWith('flipped')))(
  '%s is put back as it was, with no flag',
  async (name) => {
    const copy = open('healthy-4.9.7');
    const before = bytesOf(copy, 'commitlog', 'consumequeue');
    EVIDENCE_CASES[name].damage(copy);
    expect((await repairAll(copy, { conf: copy.conf })).cost).toMatchObject({ skipped: 0, duplicated: 0 });
    expect(bytesOf(copy, 'commitlog', 'consumequeue').filter((file) => !before.includes(file))).toHaveLength(0);
    expect(faults(await verify(copy.store, { conf: copy.conf }))).toEqual([]);
  },
);

test('a flipped topic name makes no topic and no queue', async () => {
  const copy = open('healthy-4.9.7');
  const before = bytesOf(copy, 'commitlog', 'consumequeue');
  const [file, position] = inLog(copy, recordOf(copy, 'orders', 3, 20).commitLogOffset);
  flip(file, fs.readFileSync(file).indexOf('\x06orders', position) + 1, 1);
  for (const name of ['consumequeue/orders', 'config/topics.json', 'config/topics.json.bak'])
    fs.rmSync(copy.file(name), { recursive: true });
  await repairAll(copy, { conf: copy.conf, revive: ['orders'] });
  expect(bytesOf(copy, 'commitlog', 'consumequeue').filter((each) => !before.includes(each))).toHaveLength(0);
  expect(Object.keys(readStore(copy.store).topics).filter((topic) => topic.endsWith('rders'))).toEqual(['orders']);
});

test('of two records with one queue offset, the first keeps it and the second gets the next free one', async () => {
  const copy = open('healthy-5.3.3');
  const all = keysIn(copy, 'orders/1');
  const { KEYS } = crowdOut(copy).properties;
  const { cost } = await repairAll(copy, { conf: copy.conf });
  expect(cost).toEqual({ recovered: 1, skipped: 0, duplicated: 0 });
  expect(keysIn(copy, 'orders/1')).toEqual([...all.filter((key) => key !== KEYS), KEYS]);
});

test('consumer offsets follow a lost last file', async () => {
  const copy = open('healthy-4.9.7');
  EVIDENCE_CASES['last-log-file-lost'].damage(copy);
  await repairAll(copy, { conf: copy.conf, acceptLoss: true });
  const { queues } = readStore(copy.store);
  const offsets = offsetsOf(copy)['orders@billing'];
  expect(offsets).toEqual({ ...[0, 1, 2, 3].map((id) => queues.get(`orders/${id}`).end) });
  expect(offsets[0]).toBeLessThan(queueOf(copy, 'orders', 0).length);
  expect(faults(await verify(copy.store, { conf: copy.conf }))).toEqual([]);
});

test.each([
  ['a flipped born time', (copy, record) => flipHeader(copy, record, 'bornTimestamp', 8)],
  ['zeroed properties', (copy, r) => writeLog(copy, r.commitLogOffset + r.storeSize - 100, Buffer.alloc(100))],
])('a delivered copy with %s is delivered again only as a counted repeat', async (_, damage) => {
  const copy = open('healthy-4.9.7');
  damage(copy, deliveredCopy(copy, 'l1-20'));
  const { findings } = await verify(copy.store, { conf: copy.conf });
  expect(findings.find(({ code }) => code === 'delay-messages-skipped').message).toMatch(/may have had copies/);
  const options = { conf: copy.conf, recoverSkipped: true };
  await expect(planDelayRepair(copy.store, options)).rejects.toThrow('`acceptDuplicates`');
  expect((await planDelayRepair(copy.store, { ...options, acceptDuplicates: true })).cost.duplicated).toBe(1);
});

test('damaged properties in mid-log are a finding, and a peer restores them', async () => {
  const copy = open('healthy-4.9.7');
  const before = bytesOf(copy, 'commitlog');
  keepPeer(copy);
  const { commitLogOffset, storeSize } = recordOf(copy, 'orders', 1, 30);
  writeLog(copy, commitLogOffset + storeSize - 40, Buffer.alloc(40));
  expect((await verify(copy.store)).findings).toContainEqual(
    expect.objectContaining({ code: 'commitlog-properties-damaged', physicalOffset: BigInt(commitLogOffset) }),
  );
  await repairAll(copy, { peer: copy.peer });
  expect(bytesOf(copy, 'commitlog').filter((file) => !before.includes(file))).toHaveLength(0);
});

test('a peer gives back a torn tail whose units are lost too', async () => {
  const copy = open('promoted-slave-4.5.2');
  const before = bytesOf(copy, 'commitlog');
  keepPeer(copy);
  writeLog(copy, 269824, Buffer.alloc(8192));
  fs.rmSync(copy.file('consumequeue', 'SCHEDULE_TOPIC_XXXX'), { recursive: true });
  fs.writeFileSync(copy.file('abort'), '');
  await repairAll(copy, { conf: copy.conf, peer: copy.peer });
  expect(bytesOf(copy, 'commitlog').filter((file) => !before.includes(file))).toHaveLength(0);
});

test('a hole in a schedule record whose queue is damaged too does not send the user back to repair', async () => {
  const copy = open('promoted-slave-4.5.2');
  keepPeer(copy);
  flip(copy.file('commitlog', fileName(262144)), 10732, 1);
  fs.writeFileSync(copy.file('consumequeue', 'SCHEDULE_TOPIC_XXXX', '0', fileName(0)), Buffer.alloc(2000));
  const { cost } = await repairAll(copy, { conf: copy.conf, peer: copy.peer });
  expect(cost).toMatchObject({ skipped: 0, duplicated: 0 });
  expect(faults(await verify(copy.store, { conf: copy.conf }))).toEqual([]);
});

test('a lone log file that is cut short takes its size from the conf, and is refused without one', async () => {
  const copy = open('clamped-4.9.7');
  keepPeer(copy);
  const before = bytesOf(copy, 'commitlog');
  fs.truncateSync(copy.file('commitlog', fileName(0)), 10_001);
  await expect(planRepair(copy.store)).rejects.toMatchObject({ code: 'queue-size-unknown' });
  await repairAll(copy, { conf: copy.conf, peer: copy.peer });
  expect(bytesOf(copy, 'commitlog').filter((file) => !before.includes(file))).toHaveLength(0);
});

test('a topic that may have been deleted and created again is left, until --revive names it', async () => {
  const copy = open('features-5.3.3');
  for (const file of ['topics.json', 'topics.json.bak'].map((name) => copy.file('config', name))) {
    const table = JSON.parse(fs.readFileSync(file, 'utf8'));
    table.topicConfigTable.dropped = { ...table.topicConfigTable.orders, topicName: 'dropped' };
    fs.writeFileSync(file, JSON.stringify(table));
  }
  const line = ['repair', copy.store, '--conf', copy.conf];
  expect(faults(await verify(copy.store, { conf: copy.conf }))).toEqual(['warning topic-may-be-recreated']);
  expect((await runInProcess(line)).stdout).toMatch(/--revive\s+dropped/);
  expect(fs.existsSync(copy.file('consumequeue', 'dropped'))).toBe(false);
  expect((await runInProcess([...line, '--revive', 'dropped'])).status).toBe(0);
  expect(keysIn(copy, 'dropped/0')).toHaveLength(queueOf(copy, 'dropped', 0).length);
});

test('emptying the losses of a plan neither passes the guard nor shortens the export', async () => {
  const copy = open('healthy-4.9.7');
  fs.rmSync(path.join(copy.store, 'commitlog', fileName(65536)));
  const plan = await planRepair(copy.store);
  const { skipped } = plan.cost;
  [plan.losses.length, plan.steps.length, plan.cost.skipped] = [0, 0, 0];
  await expect(applyRepair(plan)).rejects.toMatchObject({ code: 'loss-not-accepted' });
  expect(exported(await applyRepair(plan, { acceptLoss: true }))).toHaveLength(skipped);
});

test('values with zeros and separators, as the Java client sends them, are no damage', async () => {
  const report = await verify(open('odd-values-4.9.7').store);
  expect(faults(report)).not.toContain('warning commitlog-properties-damaged');
});

test.each([4, 20])('a tag may end in %i zeros, unless its unit or a lost property shows a tear', async (zeros) => {
  const TAGS = `paid${'\0'.repeat(zeros)}`;
  const properties = { UNIQ_KEY: 'id', row: 'a\0b', TAGS };
  const faultsWith = async (addLast) => {
    const builder = new StoreBuilder();
    builder.put('orders');
    addLast(builder);
    return faults(await verify(builder.write().store));
  };
  expect(await faultsWith((log) => log.put('orders', { properties, tagsCode: hashTags(TAGS) }))).toEqual([]);
  expect(await faultsWith((log) => log.park(1, { properties }))).toEqual([]);
  const torn = [
    (log) => log.put('orders', { properties, tagsCode: hashTags('paid-in-full') }),
    (log) => log.park(1, { properties: { TAGS } }),
  ];
  for (const addLast of torn) expect(await faultsWith(addLast)).toContain('error commitlog-torn-tail');
});

test('many odd values hide neither a flipped flag nor zeroed properties', async () => {
  const builder = new StoreBuilder();
  for (let i = 0; i < 400; i++) builder.put('orders', { properties: { row: `id${'\x01x'.repeat(1 + (i % 3))}` } });
  const [flagged, zeroed] = [0, 1, 2].map((i) =>
    builder.put('orders', { properties: { UNIQ_KEY: `${i}`.repeat(32) } }),
  );
  const copy = builder.write();
  flipHeader(copy, { commitLogOffset: flagged.offset }, 'sysFlag', 4);
  writeLog(copy, zeroed.offset + zeroed.size - 20, Buffer.alloc(20));
  expect(faults(await verify(copy.store))).toEqual([
    'error record-header-mismatch',
    'warning commitlog-properties-damaged',
  ]);
});

test.each(['commitlog-damaged', 'commitlog-torn-tail', 'queue-ahead-of-log', 'consumer-offset-beyond-queue'])(
  '--only %s passes the audit after a torn tail',
  async (code) => {
    const copy = open('healthy-5.3.3');
    writeLog(copy, 327680 + 2048, Buffer.alloc(65536 - 2048));
    fs.writeFileSync(copy.file('abort'), '');
    const { steps } = await planRepair(copy.store, { conf: copy.conf, only: [code] });
    expect(steps).toContainEqual(expect.objectContaining({ kind: 'set-offset', group: 'auditor', to: 0n }));
  },
);

test('--only commitlog-file-missing also drops the units of a lost last file', async () => {
  const copy = open('healthy-4.9.7');
  EVIDENCE_CASES['last-log-file-lost'].damage(copy);
  const { cost } = await repairAll(copy, { only: ['commitlog-file-missing'], acceptLoss: true });
  expect(cost.skipped).toBe(69);
  expect(faults(await verify(copy.store)).join()).not.toMatch(/commitlog|queue-ahead/);
});

test('a level that a new cursor file leaves at its start has its repeats counted once', async () => {
  const copy = open('healthy-5.3.3');
  for (const end of ['', '.bak']) fs.rmSync(copy.file('config', `delayOffset.json${end}`));
  expect((await planDelayRepair(copy.store, { level: 1, set: 'start' })).cost.duplicated).toBe(136);
});

test('a batch unit that names a far queue offset is put right, with no walk up to it', async () => {
  const copy = open('batch-5.3.3');
  const before = bytesOf(copy, 'batchconsumequeue');
  const folder = copy.file('batchconsumequeue', 'bulk', '0');
  const file = path.join(folder, fs.readdirSync(folder).sort().at(-1));
  const units = fs.readFileSync(file);
  let last = 0;
  while (last + 46 < units.length && units.readInt32BE(last + 46 + 8) > 0) last += 46;
  flip(file, last + 30, 1);
  await repairAll(copy, { conf: copy.conf });
  expect(bytesOf(copy, 'batchconsumequeue').filter((each) => !before.includes(each))).toHaveLength(0);
});

import fs from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { analyseLevels } from '../../src/subjects/delays/levels.js';
import { surveyStore } from '../../src/survey/survey-store.js';
import { applyRepair, decodeQueueUnit, planDelayRepair, verify } from '../../src/index.js';
import { planDelayPart } from '../../src/subjects/delays/plan/delay-part.js';
import { Edits } from '../../src/plan/edits.js';
import { basisOf, joinParts } from '../../src/repair/plan.js';
import { readLayout } from '../../src/store/layout.js';
import { recordAt } from '../../src/store/log/log-reader.js';
import { overwrite, setCursors } from '../support/damage/common.js';
import { cost, cursorsOf, refusal, repair, roundTrip } from '../support/repair.js';
import { inLog, inQueue, open } from '../support/samples.js';
import { encodeRecord, StoreBuilder } from '../support/store-builder.js';

const RECOVER = { recoverSkipped: true, role: 'master' };
const SCHEDULE = 'SCHEDULE_TOPIC_XXXX';
const HOUR = 3_600_000;

/** The records that a queue serves, each with its unit's `tagsCode`. */
function served(copy, topic = 'orders', queueId = 0) {
  const layout = readLayout(copy.store, {});
  const bytes = Buffer.concat(
    layout.queues.get(`${topic}/${queueId}`)?.segments.map(({ path }) => fs.readFileSync(path)) ?? [],
  );
  const records = [];
  for (let at = 0, unit; at < bytes.length && (unit = decodeQueueUnit(bytes, at)).kind === 'message'; at += 20) {
    records.push({ ...recordAt(layout, Number(unit.physicalOffset)), tagsCode: Number(unit.tagsCode) });
  }
  return records;
}

const bodiesOf = (records) => records.map(({ body }) => Buffer.from(body).toString());

/** Level 1 has skipped whatever `park` adds, and has delivered a later message. */
function clamped(park, { builder = new StoreBuilder(), topics } = {}) {
  const count = [park(builder)].flat().length;
  builder.deliver(builder.park(1, { body: 'later' }));
  return builder.write({ cursors: { 1: count + 1 }, topics });
}

function stopClock(now) {
  vi.useFakeTimers({ toFake: ['Date'], now });
  onTestFinished(() => void vi.useRealTimers());
}

test.each(['ext-ipv6-4.9.7', 'features-5.3.3'])("a copy in %s has all that the broker's own copy has", async (name) => {
  const copy = open(name);
  const [parked] = served(copy, SCHEDULE);
  const [topic, queueId] = ['REAL_TOPIC', 'REAL_QID'].map((key) => parked.properties.get(key));
  const isCopy = ({ properties }) => properties.get('UNIQ_KEY') === parked.properties.get('UNIQ_KEY');
  const original = served(copy, topic, queueId).find(isCopy);
  // With another retry count, it may or may not be this message's copy.
  const position =
    Number(original.physicalOffset) + (name.includes('ipv6') ? 87 : 75) + (original.sysFlag & 0x10 ? 12 : 0);
  overwrite(...inLog(copy, position), [9]);
  await roundTrip(copy, { ...RECOVER, acceptDuplicates: true }, async (result) => {
    expect(result.cost).toEqual(cost(1, 0, 1));
    const made = served(copy, topic, queueId).at(-1);
    const lasting = ({ properties, ...rest }) => ({
      ...rest,
      ...{ queueOffset: 0, physicalOffset: 0, storeTimestamp: 0, totalSize: 0, tagsCode: 0 },
      properties: [...properties].map(([key, value]) => (key === '__CRC32#' ? key : [key, value])),
    });
    expect(lasting(made)).toEqual(lasting(original));
  });
});

test('log and queue files roll over, into a file made ahead and into new ones', async () => {
  const fields = { properties: { REAL_QID: 3, TAGS: 'paid' } };
  const builder = new StoreBuilder(8192);
  const copy = clamped((each) => each.parkMany(230, 1, fields), { builder });
  const next = String(builder.end - (builder.end % 8192) + 8192).padStart(20, '0');
  fs.writeFileSync(copy.file('commitlog', next), Buffer.alloc(8192));
  await roundTrip(copy, RECOVER, async () => {
    expect(bodiesOf(served(copy, 'orders', 3))).toEqual(bodiesOf(served(copy, SCHEDULE)).slice(0, 230));
    expect(
      (await verify(copy.store)).findings.filter(({ code }) => code.match(/^(queue|commitlog|segment|delay)/)),
    ).toEqual([]);
    expect(served(copy, 'orders', 3)[0].tagsCode).toBe(3433164);
  });
});

test('old records after the end are cleared, and the store time does not step back', async () => {
  const builder = new StoreBuilder();
  const copy = clamped((each) => each.parkMany(2, 1), { builder });
  const offset = builder.end + 5000;
  overwrite(...inLog(copy, offset), encodeRecord({ topic: 'orders', offset, time: 1 }));
  stopClock(builder.time - HOUR);
  expect((await repair(copy, RECOVER)).notes).toContainEqual(expect.stringContaining('1 old record'));
  expect((await verify(copy.store)).findings.filter(({ code }) => code.startsWith('commitlog'))).toEqual([]);
  expect(served(copy, SCHEDULE).at(-1).storeTimestamp).toBe(builder.time);
});

test('what is not yet due is parked again for its own time, and the pair counts as one', async () => {
  const builder = new StoreBuilder();
  const old = builder.park(1, { delay: HOUR });
  builder.cutQueue(SCHEDULE, 0);
  builder.time += 600_000;
  builder.park(1, { delay: HOUR });
  const copy = builder.write({ cursors: { 1: 0 } });
  stopClock(builder.time + 1500);
  await roundTrip(copy, RECOVER, async ({ steps }) => {
    expect(steps).toMatchObject([{ kind: 'append', description: expect.stringContaining('up to 10m late') }]);
    const again = served(copy, SCHEDULE)[1];
    expect(again.properties.get('MQSTORE_RECOVERED')).toBe('0');
    expect(Math.floor((again.tagsCode - old.time - HOUR) / 1000)).toBe(0);
    expect((await verify(copy.store)).delayLevels).toMatchObject([{ delivered: 0, pending: 2, skipped: 0 }]);
  });
});

test("the broker's copy goes to the new record, and a retry that inherits the mark is a message of its own", async () => {
  const builder = new StoreBuilder();
  const old = builder.park(1);
  builder.cutQueue(SCHEDULE, 0);
  const again = { body: old.body, born: old.born, properties: { ...old.properties, MQSTORE_RECOVERED: old.offset } };
  builder.deliver(builder.park(1, again));
  builder.park(1, { ...again, retries: 1 });
  const { delayLevels } = await verify(builder.write({ cursors: { 1: 1 } }).store);
  expect(delayLevels).toMatchObject([{ delivered: 1, pending: 1, skipped: 0 }]);
});

test('stale messages stay out, and a stalled level is repaired in the same run', async () => {
  const builder = new StoreBuilder();
  const [first, second] = [builder.parkMany(2, 1), builder.parkMany(2, 2)];
  const skipOlderThan = new Date((builder.time += HOUR));
  first.push(...builder.parkMany(3, 1));
  second.push(...builder.parkMany(3, 2));
  builder.deliver(first.at(-1));
  builder.parkMany(4, 3);
  const copy = builder.write({ cursors: { 1: 5, 2: 5, 3: 999 } });
  expect((await planDelayRepair(copy.store, { ...RECOVER, level: 2 })).cost).toEqual(cost(5));
  await roundTrip(copy, { ...RECOVER, skipOlderThan }, (result) => {
    expect(result).toMatchObject({ cost: cost(2 + 3 + 4), skippedEarlier: 4, losses: [] });
    expect(cursorsOf(copy)).toEqual({ 1: 5, 2: 2, 3: 0 });
  });
});

test.each([
  ['no longer exist', { REAL_TOPIC: 'dropped' }],
  ["broker's own topics", { REAL_TOPIC: 'RMQ_SYS_TRANS_HALF_TOPIC' }],
  ['no valid REAL_TOPIC', { REAL_TOPIC: '../../outside' }],
  ['no valid REAL_TOPIC', { REAL_QID: 'x' }],
])('neither a copy nor the cursor reaches a message with a note of "%s"', async (note, properties) => {
  const builder = new StoreBuilder();
  builder.park(1);
  builder.park(1, { properties });
  builder.park(1);
  const copy = builder.write({ cursors: { 1: 3 } });
  const result = await repair(copy, RECOVER);
  expect(result).toMatchObject({ cost: cost(2), skippedEarlier: 1, notes: [expect.stringContaining(note)] });
  expect([cursorsOf(copy), served(copy).length]).toEqual([{ 1: 2 }, 1]);
});

test.each([
  ['light queues', { INNER_MULTI_DISPATCH: '%LMQ%a' }, () => {}],
  ['a batch queue', {}, (copy) => fs.mkdirSync(copy.file('batchconsumequeue/other'), { recursive: true })],
])('a message for %s is left to the broker, and due at once', async (_, properties, prepare) => {
  const park = (builder) => builder.park(1, { properties: { REAL_TOPIC: 'other', ...properties } });
  const copy = clamped(park, { topics: ['orders', 'other'] });
  prepare(copy);
  await repair(copy, RECOVER);
  const again = served(copy, SCHEDULE)[2];
  expect([again.tagsCode, served(copy, 'other')]).toEqual([again.storeTimestamp, []]);
});

const withConf = (text) => (copy) => (fs.writeFileSync(copy.conf, text), { conf: copy.conf });

test.each([
  ['store-is-slave', withConf('brokerRole=SLAVE\nbrokerId=1')],
  ['would-fork-log', withConf('duplicationEnable=true')],
  ['would-fork-log', withConf('enableControllerMode=true')],
  ['would-fork-log', (copy) => fs.writeFileSync(copy.file('config/delayOffset.json.bak'), '{"offsetTable":{1:3}}')],
  ['skips-uncertain', withConf('enableSlaveActingMaster=true\nenableRemoteEscape=true')],
  ['queues-disagree', (copy) => overwrite(...inQueue(copy, 'orders', 0, 0), Buffer.alloc(20))],
  ['log-incomplete', (copy) => overwrite(...inLog(copy, Number(served(copy, SCHEDULE)[2].physicalOffset) + 27), [0])],
])('%s (%#)', async (code, prepare) => {
  const copy = clamped((builder) => builder.parkMany(2, 1));
  const options = { recoverSkipped: true, ...prepare(copy) };
  expect((await refusal(copy, () => repair(copy, options))).code).toBe(code);
});

test('moving a cursor back forks nothing, so controller mode allows it', async () => {
  const copy = open('stalled-4.5.2');
  setCursors(copy, { 1: 5, 3: 70, 4: 143 });
  expect((await repair(copy, { ...RECOVER, ...withConf('enableControllerMode=true')(copy) })).cost).toEqual(cost(113));
});

test('a run that reaches its limit leaves the rest to the next', async () => {
  const copy = clamped((builder) => builder.parkMany(10, 1));
  const survey = await surveyStore(readLayout(copy.store, {}), [], RECOVER, { from: 0, forRebuild: true });
  const [levels, edits] = [analyseLevels(survey), new Edits(copy.store)];
  const part = planDelayPart({
    survey,
    levels,
    selected: levels,
    options: RECOVER,
    edits,
    advise: String,
    mostAppended: 500,
  });
  const plan = await joinParts({ ...basisOf('repair-delay', survey, [], {}), findings: [] }, edits, [part]);
  expect(plan).toMatchObject({ cost: cost(4), notes: [expect.stringContaining('6 messages for now')] });
  await applyRepair(plan);
  expect((await repair(copy, RECOVER)).cost).toEqual(cost(6));
  expect(new Set(bodiesOf(served(copy))).size).toBe(11);
});

test('after any history, what is served and what the cursor will reach is each message once', async () => {
  const actions = fc.array(fc.constantFrom('park', 'park', 'twin', 'twin', 'deliver', 'deliver', 'skip', 'reset'), {
    minLength: 8,
    maxLength: 25,
  });
  const property = fc.asyncProperty(actions, fc.boolean(), async (history, isKilled) => {
    const builder = new StoreBuilder();
    const all = [];
    let [queue, cursor] = [[], 0];
    for (const action of ['park', 'deliver', ...history]) {
      if (action === 'deliver' && cursor < queue.length) builder.deliver(queue[cursor++]);
      if (action === 'skip') cursor = queue.length;
      if (action === 'reset') [queue, cursor] = [[], builder.cutQueue(SCHEDULE, 0) ?? 0];
      if (action !== 'park' && action !== 'twin') continue;
      queue.push(builder.park(1, action === 'twin' ? { body: 'tick', born: 5, properties: {} } : {}));
      all.push(queue.at(-1).body);
    }
    const copy = builder.write({ cursors: queue.length > 0 ? { 1: isKilled ? 0 : cursor } : {} });
    await repair(copy, { ...RECOVER, ...withConf('')(copy) });
    const [{ cursor: resumesAt, skipped }] = (await verify(copy.store)).delayLevels;
    const coming = served(copy, SCHEDULE).slice(Number(resumesAt ?? 0));
    expect(bodiesOf([...served(copy), ...coming]).sort()).toEqual(all.sort());
    expect(skipped).toBe(0);
    expect((await planDelayRepair(copy.store, RECOVER)).steps).toEqual([]);
  });
  await fc.assert(property, { numRuns: 20, seed: 5 });
});

test('where the log may not be appended to, the refusal names resend', async () => {
  const copy = clamped((builder) => builder.park(1));
  const planned = repair(copy, { ...RECOVER, ...withConf('enableControllerMode=true')(copy) });
  await expect(planned).rejects.toThrow(/mqstore resend .* --undelivered --fate skipped --json/);
});

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { Writable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { LineWriter } from '../../src/cli/commands/dump.js';
import { main } from '../../src/cli/main.js';
import { dump, verify } from '../../src/index.js';
import { overwrite } from '../support/damage/common.js';
import { unpack } from '../support/fixtures.js';
import { runInProcess } from '../support/in-process.js';
import { collect, inLog, open, PLAIN_HEALTHY, TROUBLED } from '../support/samples.js';
import { StoreBuilder } from '../support/store-builder.js';

const run = (...args) => runInProcess(['dump', ...args]);
const linesOf = ({ stdout }) => stdout.split('\n').slice(0, -1).map(JSON.parse);
const offsetsOf = (lines) => lines.map(({ commitLogOffset }) => commitLogOffset);
const bodyOf = ({ body, bodyBase64 }) => (body === undefined ? Buffer.from(bodyBase64, 'base64') : Buffer.from(body));

test.each([...PLAIN_HEALTHY, ...TROUBLED, 'rocksdb-5.3.3'])(
  "--json agrees with the broker's decoder on %s",
  async (name) => {
    const { store, options, records } = open(name);
    const result = await run(store, '--json', ...(options.logDirs ?? []).flatMap((dir) => ['--log-dir', dir]));
    expect(result).toMatchObject({ status: 0, stderr: '' });
    const expected = records();
    const lines = linesOf(result).map((line, i) => {
      const fields = { ...line, body: undefined, bodyBase64: undefined, fieldsCRC: undefined };
      if (createHash('sha256').update(bodyOf(line)).digest('hex') !== line.bodySha256) fields.body = 'another body';
      // The 5.x decoder clears the compressed bit, and no decoder inflates a zlib body that is flagged as LZ4.
      if (/-5\./.test(name) && expected[i]?.sysFlag === (line.sysFlag & ~1)) fields.sysFlag &= ~1;
      if (expected[i]?.bodySha256 === undefined && (line.sysFlag & 0x701) === 0x101) fields.bodySha256 = undefined;
      return fields;
    });
    expect(lines).toEqual(expected);
  },
);

test('each filter keeps what it names', async () => {
  const { store, records, file } = unpack('healthy-4.9.7');
  const all = records();
  const { storeTimestamp: time, commitLogOffset: offset, properties } = all[300];
  const iso = new Date(time).toISOString();
  const saved = { 0: 120, 1: 117, 3: 5 };
  fs.writeFileSync(file('config/consumerOffset.json'), JSON.stringify({ offsetTable: { 'orders@billing': saved } }));
  for (const [args, keeps] of [
    [['--topic', 'orders', '--queue', '2'], (r) => r.topic === 'orders' && r.queueId === 2],
    [['--tag', 'created'], (r) => r.properties.TAGS === 'created'],
    [['--key', 'plain-7'], (r) => r.properties.KEYS === 'plain-7'],
    [['--key', properties.UNIQ_KEY], (r) => r.properties.UNIQ_KEY === properties.UNIQ_KEY],
    [['--since', iso, '--until', iso], (r) => r.storeTimestamp === time],
    [['--from-offset', `${offset + 1}`, '--limit', '2'], (_, i) => i === 301 || i === 302],
    [
      ['--topic=orders', '--queue=1', '--from-queue-offset=101'],
      (r) => r.topic === 'orders' && r.queueId === 1 && r.queueOffset >= 101,
    ],
    [['--unconsumed-by', 'billing'], (r) => r.topic === 'orders' && r.queueOffset >= (saved[r.queueId] ?? 0)],
  ]) {
    const expected = offsetsOf(all.filter(keeps));
    expect(expected.length, args.join(' ')).toBeGreaterThan(0);
    expect(offsetsOf(linesOf(await run(store, '--json', ...args))), args.join(' ')).toEqual(expected);
  }
});

test('the records of a queue that was removed by hand are still found', async () => {
  const { store, records } = unpack('hand-fixed-4.5.2');
  const expected = records().filter(({ topic, queueId }) => topic === 'SCHEDULE_TOPIC_XXXX' && queueId === 2);
  const found = await run(store, '--json', '--topic', 'SCHEDULE_TOPIC_XXXX', '--queue', '2');
  expect(offsetsOf(linesOf(found))).toEqual(offsetsOf(expected));
});

test.each([
  ['stalled-4.5.2', { stuck: 113 }],
  ['hand-fixed-4.5.2', { skipped: 113 }],
  ['healthy-4.9.7', { pending: 9 }],
])('--undelivered on %s', async (name, fates) => {
  const { store } = unpack(name);
  const lines = linesOf(await run(store, '--json', '--undelivered'));
  const [[fate, total]] = Object.entries(fates);
  expect(lines.map((line) => line.fate)).toEqual(Array(total).fill(fate));
  expect(offsetsOf(lines)).toEqual(offsetsOf(lines).sort((a, b) => a - b));
  const { realTopic, realQueueId } = lines[0];
  expect(lines[0]).toMatchObject({ level: lines[0].queueId + 1, realTopic: lines[0].properties.REAL_TOPIC });
  expect(
    linesOf(await run(store, '--json', '--undelivered', '--topic', realTopic, '--queue', `${realQueueId}`)),
  ).toEqual(
    lines.filter(({ properties }) => properties.REAL_TOPIC === realTopic && properties.REAL_QID === `${realQueueId}`),
  );
});

test('--undelivered gives the slots that a clamp skipped, and the due time in each unit', async () => {
  const clamped = unpack('clamped-4.9.7');
  const entries = await collect(dump(clamped.store, { undelivered: true }));
  const skipped = entries.filter(({ undelivered }) => undelivered.fate === 'skipped' && undelivered.level === 3);
  expect(skipped.map(({ record }) => Number(record.queueOffset))).toEqual(Array.from({ length: 15 }, (_, i) => 20 + i));
  const { delayLevels } = await verify(clamped.store);
  expect(entries.length).toBe(delayLevels.reduce((sum, each) => sum + each.pending + each.stuck + each.skipped, 0));

  const builder = new StoreBuilder();
  const parked = [builder.park(1, { delay: 7000 }), builder.park(1, { delay: 9000 })];
  const due = await collect(dump(builder.write({ cursors: { 1: 0 } }).store, { undelivered: true }));
  expect(due.map(({ undelivered }) => undelivered.dueAt)).toEqual([parked[0].time + 7000, parked[1].time + 9000]);
});

test('damage is stepped over, and told on stderr alone', async () => {
  const copy = unpack('healthy-4.9.7');
  const all = copy.records();
  const [file, position] = inLog(copy, all[10].commitLogOffset);
  overwrite(file, position + 90, 'XXXX');
  fs.rmSync(inLog(copy, 65536)[0]);
  const result = await run(copy.store, '--json');
  const isLeft = ({ commitLogOffset }, i) => i !== 10 && commitLogOffset >> 16 !== 1;
  expect(offsetsOf(linesOf(result))).toEqual(offsetsOf(all.filter(isLeft)));
  expect(result.stderr).toContain(`at physical offset ${all[10].commitLogOffset}: the body's CRC`);
  expect(result.stderr).toMatch(/64.0 KiB at physical offset 65536: no log file holds it[^]*in 2 places.*--log-dir/);
  expect(result.status).toBe(0);
});

test('what a store holds stays text, and a binary body stays whole', async () => {
  const builder = new StoreBuilder();
  const binary = Buffer.from([0, 0xff, 0x1b, 0x80]);
  const nasty = '\x1b[2J\x9b\u202e\n';
  builder.put(`t${nasty}`, { body: `b${nasty}`, properties: { TAGS: nasty, KEYS: nasty }, slot: 2n ** 62n + 1n });
  builder.put('orders', { body: binary });
  builder.put('orders', { body: 'not zlib', sysFlag: 1 });
  const { store } = builder.write();
  const [table, json] = [await run(store), await run(store, '--json')];
  for (const { stdout } of [table, json]) expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(table.stdout.split('\n').slice(2)).toEqual([
    expect.stringContaining('b\\u001b[2J'),
    expect.stringContaining('(4 B, binary)'),
    expect.stringContaining('cannot be inflated'),
    '3 records.',
    '',
  ]);
  expect(json.stdout).toContain('"queueOffset":4611686018427387905,');
  expect(linesOf(json).map(bodyOf)).toEqual([Buffer.from(`b${nasty}`), binary, Buffer.from('not zlib')]);
  expect(linesOf(json)[2]).toMatchObject({ bodyCompressed: true });
  expect(linesOf(json)[2]).not.toHaveProperty('bodySha256');
});

test('a slip gets a hint, and a failure is one JSON line', async () => {
  const { store } = unpack('healthy-4.9.7');
  for (const [args, status, text] of [
    ['--topic odrers', 0, 'Did you mean orders?'],
    ['--topic orders --queue 9', 0, 'has no queue 9'],
    ['--topic orders --queue 1 --from-offset 101', 0, 'give --from-queue-offset 101'],
    ['--from-offset 99999999', 0, 'past the log'],
    ['--unconsumed-by biling', 2, 'Did you mean billing?'],
    ['--unconsumed-by nobody', 2, 'Its groups: auditor, billing'],
    ['--until 2020-01-01', 0, 'first record was stored later'],
    ['--since 2200-01-01', 0, 'newest record in a queue was stored earlier'],
    ['--unconsumed-by billing --topic payments', 0, 'has no offset on payments'],
    ['--from-queue-offset 5', 2, 'needs --topic and --queue'],
    ['--since 1h --until 2h', 2, 'later than --until'],
    ['--topic a --topic b', 2, 'only once'],
    ['--limit many', 2, 'whole number'],
  ]) {
    const result = await run(store, '--json', ...args.split(' '));
    expect(result.status, args).toBe(status);
    if (status === 0) expect(result.stderr, args).toContain(text);
    else
      expect(linesOf(result), args).toMatchObject([{ ok: false, error: { message: expect.stringContaining(text) } }]);
  }
});

test('a signal ends the loop', async () => {
  const controller = new AbortController();
  const entries = dump(unpack('healthy-4.9.7').store, { signal: controller.signal })[Symbol.asyncIterator]();
  await entries.next();
  controller.abort(new Error('enough'));
  await expect(entries.next()).rejects.toThrow('enough');
});

test('nothing more is written until a slow reader has caught up', async () => {
  const waiting = [];
  const writer = new LineWriter(new Writable({ highWaterMark: 16, write: (_, __, done) => waiting.push(done) }));
  writer.add('x'.repeat(100));
  const flushed = vi.fn();
  const flush = writer.flush().then(flushed);
  await setImmediate();
  expect(flushed).not.toHaveBeenCalled();
  waiting.shift()();
  await flush;
});

test.each([
  ['ENOSPC', 2, 'mqstore: Cannot write the output: the disk is full. What was written is incomplete.\n'],
  ['EPIPE', 0, ''],
])('output that fails with %s ends the dump', async (code, status, stderr) => {
  const { store } = unpack('healthy-4.9.7');
  const write = vi.fn((_, __, done) => done(Object.assign(new Error(code), { code })));
  const stdout = new Writable({ write });
  let said = '';
  const spies = [
    vi.spyOn(process, 'stdout', 'get').mockReturnValue(stdout),
    vi
      .spyOn(process, 'stderr', 'get')
      .mockReturnValue(new Writable({ write: (text, _, done) => done(void (said += text)) })),
    // The exit code of this process is not ours to set.
    vi.spyOn(process, 'once').mockReturnValue(process),
  ];
  try {
    expect(await main(['dump', store, '--json'])).toBe(status);
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
  expect(said).toBe(stderr);
  expect(write).toHaveBeenCalledOnce();
});

import { createHmac } from 'node:crypto';
import fs from 'node:fs';
import { gzipSync, inflateSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { readCredentials } from '../../src/cli/credentials.js';
import { decodeAnswer } from '../../src/formats/remoting.js';
import { resend } from '../../src/index.js';
import { exportLineOf } from '../../src/store/export-line.js';
import { toExactJson } from '../../src/formats/exact-json.js';
import { run } from '../support/cli.js';
import { setOffset } from '../support/damage/config.js';
import { exportOf, saved } from '../support/exports.js';
import { frameOf, mockCluster, serve } from '../support/mock-cluster.js';
import { open } from '../support/samples.js';

const orders = (limit = 20) => exportOf(open('healthy-4.9.7'), '--topic', 'orders', '--limit', `${limit}`);
const keysOf = (messages) => messages.map(({ properties }) => properties.KEYS);
const failure = (file, options) =>
  resend(file, { waitMs: 0, ...options }).then(
    () => ({ code: 'none' }),
    (error) => error,
  );

let nextOffset = 0n;
function lineOf(topic, properties, { marks, ...fields } = {}) {
  const host = { address: '192.0.2.1', port: 10911 };
  const record = {
    ...{ topic, queueId: 0, queueOffset: 0n, physicalOffset: nextOffset++, totalSize: 100, flag: 0, sysFlag: 0 },
    ...{ bodyCRC: 0, bornTimestamp: 1, storeTimestamp: 2, bornHost: host, storeHost: host, reconsumeTimes: 0 },
    ...{ preparedTransactionOffset: 0n, body: Buffer.from('body'), ...fields },
    properties: new Map(Object.entries({ UNIQ_KEY: properties.KEYS ?? 'none', ...properties })),
  };
  return `${toExactJson(exportLineOf(record, marks))}\n`;
}
const fileOf = (...lines) => saved(lines.join(''));
const PARKED = { REAL_TOPIC: 'orders', REAL_QID: '2' };

describe('what is sent', () => {
  test('every message of a whole log once, with its fields, and each queue in order', async () => {
    const { file, lines } = await exportOf(open('healthy-5.3.3'));
    const { namesrv, stored } = await mockCluster({
      topics: ['orders', 'payments', 'audit-log_v2'],
      readers: ['other'],
    });
    const { leftOut } = await resend(file, { namesrv });
    const isSend = ({ topic, properties }) =>
      ['orders', 'payments', 'audit-log_v2'].includes(topic) && !properties.REAL_TOPIC;
    for (const topic of ['orders', 'audit-log_v2']) {
      const ours = (each) => each.topic === topic && each.queueId === 0;
      const plain = new Set(keysOf(lines.filter(isSend)));
      expect(keysOf(stored.filter(ours)).filter((key) => plain.has(key))).toEqual(
        keysOf(lines.filter(isSend).filter(ours)),
      );
    }
    expect(new Set(keysOf(stored)).size).toBe(stored.length);
    expect(keysOf(stored)).toEqual(expect.arrayContaining(['l25-0', 'tx-commit']));
    expect(keysOf(stored).filter((key) => /^tx-(open|rollback)/.test(key))).toEqual([]);
    expect(leftOut.map(({ reason }) => reason).sort()).toEqual(['not-a-message', 'same-message', 'transaction']);
    for (const { properties, body, fields } of stored) {
      const line = lines.find((each) => each.properties.KEYS === properties.KEYS);
      expect(properties).toMatchObject({ UNIQ_KEY: line.properties.UNIQ_KEY });
      expect(Object.keys(properties).filter((name) => /^(REAL_|TRAN_|WAIT)/.test(name))).toEqual([]);
      expect((fields.f & 1 ? inflateSync(body) : body).toString(line.body === undefined ? 'base64' : 'utf8')).toBe(
        line.body ?? line.bodyBase64,
      );
    }
  });

  test('of transactions, only those that are open, and only on request', async () => {
    const half = (key, queueOffset) =>
      lineOf('RMQ_SYS_TRANS_HALF_TOPIC', { ...PARKED, KEYS: key, TRAN_MSG: 'true' }, { queueOffset });
    const op = (body) => lineOf('RMQ_SYS_TRANS_OP_HALF_TOPIC', {}, { body: Buffer.from(body) });
    const commit = lineOf('orders', { ...PARKED, KEYS: 'done' }, { sysFlag: 8 });
    const lines = [
      half('open', 0n),
      half('undone', 1n),
      half('done', 2n),
      half('open', 3n),
      half('undone', 4n),
      commit,
      op('2,4,'),
    ];
    for (const [openTransactions, keys] of [
      [false, ['done']],
      [true, ['done', 'open']],
    ]) {
      const { namesrv, stored } = await mockCluster();
      await resend(fileOf(...lines), { namesrv, openTransactions });
      expect(keysOf(stored).sort()).toEqual(keys);
    }
  });

  test('no timer that was cancelled, and no text of a body is tidied', async () => {
    const timer = (more) => lineOf('rmq_sys_wheel_timer', { ...PARKED, TIMER_OUT_MS: '5000', ...more });
    const body = Buffer.from(`\ufeff\u00a0订单\r\n${'x'.repeat(200_000)}`);
    const { namesrv, stored } = await mockCluster();
    const lines = [
      timer({ KEYS: 'a' }),
      timer({ TIMER_DEL_UNIQKEY: 'orders+a' }),
      lineOf('orders', { KEYS: 'b' }, { body }),
    ];
    await resend(fileOf(...lines), { namesrv });
    expect(stored.map((each) => [each.properties.KEYS, each.body.equals(body)])).toEqual([['b', true]]);
  });

  test('each message of an inner batch', async () => {
    const { file, lines } = await exportOf(open('batch-5.3.3'));
    const { namesrv, stored } = await mockCluster({ topics: lines.map(({ topic }) => topic) });
    await resend(file, { namesrv });
    expect(lines.some(({ properties }) => properties.INNER_NUM > 1)).toBe(true);
    expect(new Set(keysOf(stored)).size).toBeGreaterThan(lines.length);
    expect(stored.filter(({ properties, fields }) => properties.INNER_NUM || fields.f > 1)).toEqual([]);
  });

  test.each([
    ['a timer', 'timerWheelEnable=true', 90_000, (dueAt) => ({ TIMER_DELIVER_MS: `${dueAt + 1}` })],
    ['the next longer level', 'messageDelayLevel=1s 1m 2m 1h', 90_000, () => ({ DELAY: '3' })],
    ['nothing once it is due', 'timerWheelEnable=true', -5000, () => ({})],
  ])('a due time becomes %s', async (_, conf, wait, expected) => {
    const dueAt = Math.floor((Date.now() + wait) / 1000) * 1000;
    const { namesrv, stored } = await mockCluster({ conf });
    await resend(
      fileOf(
        lineOf('SCHEDULE_TOPIC_XXXX', { ...PARKED, KEYS: 'k', DELAY: '9' }, { marks: { fate: 'skipped', dueAt } }),
      ),
      { namesrv },
    );
    const { UNIQ_KEY, KEYS, MQSTORE_RESENT, ...rest } = stored[0].properties;
    expect([UNIQ_KEY, KEYS, MQSTORE_RESENT.split('@')[1], stored[0].queueId, rest]).toEqual([
      'k',
      'k',
      '2',
      2,
      expected(dueAt),
    ]);
  });

  test('one that is due too late for the broker waits for a later run', async () => {
    const late = lineOf('rmq_sys_wheel_timer', { ...PARKED, TIMER_OUT_MS: `${Date.now() + 3 * 3_600_000}` });
    const { namesrv } = await mockCluster({ conf: 'brokerName=a' });
    const report = await resend(fileOf(late, lineOf('orders', {})), { namesrv });
    expect(report).toMatchObject({ ok: false, sent: 1, left: 1, leftOut: [{ reason: 'too-far-ahead' }] });
  });
});

describe('who gets it', () => {
  const dead = () => lineOf('%DLQ%billing', { RETRY_TOPIC: 'orders', KEYS: 'dead' }, { reconsumeTimes: 17 });
  const popped = () =>
    lineOf('%RETRY%my_group_my_orders', { '1ST_POP_TIME': '1', KEYS: 'popped' }, { reconsumeTimes: 2 });

  test.each([
    [dead, { readers: ['billing'] }, {}, ['orders', undefined, '0']],
    [dead, { readers: ['billing', 'auditor'], conf: 'brokerName=a' }, {}, ['%RETRY%billing', 'orders', '0']],
    [dead, { readers: ['auditor'] }, { allGroups: true }, ['orders', undefined, '0']],
    [dead, {}, { group: 'debug', topicMap: { orders: 'payments' } }, ['%RETRY%debug', 'payments', '0']],
    [
      dead,
      { conf: 'timerWheelEnable=true\nenableRetryTopicV2=true' },
      { group: 'billing', pop: true },
      ['%RETRY%billing+orders', undefined, '0'],
    ],
    [popped, { topics: ['my_orders'], readers: ['other'] }, {}, ['%RETRY%my_group_my_orders', undefined, '2']],
    [
      popped,
      { topics: ['my_orders', '%RETRY%my_group'], readers: ['other'] },
      {},
      ['%RETRY%my_group', 'my_orders', '2'],
    ],
  ])(
    '%# a retry or a dead letter goes where no other group gets a repeat',
    async (line, cluster, options, expected) => {
      const { namesrv, stored } = await mockCluster(cluster);
      await resend(fileOf(line()), { namesrv, ...options });
      expect(stored.map(({ topic, properties, fields }) => [topic, properties.RETRY_TOPIC, fields.j])).toEqual([
        expected,
      ]);
    },
  );

  test("with --group, other groups' retries stay out, and a skipped message is not marked as delivered", async () => {
    const skipped = lineOf('SCHEDULE_TOPIC_XXXX', { ...PARKED, KEYS: 'skipped' }, { marks: { fate: 'skipped' } });
    const { namesrv, stored } = await mockCluster();
    await resend(fileOf(dead(), skipped), { namesrv, group: 'auditor' });
    expect(stored.map(({ properties }) => [properties.KEYS, properties.MQSTORE_RESENT])).toEqual([
      ['skipped', undefined],
    ]);
  });

  test('the broker that had it, if the name server names that one, and never an address from the export', async () => {
    const { namesrv, stored, addresses } = await mockCluster({ brokers: 3 });
    const visits = vi.fn();
    const at = (address) => ({ storeHost: { address: '127.0.0.1', port: Number(address.split(':')[1]) } });
    const stranger = await serve(visits);
    const lines = [0, 1, 2, 3].flatMap((queueId) =>
      [addresses[2], stranger].map((address) => lineOf('orders', { KEYS: address }, { ...at(address), queueId })),
    );
    await resend(fileOf(...lines), { namesrv });
    const brokersOf = (key) =>
      new Set(stored.filter(({ properties }) => properties.KEYS === key).map(({ broker }) => broker));
    expect([brokersOf(addresses[2]), brokersOf(stranger).size, visits.mock.calls]).toEqual([new Set([2]), 3, []]);
  });
});

describe('before anything is sent', () => {
  test('a dry run names missing topics and oversize messages, and a run refuses', async () => {
    const { namesrv, stored } = await mockCluster({ conf: 'timerWheelEnable=true\nmaxMessageSize=1000' });
    const file = fileOf(
      lineOf('orders', {}),
      lineOf('gone', {}),
      lineOf('orders', {}, { body: Buffer.alloc(1001, 'x') }),
    );
    const { status, stdout } = await run(['resend', file, '--namesrv', namesrv, '--dry-run']);
    expect([status, stdout]).toEqual([
      1,
      expect.stringMatching(/orders +all groups +broker-0 +2 [^]*1 message \(line 3\)[^]*topic gone/),
    ]);
    expect(await failure(file, { namesrv })).toMatchObject({ name: 'RefusalError', code: 'message-too-large' });
    expect([stored, fs.existsSync(`${file}.progress`)]).toEqual([[], false]);
  });

  test('a cut or edited export gets the number of its line', async () => {
    const store = open('stalled-4.5.2');
    setOffset(store, 'orders@billing', 0, 9999);
    const { text } = await exportOf(store, '--owed-to', 'billing', '--queue', '0');
    const lines = text.trimEnd().split('\n');
    const edited = (edit) => lines.with(4, edit(lines[4])).join('\n');
    const { namesrv, stored } = await mockCluster();
    for (const [content, line] of [
      [lines.slice(0, 7).join('\n').slice(0, -30), 7],
      [lines.slice(0, 7).join('\n'), 7],
      [lines.toSpliced(3, 1).join('\n'), lines.length - 1],
      [edited((each) => each.replace('note', 'nota')), 5],
      [edited((each) => each.replace('"REAL_TOPIC":"orders"', '"REAL_TOPIC":"payments"')), 5],
      [edited(() => '[]'), 5],
      [edited(() => '{"ok":false,"error":{}}'), 5],
      [gzipSync(text).subarray(0, 3000), expect.any(Number)],
      [(await exportOf(open('stalled-4.5.2'), '--no-body')).text, 1],
    ]) {
      const error = await failure(saved(content), { namesrv });
      expect([error.code, error.line, error.message]).toEqual([
        'export-invalid',
        line,
        expect.stringContaining(`Line ${error.line} `),
      ]);
    }
    expect(stored).toEqual([]);
  });

  test('an export reads the same however it was saved', async () => {
    const { text, lines } = await orders(5);
    const sorted = (value) =>
      value?.constructor === Object
        ? Object.fromEntries(
            Object.entries(value)
              .sort()
              .map(([key, each]) => [key, sorted(each)]),
          )
        : value;
    const older = lines
      .map((line) => JSON.stringify({ ...line, fieldsCRC: undefined, bodySha256: undefined }))
      .join('\n');
    for (const content of [
      `\ufeff${text.replaceAll('\n', ' \r\n')}\r\n`,
      Buffer.from(`\ufeff${text}`, 'utf16le'),
      gzipSync(text),
      lines.map((line) => JSON.stringify(sorted(line))).join('\n'),
      older,
    ]) {
      const { namesrv, stored } = await mockCluster();
      await resend(saved(content), { namesrv });
      expect(stored.map(({ body }) => body.toString()).sort()).toEqual(lines.map(({ body }) => body).sort());
    }
  });
});

describe('a run that meets trouble', () => {
  test('FLUSH_SLAVE_TIMEOUT is stored, a busy broker is tried again, and a lost answer is a possible repeat', async () => {
    const { file, lines } = await exportOf(open('healthy-4.9.7'), '--topic', 'orders', '--queue', '0', '--limit', '6');
    const answers = [
      (store) => store(12),
      () => ({ code: 2, remark: '[TIMEOUT_CLEAN_QUEUE]broker busy' }),
      () => ({ code: 14 }),
      (store) => store() && 'drop',
    ];
    const { namesrv, stored } = await mockCluster({ onSend: (store) => (answers.shift() ?? (() => store()))(store) });
    expect(await resend(file, { namesrv })).toMatchObject({ sent: 6, possibleRepeats: 1 });
    expect(keysOf(stored)).toEqual(keysOf(lines.toSpliced(1, 0, lines[1])));
  });

  test('a broker that stays busy is named, and the next run sends only the rest', async () => {
    const { file, lines } = await orders();
    let room = 7;
    const { namesrv, stored } = await mockCluster({
      onSend: (store) => (room-- > 0 ? store() : { code: 14, remark: 'disk full' }),
    });
    const { code, message } = await failure(file, { namesrv, waitMs: 100 });
    expect([code, message]).toEqual([
      'cluster-unavailable',
      expect.stringMatching(/broker broker-0 at 127.*disk full.* 7 messages of 20/),
    ]);
    room = Infinity;
    fs.appendFileSync(`${file}.progress`, '1 1');
    expect(await resend(file, { namesrv })).toMatchObject({ sent: 13, sentBefore: 7, possibleRepeats: 0 });
    expect(await resend(file, { namesrv })).toMatchObject({ sent: 0, sentBefore: 20 });
    expect(keysOf(stored).sort()).toEqual(keysOf(lines).sort());
  });

  test('an abort waits for the answers that are due, and a second run at the same time is refused', async () => {
    const { file } = await orders();
    const stop = new AbortController();
    let second;
    const { namesrv, stored } = await mockCluster({
      async onSend(store) {
        await (second ??= failure(file, { namesrv }));
        stop.abort(new Error('stopped'));
        return store();
      },
    });
    await expect(resend(file, { namesrv, signal: stop.signal })).rejects.toThrow('stopped');
    expect((await second).code).toBe('resend-running');
    expect(await resend(file, { namesrv })).toMatchObject({ sentBefore: 4, possibleRepeats: 0 });
    expect(stored).toHaveLength(20);
  });

  test('progress counts only for the same export, cluster and names', async () => {
    const [{ file }, other] = [await orders(3), await orders(4)];
    const [{ namesrv }, elsewhere] = [await mockCluster(), await mockCluster()];
    await resend(file, { namesrv });
    const progressFile = `${file}.progress`;
    for (const [path, options] of [
      [file, { namesrv: elsewhere.namesrv }],
      [file, { topicMap: { orders: 'payments' } }],
      [other.file, {}],
    ])
      expect((await failure(path, { namesrv, progressFile, ...options })).code).toBe('progress-mismatch');
    expect((await failure(file, { namesrv, progressFile: other.file })).code).toBe('progress-invalid');
    expect(await resend(file, { namesrv: `${elsewhere.namesrv};${namesrv}` })).toMatchObject({ sent: 0 });
    expect(await resend(file, { namesrv, group: 'billing' })).toMatchObject({ sent: 3 });
  });

  test('a progress file of format 1 opens', async () => {
    const file = saved(fs.readFileSync('test/fixtures/resend-v1.jsonl'));
    const progressFile = 'test/fixtures/resend-v1.progress';
    const { namesrv } = await mockCluster();
    const report = await resend(file, { namesrv: `${namesrv};127.0.0.1:9876`, progressFile, dryRun: true });
    expect(report).toMatchObject({ sentBefore: 2, left: 1, possibleRepeats: 1 });
  });

  test('a name server that is absent, empty or something else is named', async () => {
    const { file } = await orders(1);
    const [closing, web] = [
      await serve(() => 'drop'),
      await serve(() => Buffer.from('HTTP/1.1 400 Bad Request\r\n\r\n')),
    ];
    const [empty, sound] = [await mockCluster({ brokers: 0 }), await mockCluster()];
    for (const [namesrv, why] of [
      [closing, 'closed the connection'],
      [web, 'protocol'],
      [empty.namesrv, 'no running broker'],
    ])
      expect(await failure(file, { namesrv })).toMatchObject({
        code: 'cluster-unavailable',
        message: expect.stringMatching(`${namesrv}.*${why}`),
      });
    expect(await resend(file, { namesrv: `${closing};${sound.namesrv}`, waitMs: 0 })).toMatchObject({ sent: 1 });
  });

  test('--rate spaces the sends', async () => {
    const times = [];
    const { namesrv } = await mockCluster({ onSend: (store) => times.push(performance.now()) && store() });
    await resend((await orders(11)).file, { namesrv, rate: 50 });
    expect(times.at(-1) - times[0]).toBeGreaterThan(100);
  });
});

describe('secrets', () => {
  test('sign each request to a broker, and are in no output', async () => {
    const { file } = await orders(1);
    const { namesrv, stored } = await mockCluster();
    const env = { ROCKETMQ_ACCESS_KEY: 'operator', ROCKETMQ_SECRET_KEY: 'hush-hush' };
    const { stdout, stderr } = await run(['resend', file, '--namesrv', namesrv], { env });
    const [
      {
        body,
        fields: { Signature, ...fields },
      },
    ] = stored;
    const text = Object.keys(fields)
      .sort()
      .map((name) => fields[name])
      .join('');
    expect([fields.AccessKey, Signature]).toEqual([
      'operator',
      createHmac('sha1', 'hush-hush').update(text).update(body).digest('base64'),
    ]);
    expect(stdout + stderr + fs.readFileSync(`${file}.progress`)).not.toMatch(/hush|operator/);
  });

  test.each([
    '# accessKey: old\naccessKey: a\nsecretKey: b=#c\n',
    '\ufeffaccessKey = a \r\nsecretKey = b=#c\r\n',
    '{"accessKey":"a","secretKey":"b=#c"}',
    "export ROCKETMQ_ACCESS_KEY='a'\nexport ROCKETMQ_SECRET_KEY='b=#c'",
    Buffer.from('\ufeffaccessKey: a\nsecretKey: "b=#c"', 'utf16le'),
  ])('%# come from a file as people save it', async (content) => {
    expect(await readCredentials(saved(content))).toEqual({ accessKey: 'a', secretKey: 'b=#c' });
  });

  test.each(['secretKey: hush', 'accessKey: a\nsecretKey: hush\naccessKey: b'])(
    '%# are not quoted in an error',
    async (content) => {
      await expect(readCredentials(saved(content))).rejects.toMatchObject({
        code: 'bad-option',
        message: expect.not.stringContaining('hush'),
      });
    },
  );
});

test('an answer with a binary header decodes, and a damaged one fails as a FormatError', () => {
  const header = Buffer.from('000c00019d000000070000000100000002686900000008000161000000017a', 'hex');
  const frame = frameOf(header, Buffer.from('body'), 1);
  expect(decodeAnswer(frame)).toMatchObject({ code: 12, opaque: 7, version: 413, remark: 'hi', fields: { a: 'z' } });
  fc.assert(
    fc.property(fc.integer({ min: 4, max: frame.length - 1 }), fc.nat(255), (at, byte) => {
      try {
        decodeAnswer(Buffer.from(frame).fill(byte, at, at + 1));
      } catch (error) {
        expect(error.name).toBe('FormatError');
      }
    }),
    { seed: 1 },
  );
});

// What a tired person types, and what the six commands that only read have in common.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test, vi } from 'vitest';
import { Lines } from '../../src/cli/terminal.js';
import { FIXTURES } from '../support/fixtures.js';
import { runInProcess } from '../support/in-process.js';
import { StoreBuilder } from '../support/store-builder.js';

const LOG = path.join(FIXTURES, 'broker-lines.log');
const ID = 'ACEE369825E15FFD2B277E0786980000';
const HOSTILE = '<b>\x1b[31m\x9b\n\u202e`x';
const run = (...args) => runInProcess(args);

function small() {
  const builder = new StoreBuilder();
  builder.put('orders', { properties: { UNIQ_KEY: ID, KEYS: 'order-1' } });
  return builder.write();
}

test('trace and explain take the store on either side', async () => {
  const { store } = small();
  expect((await run('trace', store, ID)).output).toBe((await run('trace', ID, store)).output);
  expect((await run('trace', store)).stderr).toContain('Give the id or key');
  const { output } = await run('explain', LOG, '--store', store);
  expect((await run('explain', LOG, store)).output).toBe(output);
  expect((await run('explain', store, LOG)).output).toBe(output);
  expect((await run('explain', store)).stderr).toContain(`mqstore verify ${store}`);
});

test.each([
  [`"${ID}",`, ID],
  [`msgId=${ID}, offset=3`, ID],
  ["['order-1'],", 'order-1'],
])('trace suggests the id or key in %s', async (pasted, meant) => {
  const { store } = small();
  const { status, stdout } = await run('trace', pasted, store);
  expect([status, stdout.split('\n').at(-2)]).toEqual([1, `  Run:  mqstore trace ${meant} ${store}`]);
});

test('a text log is sent to explain', async () => {
  for (const args of [
    ['dump', LOG],
    ['info', LOG],
    ['traffic', LOG],
    ['trace', ID, LOG],
    ['trace', LOG, small().store],
  ])
    expect((await run(...args)).output, args[0]).toMatch(/mqstore explain .*broker-lines\.log/);
});

test('a wrong flag, an ambiguous zone and a span that misses the log each say what to change', async () => {
  const { store } = small();
  expect((await run('traffic', store, '--topic', 'x')).stderr).toContain('See mqstore traffic --help.');
  expect((await run('info', store, '--tz', 'CST')).stderr).toContain('several time zones');
  expect((await run('traffic', store, '--since', '2025-01-01 09:00', '--tz', '+08:00')).stdout).toContain(
    'The span was from 2025-01-01 09:00:00 +08:00. Check --tz',
  );
});

test('text from a store or a log stays text, and every document has ok', async () => {
  const builder = new StoreBuilder();
  const properties = { UNIQ_KEY: ID, KEYS: HOSTILE, TAGS: HOSTILE, RETRY_TOPIC: HOSTILE, [HOSTILE]: HOSTILE };
  for (const topic of [HOSTILE, `%RETRY%${HOSTILE}`]) builder.put(topic, { properties, body: HOSTILE, retries: 1 });
  const { store, dir, file } = builder.write({ topics: [HOSTILE] });
  const offsetTable = { [`${HOSTILE}@${HOSTILE}`]: { 0: 0 } };
  fs.writeFileSync(file('config/consumerOffset.json'), JSON.stringify({ offsetTable }));
  const inLine = HOSTILE.replace('\n', '');
  const requests = path.join(dir, 'requests');
  const request = `Completed request:RequestHeader(apiKey=PRODUCE, apiVersion=8, clientId=${inLine}, correlationId=1) -- {} from connection c;totalTime:900,requestQueueTime:0,localTime:900,remoteTime:0,throttleTime:0,responseQueueTime:0,sendTime:0`;
  fs.writeFileSync(requests, request);
  for (const args of [
    ['info', store],
    ['dump', store],
    ['trace', ID, store],
    ['traffic', store],
    ['explain', `do sync transfer other node, wait return, but failed, topic: ${inLine}\nWARN main - ${inLine}`],
    ['kafka-latency', requests],
  ]) {
    const [text, json] = [await run(...args), await run(...args, '--json')];
    for (const { output } of [text, json]) {
      expect(output, args[0]).toContain('<b>\\u001b[31m\\u009b');
      expect(output, args[0]).not.toMatch(/(?!\n)[\p{Cc}\u202e]|\n\\u202e/u);
    }
    if (args[0] !== 'dump') expect(json.json, args[0]).toMatchObject({ schemaVersion: 1, ok: true });
  }
});

test('a terminal wraps and aligns by columns, and drops no character', () => {
  vi.stubEnv('NO_COLOR', '1');
  let written = '';
  const lines = new Lines({ isTTY: true, columns: 40, write: (text) => (written += text) });
  lines.paragraph('', `${'订'.repeat(18)} a\nb 甲\u3000乙`);
  lines.table(
    ['T', 'N'],
    [
      ['订单', '1'],
      ['abcde', '2'],
    ],
    [0],
  );
  const [first, second, , ...rows] = written.split('\n');
  expect([first, second, ...rows]).toEqual(['订'.repeat(18), 'a\\u000ab 甲\u3000乙', '  订单   1', '  abcde  2', '']);
});

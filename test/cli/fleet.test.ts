import fs from 'node:fs';
import { expect, test } from 'vitest';
import { explain } from '../../src/index.js';
import { run } from '../support/cli.js';
import { editConfig } from '../support/damage/config.js';
import { setCursors } from '../support/damage/common.js';
import { runInProcess } from '../support/in-process.js';
import { open } from '../support/samples.js';

test('the report begins with the first step, and has each command once', async () => {
  const copy = open('stalled-4.5.2');
  for (const id of [0, 1]) fs.rmSync(copy.file(`consumequeue/orders/${id}`), { recursive: true });
  fs.writeFileSync(copy.file('config/topics.json'), '{');
  const { output } = await runInProcess(['verify', copy.store]);
  const { findings } = (await runInProcess(['verify', copy.store, '--json'])).json;
  expect(output.indexOf('Do first: ')).toBeLessThan(output.indexOf('Checked '));
  expect(output.match(/(?<=Run: {2}).+/g)).toEqual([...new Set(findings.flatMap(({ command }) => command ?? []))]);
});

test('--max-repeats holds up a start that repeats more', async () => {
  const copy = open('healthy-4.9.7');
  setCursors(copy, { 1: 0 });
  const check = (...flags) => runInProcess(['verify', copy.store, '--fail-on', 'start', ...flags]);
  const { status, json } = await check('--json');
  const { messages } = json.forecast.outcomes[0].effects.find(({ fate }) => fate === 'repeated');
  expect([status, (await check('--max-repeats', `${messages}`)).status]).toEqual([0, 0]);
  expect(await check('--max-repeats', `${messages - 1}`)).toMatchObject({
    status: 1,
    output: expect.stringContaining(`deliver ${messages} messages twice`),
  });
  expect((await runInProcess(['verify', copy.store, '--max-repeats', '1'])).status).toBe(2);
});

test('the metrics of many groups with odd names stay few, and stay text', async () => {
  const copy = open('healthy-4.9.7');
  const names = ['a"} 1\nevil\\', ...Array.from({ length: 300 }, (_, i) => `g${i}`)];
  const entries = names.map((name, i) => `${JSON.stringify(`orders@${name}`)}:{0:${Math.min(i, 5)}},`);
  editConfig(copy, 'consumerOffset.json', (text) =>
    text.replace('"offsetTable":{', (start) => start + entries.join('')),
  );
  const file = `${copy.dir}/info.prom`;
  expect((await runInProcess(['info', copy.store, '--metrics', file])).status).toBe(0);
  const lines = fs
    .readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .filter((line) => !line.startsWith('#'));
  expect(lines.filter((line) => !/^mqstore_\w+\{(\w+="([^"\\]|\\["\\])*",?)+\} [\d.]+$/.test(line))).toEqual([]);
  expect([lines.length, lines.some((line) => line.includes('evil'))]).toEqual([212, true]);
  expect((await runInProcess(['verify', copy.store, '--metrics', copy.file('m.prom')])).status).toBe(2);
});

test('explain says that it has read a path as text', async () => {
  expect((await explain('/var/log/store.log')).incomplete).toEqual([
    expect.stringContaining('{ path: "/var/log/store.log" }'),
  ]);
});

test('a Chinese locale changes the text, and neither commands, JSON nor the journal', async () => {
  const { store, file } = open('stalled-4.5.2');
  const env = { LC_ALL: 'zh_CN.UTF-8' };
  const [chinese, english, json] = await Promise.all(
    [[], ['--lang', 'en'], ['--json']].map((flags) => run(['verify', store, ...flags], { env })),
  );
  expect(chinese.stdout).toMatch(/错误 delay-offset-beyond-queue\n.*投递位点[^]*风险：[^]*处理：[^]*下次启动：/);
  expect(chinese.stdout.match(/mqstore .+/g)).toEqual(english.stdout.match(/mqstore .+/g));
  expect(english.stdout + json.stdout).not.toMatch(/\p{Script=Han}/u);
  expect((await run(['repair-delay', store, '--lang=zh'])).stdout).toContain('找回 113 条，丢失 0 条，重复投递 0 条');
  const [id] = fs.readdirSync(file('.mqstore')).filter((name) => /^\d/.test(name));
  expect(fs.readFileSync(file(`.mqstore/${id}/journal.json`), 'utf8')).not.toMatch(/\p{Script=Han}/u);
});

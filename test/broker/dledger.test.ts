// DLedger stores as brokers leave them under load and after a kill. Groups are in group-steps.test.ts.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { inDLedger } from '../support/dledger.js';
import { sample as sampleAt, scratch } from '../support/fixtures.js';
import { numbered, startBroker } from './harness/broker.js';
import { nodeConf, untilElected } from './harness/dledger.js';
import { startLoad } from './harness/load.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';

const SCHEDULE = 'SCHEDULE_TOPIC_XXXX';

function newNode(conf) {
  const sample = sampleAt(scratch());
  writeConf(sample, { ...SMALL_FILES, ...nodeConf(), ...conf });
  return sample;
}

async function findings(sample, ...flags) {
  const { json } = await mqstore('verify', sample, ...flags);
  expect(json.notChecked.map(({ part }) => part).join()).not.toContain('DLedger');
  if (json.live) expect(json.forecast.safe, JSON.stringify(json.forecast)).toBe(true);
  return json.findings.filter(({ severity }) => severity !== 'info');
}

/** A kill leaves these, and the next start repairs them. */
const AFTER_A_KILL = ['delay-offset-behind', 'queue-behind-log', 'commitlog-torn-tail', 'config-falls-back'];
const CUT = 'dledger-start-cuts-queues';
const isAlarm = ({ severity, code }) =>
  code !== CUT && (severity === 'error' || (/^(dledger|commitlog|queue)/.test(code) && !AFTER_A_KILL.includes(code)));

for (const release of ['4.9.7', '5.5.0']) {
  caseIf(release === '4.9.7')(
    `a DLedger broker under load, and killed, is not called damaged on ${release}`,
    async () => {
      const sample = newNode();
      const broker = await startBroker(release, sample);
      await broker.createTopic('elections', 1);
      await untilElected([broker], 'elections');
      const load = await startLoad(broker);
      for (const flags of [[], ['--quick'], []]) expect(await findings(sample, ...flags)).toEqual([]);
      await load.floodAndKill(700);
      // A kill as a file is being made leaves it empty, and that does stop an older broker: see crashes.test.ts.
      const isEmptyFile = ({ code, file }) =>
        code === 'segment-wrong-size' && fs.statSync(sample.file(file)).size === 0;
      expect((await findings(sample)).filter((each) => isAlarm(each) && !isEmptyFile(each))).toEqual([]);
    },
  );
}

const ORDERS = numbered('order', 220);
const DELAYED = numbered('delayed', 10);

/** A node that is killed when all is flushed and saved. */
async function killedAtRest(release, conf) {
  const sample = newNode(conf);
  const broker = await startBroker(release, sample, { clients: false });
  await untilElected([broker], 'elections');
  for (const topic of ['orders', 'late']) await broker.createTopic(topic, 1);
  for (const key of ORDERS.slice(0, 200)) await broker.put('orders', 0, key);
  for (const key of DELAYED) await broker.put('late', 0, key, { DELAY: '1' });
  await broker.untilServed('late', DELAYED);
  for (const key of ORDERS.slice(200)) await broker.put('orders', 0, key);
  const file = inDLedger(sample, 'checkpoint');
  const checkpoint = () => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');
  await until('all is saved as committed', () => /committedIndex=240\b/.test(checkpoint()));
  await broker.save();
  await broker.kill();
  return sample;
}

async function served(release, sample) {
  const broker = await startBroker(release, sample, { clients: false });
  await untilElected([broker], 'elections');
  await broker.untilDispatched();
  const queues = [await broker.pull('orders', 0), await broker.pull('late', 0), await broker.pull(SCHEDULE, 0)];
  await broker.kill();
  return queues.flatMap(({ messages }) => messages.map(({ properties }) => properties.KEYS));
}

// 5.5.0 goes by a mark in its checkpoint, which by default it saves once a minute.
for (const [release, conf, cuts] of [
  ['5.3.3', {}, true],
  ['5.5.0', { flushConsumeQueueThoroughInterval: 500 }, true],
  ['4.9.7', {}, false],
]) {
  caseIf(release === '5.3.3')(
    `verify says what the crash recovery of ${release} drops, and how to keep it`,
    async () => {
      const sample = await killedAtRest(release, conf);
      const all = [...ORDERS, ...DELAYED, ...DELAYED];
      const found = (await findings(sample, '--broker-version', release)).filter(({ code }) => code === CUT);
      expect(found).toMatchObject(cuts ? [{ severity: 'error' }] : []);
      const untouched = sampleAt(path.join(scratch(), 'untouched'));
      execFileSync('cp', ['-a', '--sparse=always', sample.dir, untouched.dir]);
      expect(await served(release, untouched)).toHaveLength(all.length - (found[0]?.messages ?? 0));
      if (!cuts) return;

      expect((await mqstore('repair', sample)).status).toBe(0);
      expect(await served(release, sample)).toEqual(all);
    },
  );
}

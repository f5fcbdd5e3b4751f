// What moves while a live store is read is neither damage nor a reason to leave a record out.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { BIN, run } from '../support/cli.js';
import { sample as sampleAt, scratch } from '../support/fixtures.js';
import { startBroker } from './harness/broker.js';
import { startLoad } from './harness/load.js';
import { RELEASES } from './harness/releases.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';

// The broker first saves its cursors 10 s after the start.
const AT_LEAST = { rounds: 4, newSegments: 10, seconds: 15 };

for (const release of RELEASES) {
  caseIf(release === '4.9.7')(`${release} under load is read by info, dump, trace and traffic`, async () => {
    const sample = sampleAt(scratch());
    writeConf(sample, { ...SMALL_FILES, flushDelayOffsetInterval: 200, flushConsumerOffsetInterval: 200 });
    const acknowledged = [];
    const load = await startLoad(await startBroker(release, sample), { acknowledged });

    async function answerOf(command, ...flags) {
      const { status, json, output } = await mqstore(command, sample, ...flags);
      expect([status, json?.live], output).toEqual([0, true]);
      return json;
    }
    async function dumped(...flags) {
      const args = [BIN, 'dump', sample.store, '--json', ...flags];
      const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { maxBuffer: Infinity });
      expect(stderr.replace(/^Left out: .*\n/, '')).toBe('');
      return stdout.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
    }

    const segments = () => fs.readdirSync(sample.file('commitlog')).length;
    const goal = { segments: segments() + AT_LEAST.newSegments, time: Date.now() + AT_LEAST.seconds * 1000 };
    for (let round = 0; round < AT_LEAST.rounds || segments() < goal.segments || Date.now() < goal.time; round++) {
      const plain = acknowledged.filter((key) => key.startsWith('plain'));
      const keys = new Set((await dumped('--topic', 'orders')).map(({ properties }) => properties.KEYS));
      expect(plain.filter((key) => !keys.has(key))).toEqual([]);

      const parked = await dumped('--undelivered');
      expect(parked.filter(({ fate }) => fate !== 'pending')).toEqual([]);

      const { problems, log } = await answerOf('info');
      expect(problems).toEqual([]);

      const { notes, total } = await answerOf('traffic');
      expect(notes).toEqual([]);
      expect(total.records).toBeGreaterThanOrEqual(log.records);

      const key = acknowledged.findLast((each) => each.startsWith('delayed'));
      const { status, json, stderr } = await run(['trace', key, sample.store, '--json']);
      expect([status, json.notes], stderr).toEqual([0, []]);
      expect(json.messages).toMatchObject([{ state: expect.stringMatching(/^(pending|delivered)$/), findings: [] }]);
    }
    await load.stop();
  });
}

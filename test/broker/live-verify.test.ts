// What moves while a live store is scanned is not damage.
import fs from 'node:fs';
import { expect } from 'vitest';
import { sample as sampleAt, scratch, unpack } from '../support/fixtures.js';
import { startBroker } from './harness/broker.js';
import { startLoad } from './harness/load.js';
import { PROOF_RELEASES, RELEASES } from './harness/releases.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';

// A fault that depends on timing shows in few runs. These must span many rolls of the log, and many saves of the
// cursors, which begin 10 s after the start.
const AT_LEAST = { runs: 20, newSegments: 20, seconds: 20 };

// A rate puts even a short log on a worker thread.
const WAYS = [[], ['--max-rate', '1G'], ['--quick']];

for (const release of RELEASES) {
  caseIf(release === '5.5.0')(`${release} under load verifies with no error`, async () => {
    const sample = sampleAt(scratch());
    writeConf(sample, { ...SMALL_FILES, flushDelayOffsetInterval: 200, flushConsumerOffsetInterval: 200 });
    const load = await startLoad(await startBroker(release, sample));

    const segments = () => fs.readdirSync(sample.file('commitlog')).length;
    const goal = { segments: segments() + AT_LEAST.newSegments, time: Date.now() + AT_LEAST.seconds * 1000 };
    for (let run = 0; run < AT_LEAST.runs || segments() < goal.segments || Date.now() < goal.time; run++) {
      const { status, json, output } = await mqstore('verify', sample, ...WAYS[run % WAYS.length]);
      expect(status, output).toBe(0);
      // Nor a warning, although a live broker's saved cursors always trail.
      expect([json.live, json.findings.filter(({ severity }) => severity !== 'info')]).toEqual([true, []]);
    }
    await load.stop();
  });
}

for (const release of PROOF_RELEASES) {
  // On a busy machine the kill can come after the first delivery. The last check then fails, and we try again.
  caseIf(release === '4.9.7')(`${release} killed before its first delivery is not blocked`, { retry: 3 }, async () => {
    const sample = unpack(`healthy-${release}`);
    const broker = await startBroker(release, sample, { clients: false });
    await broker.put('orders', 0, 'early');
    await broker.kill();
    const codes = async () => (await mqstore('verify', sample)).json.findings.map(({ code }) => code);
    expect(await codes()).not.toContain('delay-level-blocked');

    // The same store is blocked if its broker has run for an hour.
    fs.utimesSync(sample.file('lock'), 0, new Date(Date.now() - 3_600_000));
    expect(await codes()).toContain('delay-level-blocked');
  });
}

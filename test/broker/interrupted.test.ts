// A supervisor keeps starting the broker while a repair lies interrupted. That must cost nothing.
import fs from 'node:fs';
import { expect } from 'vitest';
import { run } from '../support/cli.js';
import { unpack } from '../support/fixtures.js';
import { failedStart } from './harness/broker.js';
import { PROOF_RELEASES } from './harness/releases.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';
import { snapshot } from './support/snapshot.js';

const FAULTY_DISK = new URL('../support/faulty-disk.js', import.meta.url).href;
const offsetsOf = (sample) => fs.readFileSync(sample.file('config/consumerOffset.json'), 'utf8');
const stateOf = (sample) => ['config', 'commitlog', 'consumequeue'].map((dir) => snapshot(sample.file(dir)));

async function killed(sample, command, ...flags) {
  const env = { KILL_BEFORE_WRITE: 'store/config/.mqstore-tmp' };
  expect((await run([command, sample.store, ...flags], { node: ['--import', FAULTY_DISK], env })).status).toBe(
    'SIGKILL',
  );
}

async function succeed(command, sample, ...flags) {
  const { status, output } = await mqstore(command, sample, ...flags);
  expect(status, output).toBe(0);
}

for (const release of PROOF_RELEASES) {
  caseIf(release === '4.9.7')(
    `offsets that a blocked ${release} empties come back, and undo restores all`,
    async () => {
      const sample = unpack(`healthy-${release}`);
      for (const end of ['', '.bak']) fs.writeFileSync(sample.file(`config/topics.json${end}`), '<nil>');
      const [offsets, damaged] = [offsetsOf(sample), stateOf(sample)];
      await killed(sample, 'repair');
      for (let i = 0; i < 2; i++) await failedStart(release, sample);
      expect(offsetsOf(sample)).not.toContain('orders@');

      await succeed('repair', sample);
      expect(offsetsOf(sample)).toBe(offsets);
      await succeed('undo', sample);
      expect(stateOf(sample)).toEqual(damaged);
    },
  );

  caseIf(release === '5.5.0')(
    `the link that a full disk leaves room for blocks ${release} as the folder does`,
    async () => {
      const sample = unpack(`healthy-${release}`);
      const original = stateOf(sample);
      await killed(sample, 'reset-offsets', '--all-groups', '--to', 'start');
      fs.rmdirSync(sample.file('lock'));
      fs.symlinkSync('.mqstore-blocks-starts/lock', sample.file('lock'));
      expect((await failedStart(release, sample)).output).toContain('lock (No such file or directory)');

      await succeed('undo', sample);
      expect([stateOf(sample), fs.readFileSync(sample.file('lock'), 'utf8')]).toEqual([original, 'lock']);
    },
  );
}

import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { run } from '../support/cli.js';
import { powerCuts, sweep } from './faults.js';
import { brokenStore } from './small-store.js';
import { Subject } from './subject.js';

test('a repair of delay levels survives every fault at every write', async () => {
  const copy = brokenStore();
  await sweep(new Subject(copy, copy.args));
});

test('so does one whose journal is with the backup, since the store is nearly full', async () => {
  const copy = brokenStore();
  const statfs = vi.spyOn(fs, 'statfsSync').mockReturnValue({ blocks: 1000, bsize: 4096, bavail: 20, bfree: 20 });
  onTestFinished(() => statfs.mockRestore());
  await sweep(new Subject(copy, [...copy.args, '--backup-dir', path.join(copy.dir, 'backups')]));
  expect(fs.existsSync(copy.file('.mqstore'))).toBe(false);
});

test.each([
  ['the journal', /\.mqstore\/.*\.mqstore-tmp$/],
  ['the pack', /\/pack$/],
  ['an original', /\/before\/.*notes\.txt$/],
  ["an original's folder", /\/before\/config$/],
  ['a new queue file', /store\/consumequeue\/.*\/0{20}$/],
  ["a queue's folder", /store\/consumequeue\/\w+\/0$/],
  ["the lock's folder", /\/store$/],
])('the power cuts notice if %s is not synced', async (_, unsynced) => {
  const copy = brokenStore();
  const subject = new Subject(copy, copy.args);
  const [repair] = await subject.actions();
  for (const call of repair.trace.calls) if (unsynced.test(call.file)) call.syncs = undefined;
  await expect(powerCuts(subject, repair)).rejects.toThrow(/^Power cut/);
});

test('the CLI, killed with SIGKILL at writes all through a repair, leaves one that can be finished or undone', async () => {
  const copy = brokenStore();
  const subject = new Subject(copy, copy.args);
  const [repair] = await subject.actions();
  const node = ['--import', new URL('../support/faulty-disk.js', import.meta.url).href];
  for (let n = 1; n < repair.trace.calls.length; n += 9) {
    await subject.disturb({ ...repair, run: async () => ({ problems: [] }) });
    expect((await run(copy.args, { node, env: { KILL_BEFORE_WRITE: String(n) } })).status).toBe('SIGKILL');
    await subject.judge(`SIGKILL before call ${n}`);
  }
});

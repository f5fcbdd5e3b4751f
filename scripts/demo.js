// Repairs a copy of a store on which a real RocketMQ 4.5.2 broker had stopped delivering delayed messages.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const inProject = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));
const STEPS = [
  [['verify'], 1],
  [['repair-delay', '--dry-run'], 0],
  [['repair-delay'], 0],
  [['verify'], 0],
];

const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-demo-'));
try {
  const archive = inProject('test/fixtures/stalled-4.5.2.tar.gz');
  execFileSync('tar', ['-xSzf', archive, '-C', dir, '--strip-components=1', '--no-same-owner']);
  for (const [[command, ...flags], expected] of STEPS) {
    const args = [command, path.join(dir, 'store'), ...flags];
    console.log(`\n$ mqstore ${args.join(' ')}`);
    const { status } = spawnSync(process.execPath, [inProject('bin/mqstore.js'), ...args], { stdio: 'inherit' });
    if (status !== expected) {
      console.error(`That exited with ${status}, expected ${expected}.`);
      process.exitCode = 1;
      break;
    }
  }
} finally {
  fs.rmSync(dir, { recursive: true });
}

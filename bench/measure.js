import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** Runs a whole process. GNU time supplies its peak memory, which includes every thread's. */
function runOnce({ command, status = 0, check }) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-bench-'));
  try {
    const began = performance.now();
    const result = spawnSync('time', ['-q', '-f', '%M', '-o', `${dir}/kib`, ...command], {
      encoding: 'utf8',
      maxBuffer: 1 << 28,
    });
    const seconds = (performance.now() - began) / 1000;
    if (result.error) throw new Error(`The benchmark needs GNU time (Debian: time). ${result.error.message}`);
    if (result.status !== status)
      throw new Error(`${command.join(' ')} exited with ${result.status}:\n${result.stdout}${result.stderr}`);
    check?.(result.stdout);
    return { seconds, mib: Number(fs.readFileSync(`${dir}/kib`, 'utf8')) / 1024, stdout: result.stdout };
  } finally {
    fs.rmSync(dir, { recursive: true });
  }
}

/**
 * Runs the contenders in turn, `rounds` times over, after one round that fills the page cache.
 * Gives each one's median time, its highest peak memory and its last output.
 */
export function interleave(contenders, rounds) {
  const runs = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      const run = runOnce(contender);
      if (round > 0) runs[name].push(run);
    }
  }
  const summarise = (all) => ({
    seconds: all.map(({ seconds }) => seconds).sort((a, b) => a - b)[all.length >> 1],
    mib: Math.max(...all.map(({ mib }) => mib)),
    stdout: all.at(-1).stdout,
  });
  return Object.fromEntries(Object.entries(runs).map(([name, all]) => [name, summarise(all)]));
}

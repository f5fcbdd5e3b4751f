import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import koffi from 'koffi';

/** With this setting, which some hosts have, Node parses every certificate before it runs any program. */
const ENV = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

/** The kernel adds what a process has read to the counts of the parent that waited for it. */
const COUNTING_READS = ['sh', '-c', 'out=$1; shift; "$@"; status=$?; cat /proc/$$/io > "$out"; exit $status', 'sh'];

/** Runs a whole process. GNU time supplies its peak memory and CPU time, which include every thread's. */
function runOnce({ command, status = 0, check, countsReads = false, before }) {
  before?.();
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-bench-'));
  try {
    const wrapper = countsReads ? [...COUNTING_READS, `${dir}/io`] : [];
    const began = performance.now();
    const result = spawnSync('time', ['-q', '-f', '%M %U %S', '-o', `${dir}/used`, ...wrapper, ...command], {
      encoding: 'utf8',
      env: ENV,
      maxBuffer: 1 << 28,
    });
    const seconds = (performance.now() - began) / 1000;
    if (result.error) throw new Error(`The benchmark needs GNU time (Debian: time). ${result.error.message}`);
    if (result.status !== status)
      throw new Error(`${command.join(' ')} exited with ${result.status}:\n${result.stdout}${result.stderr}`);
    check?.(result.stdout, result.stderr, seconds);
    const read = countsReads ? Number(/rchar: (\d+)/.exec(fs.readFileSync(`${dir}/io`, 'utf8'))[1]) : undefined;
    const [kib, user, system] = fs.readFileSync(`${dir}/used`, 'utf8').split(' ').map(Number);
    return { seconds, cpu: user + system, read, mib: kib / 1024, stdout: result.stdout };
  } finally {
    fs.rmSync(dir, { recursive: true });
  }
}

const fadvise = koffi.load(null).func('int posix_fadvise(int, long, long, int)');
const POSIX_FADV_DONTNEED = 4;

/** Drops files from the page cache. It needs no root. */
export function evict(files) {
  for (const file of files) {
    const fd = fs.openSync(file);
    fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    fs.closeSync(fd);
  }
}

/** How many times a process and its threads open a file or a folder under `dir`. */
export function countOpens(command, dir) {
  const trace = spawnSync('strace', ['-f', '-qq', '-e', 'trace=open,openat', ...command], {
    encoding: 'utf8',
    maxBuffer: 1 << 30,
  });
  if (trace.error) throw new Error(`Counting opened files needs strace. ${trace.error.message}`);
  return trace.stderr.split('\n').filter((line) => line.includes(`"${dir}`)).length;
}

/**
 * Runs the contenders in turn, `rounds` times over, after one round that fills the page cache.
 * Gives each one's times, their median and that of its `cpu` time, its highest peak memory, and its last output and bytes
 * `read`.
 */
export function interleave(contenders, rounds) {
  const runs = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      const run = runOnce(contender);
      if (round > 0) runs[name].push(run);
    }
  }
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  const summarise = (all) => ({
    seconds: median(all.map(({ seconds }) => seconds)),
    all: all.map(({ seconds }) => seconds),
    cpu: median(all.map(({ cpu }) => cpu)),
    mib: Math.max(...all.map(({ mib }) => mib)),
    stdout: all.at(-1).stdout,
    read: all.at(-1).read,
  });
  return Object.fromEntries(Object.entries(runs).map(([name, all]) => [name, summarise(all)]));
}

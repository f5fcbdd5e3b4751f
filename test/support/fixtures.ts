import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const FIXTURES = fileURLToPath(new URL('../fixtures', import.meta.url));

/** A folder that is removed when the current test ends. */
export function scratch() {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-')));
  onTestFinished(() => fs.rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A fresh copy of a store that a real broker wrote. */
export function unpack(name, into = scratch()) {
  execFileSync('tar', ['-xSzf', path.join(FIXTURES, `${name}.tar.gz`), '--no-same-owner', '-C', into]);
  const copy = sample(path.join(into, name));
  addLateRecord(copy, path.join(FIXTURES, `${name}.late.jsonl`));
  return copy;
}

/** A broker may write one more record as it stops. Where a sample's `records.jsonl` lacks it, it is kept beside it. */
function addLateRecord(copy, file) {
  if (!fs.existsSync(file)) return;
  const line = fs.readFileSync(file, 'utf8');
  if (JSON.parse(line).storeTimestamp > copy.records().at(-1).storeTimestamp) {
    fs.appendFileSync(path.join(copy.dir, 'records.jsonl'), line);
  }
}

/** The parts of an unpacked sample: its store, its `broker.conf` and the broker's own reading of its records. */
export function sample(dir) {
  const store = path.join(dir, 'store');
  return {
    dir,
    store,
    conf: path.join(dir, 'broker.conf'),
    file: (...parts) => path.join(store, ...parts),
    records: () =>
      fs
        .readFileSync(path.join(dir, 'records.jsonl'), 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
  };
}

import fs from 'node:fs';
import path from 'node:path';
import { javaCommand } from '../harness/java.js';
import { OWN_NETWORK, runTool } from '../harness/tools.js';

const DLEDGER_ENTRY_HEADER = 48;

/** Writes a sample's `records.jsonl` with the release's own decoder. */
export function dumpRecords(release, sample) {
  const out = path.join(sample.dir, 'records.jsonl');
  const dump = (folders, header) => {
    const segments = folders
      .filter((folder) => fs.existsSync(folder))
      .flatMap((folder) => fs.readdirSync(folder).map((name) => path.join(folder, name)))
      .sort((a, b) => path.basename(a).localeCompare(path.basename(b)));
    if (segments.length === 0) return '';
    runTool([...OWN_NETWORK, ...javaCommand(release, 'RecordDump'), out, String(header), ...segments]);
    return fs.readFileSync(out, 'utf8');
  };
  const plain = dump([sample.file('commitlog'), secondLogPath(sample)], 0);
  fs.writeFileSync(out, plain + dump([sample.file('dledger-n0', 'data')], DLEDGER_ENTRY_HEADER));
}

/** Where a sample with two log paths keeps the other one. */
export const secondLogPath = (sample) => path.join(sample.dir, 'disk2');

/** Packs a sample as `<out>/<name>.tar.gz`. Holes stay holes, or a default 1 GiB segment would fill when unpacked. */
export function pack(sample, out) {
  const name = path.basename(sample.dir);
  fs.mkdirSync(out, { recursive: true });
  runTool([
    ...['tar', '--create', '--gzip', '--sparse', '--hole-detection=raw', '--sort=name'],
    ...['--owner=0', '--group=0', '--numeric-owner'],
    ...['--file', path.join(out, `${name}.tar.gz`), '--directory', path.dirname(sample.dir), name],
  ]);
}

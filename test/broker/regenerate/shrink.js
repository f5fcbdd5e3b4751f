// Usage: node test/broker/regenerate/shrink.js <unpacked sample> <out dir>
// Packs the log and config of a sample that is too large for a fixture. Bodies are blanked, and their CRCs mended.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { crc32 } from 'node:zlib';

const LEFT_OUT = ['records.jsonl', 'consumequeue', 'index'];
const MAGIC_V1 = 0xdaa320a7;
const [BODY_CRC, SYS_FLAG, BODY_LENGTH, BODY] = [8, 36, 84, 88];

function blankBodies(file) {
  const log = fs.readFileSync(file);
  for (let at = 0; log.readUInt32BE(at + 4) === MAGIC_V1; at += log.readInt32BE(at)) {
    if (log.readInt32BE(at + SYS_FLAG) !== 0) throw new Error(`${file} has a record that is not plain, at ${at}`);
    const body = log.subarray(at + BODY, at + BODY + log.readInt32BE(at + BODY_LENGTH));
    // Zeros after four 0xff have the same CRC at any length, which compresses too.
    body.fill(0).subarray(0, 4).fill(0xff);
    log.writeInt32BE(crc32(body) & 0x7fffffff, at + BODY_CRC);
  }
  fs.writeFileSync(file, log);
}

const [sample, out] = process.argv.slice(2).map((name) => path.resolve(name));
const name = path.basename(sample);
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-'));
try {
  fs.cpSync(sample, path.join(scratch, name), {
    recursive: true,
    filter: (file) => !LEFT_OUT.includes(path.basename(file)),
  });
  const logDir = path.join(scratch, name, 'store', 'commitlog');
  for (const file of fs.readdirSync(logDir)) blankBodies(path.join(logDir, file));
  execFileSync('tar', [
    ...['--create', '--use-compress-program=gzip -9n', '--sort=name'],
    ...['--owner=0', '--group=0', '--numeric-owner'],
    ...['--file', path.join(out, `${name}.tar.gz`), '--directory', scratch, name],
  ]);
} finally {
  fs.rmSync(scratch, { recursive: true });
}

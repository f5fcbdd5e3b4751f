// The reader against databases that RocksDB wrote, and against what RocksDB reads from them.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { maskedCrc32c } from '../../src/formats/rocksdb/checksum.js';
import { hasContent } from '../../src/store/rocksdb/content.js';
import { DatabaseError, openDatabase } from '../../src/store/rocksdb/database.js';
import { overwrite } from '../support/damage/common.js';
import { effort } from '../support/effort.js';
import { scratch, unpack } from '../support/fixtures.js';
import { tree } from '../support/tree.js';

const READABLE = [
  ...['no', 'snappy', 'zlib', 'lz4', 'lz4hc', 'zstd'].map((codec) => `codec-${codec}`),
  ...['format-2', 'format-3', 'format-4', 'index-deltas', 'index-partitioned', 'index-first-keys', 'index-hashed'],
  ...['universal', 'before-compaction', 'after-compaction', 'log-only', 'log-torn'],
];

let root;
beforeAll(() => {
  root = unpack('databases-5.5.0', fs.mkdtempSync(path.join(os.tmpdir(), 'mqstore-'))).dir;
});
afterAll(() => fs.rmSync(path.dirname(root), { recursive: true }));

const hex = (bytes) => bytes && Buffer.from(bytes).toString('hex');
const bytesOf = (text) => (text === undefined ? undefined : Buffer.from(text, 'hex'));
const pair = (entry) => entry && [hex(entry.key), hex(entry.value)];
const filesOf = (dir, pattern) =>
  fs.readdirSync(dir).flatMap((name) => (pattern.test(name) ? path.join(dir, name) : []));

function expected(name) {
  const families = { default: [], second: [] };
  for (const line of fs.readFileSync(path.join(root, `${name}.txt`), 'utf8').split('\n')) {
    const [family, ...entry] = line.split(' ');
    families[family]?.push(entry);
  }
  return families;
}

function copyOf(name) {
  const dir = scratch();
  fs.cpSync(path.join(root, name), dir, { recursive: true });
  return dir;
}

function open(dir, options) {
  const database = openDatabase(dir, options);
  onTestFinished(() => database.close());
  return database;
}

/** Everything in a database, or the error that the reader threw on purpose. */
function readAll(dir) {
  let database;
  try {
    database = openDatabase(dir);
    return Object.fromEntries(database.families.map((name) => [name, [...database.family(name).entries()].map(pair)]));
  } catch (error) {
    if (error instanceof DatabaseError) return error;
    throw error;
  } finally {
    database?.close();
  }
}

function seeded(seed) {
  return (below) => (seed = (seed * 48271) % 0x7fffffff) % below;
}

test.each(READABLE)('%s reads as RocksDB reads it: whole, by key, by range and from the end', (name) => {
  const dir = path.join(root, name);
  const before = tree(dir);
  const families = expected(name);
  expect(readAll(dir)).toEqual(families);

  const random = seeded(7);
  const database = open(dir, { cacheBytes: 4000 });
  // Keys that are there, that were deleted, and that never were.
  const someKey = () => hex(Buffer.from(`k${String(random(310)).padStart(3, '0')}${['', '\0', 'a'][random(3)]}`));
  for (const [familyName, entries] of Object.entries(families)) {
    const family = database.family(familyName);
    const values = new Map(entries);
    for (let round = 0; round < effort(6, 100); round++) {
      const [from, until] = [someKey(), someKey()].map((key) => (random(8) === 0 ? undefined : key));
      const within = entries.filter(([key]) => key >= (from ?? '') && key < (until ?? 'z'));
      expect([...family.entries(bytesOf(from), bytesOf(until))].map(pair).join()).toBe(within.join());
      expect(hex(family.get(bytesOf(from ?? '')))).toBe(values.get(from));
    }
  }
  expect(database.family('dropped')).toBeUndefined();
  expect(tree(dir)).toEqual(before);
});

test('a range in which a table had nothing hides no key from a wider or an earlier one', () => {
  const entries = expected('universal').default;
  const family = open(path.join(root, 'universal')).family('default');
  const keyOf = (n) => hex(Buffer.from(`k${String(n).padStart(3, '0')}`));
  for (let n = 2; n < 300; n += 3) {
    for (const [from, until] of [
      [n, n + 1],
      [n, n + 3],
      [n, n + 1],
      [n - 2, n + 1],
    ].map((ends) => ends.map(keyOf))) {
      const within = entries.filter(([key]) => key >= from && key < until);
      expect([...family.entries(bytesOf(from), bytesOf(until))].map(pair).join()).toBe(within.join());
    }
  }
});

test.each([
  ['merge', 'a merge operand'],
  ['blobs', 'blob files'],
  ['checksum', 'checksums of type 4'],
  ['bzip2', 'bzip2 compression'],
  ['dictionary', 'a compression dictionary'],
  ['order', 'keys in an order of its own'],
])('%s is unknown to us, which is not damage', (name, what) => {
  const error = readAll(path.join(root, `unknown-${name}`));
  expect(error).toMatchObject({ code: 'rocksdb-unsupported', reason: expect.stringContaining(what) });
  expect(fs.statSync(error.file).isFile()).toBe(true);
});

test('a newer table format is unknown too', () => {
  const dir = copyOf('codec-lz4');
  const [table] = filesOf(dir, /sst$/);
  overwrite(table, fs.statSync(table).size - 12, [6]);
  expect(readAll(dir), 'the rest of the footer is of format 5').toMatchObject({ code: 'rocksdb-damaged', file: table });
  // Format 6 has a second magic number where the handles were.
  overwrite(table, fs.statSync(table).size - 52, [0x3e, 0, 0x7a, 0]);
  expect(readAll(dir)).toMatchObject({ code: 'rocksdb-unsupported', file: table });
});

test.each([
  ['a missing table', /sst$/, (file) => fs.rmSync(file), true],
  ['a table cut short', /sst$/, (file) => fs.truncateSync(file, 100), true],
  ['a folder for a table', /sst$/, (file) => [fs.rmSync(file), fs.mkdirSync(file)], true],
  ['a changed block', /sst$/, (file) => overwrite(file, 20, 'damage'), false],
  ['a changed log', /log$/, (file) => overwrite(file, 20, 'damage'), false],
  ['a length in the log that runs past its end', /log$/, (file) => overwrite(file, 4, [0xff, 0x7f]), false],
  ['a changed MANIFEST', /^MANIFEST/, (file) => overwrite(file, fs.statSync(file).size - 3, 'end'), true],
  ['an empty MANIFEST', /^MANIFEST/, (file) => fs.truncateSync(file), true],
  ['a missing MANIFEST', /^MANIFEST/, (file) => fs.rmSync(file), true],
  ['a CURRENT that points elsewhere', /^CURRENT/, (file) => fs.writeFileSync(file, '../MANIFEST-000005\n'), true],
])('%s is damage, and the file is named', (_, pattern, harm, preventsOpening) => {
  const dir = copyOf('codec-lz4');
  const [file] = filesOf(dir, pattern);
  harm(file);
  expect(readAll(dir)).toMatchObject({ code: 'rocksdb-damaged', file, preventsOpening });
});

test('what a power cut leaves at the end of a log is not damage', () => {
  for (const tail of [Buffer.alloc(50, 0xa5), Buffer.alloc(200, 0xa5)]) {
    const dir = copyOf('log-torn');
    fs.appendFileSync(filesOf(dir, /log$/)[0], Buffer.concat([tail, Buffer.alloc(50_000)]));
    fs.appendFileSync(filesOf(dir, /^MANIFEST/)[0], Buffer.alloc(20));
    expect(readAll(dir)).toEqual(expected('log-torn'));
  }
});

test('an atomic flush that the MANIFEST has only half of does not count', () => {
  const dir = copyOf('codec-no');
  // Sets the default family's log number far ahead, and says that one more edit follows.
  const record = Buffer.from([0, 0, 0, 0, 5, 0, 1, 2, 127, 0xac, 2, 1]);
  record.writeUInt32LE(maskedCrc32c(record, 6, record.length));
  fs.appendFileSync(filesOf(dir, /^MANIFEST/)[0], record);
  expect(readAll(dir)).toEqual(expected('codec-no'));
});

test('a sequence number that no database reaches is refused, and crashes nothing', () => {
  const dir = copyOf('log-only');
  const [log] = filesOf(dir, /log$/);
  const bytes = fs.readFileSync(log);
  bytes[14] = 0xff;
  bytes.writeUInt32LE(maskedCrc32c(bytes, 6, 7 + bytes.readUInt16LE(4)));
  fs.writeFileSync(log, bytes);
  expect(readAll(dir)).toMatchObject({ code: 'rocksdb-unsupported', file: log });
});

test('a changed byte never gives a wrong answer', () => {
  const random = seeded(11);
  for (const name of ['codec-zstd', 'index-partitioned']) {
    const [dir, right] = [copyOf(name), JSON.stringify(expected(name))];
    // The end of a log is left out: a garbled last record is dropped, as RocksDB drops it.
    const files = filesOf(dir, /sst$|^CURRENT/);
    for (let round = 0; round < effort(12, 150); round++) {
      const file = files[random(files.length)];
      const bytes = fs.readFileSync(file);
      const at = random(bytes.length);
      overwrite(file, at, [bytes[at] ^ (1 + random(255))]);
      const result = readAll(dir);
      if (!(result instanceof DatabaseError)) expect(JSON.stringify(result)).toBe(right);
      fs.writeFileSync(file, bytes);
    }
  }
});

test('a read goes on when a compaction replaces the tables under it', () => {
  const { default: entries } = expected('before-compaction');
  for (let stop = 0; stop < entries.length; stop += effort(97, 7)) {
    const dir = copyOf('before-compaction');
    const database = open(dir);
    const reading = database.family('default').entries();
    const read = Array.from({ length: stop }, () => reading.next().value);
    // A table that is open would stay readable if it were only removed.
    for (const file of filesOf(dir, /sst$/)) {
      fs.truncateSync(file);
      fs.rmSync(file);
    }
    fs.cpSync(path.join(root, 'after-compaction'), dir, { recursive: true, filter: (file) => !file.endsWith('.log') });
    expect([...read, ...reading].map(pair).join()).toBe(entries.join());
  }
});

test('only a table or a log with bytes in it is content', () => {
  const dir = copyOf('log-only');
  expect([hasContent(dir), hasContent(path.join(dir, 'absent'))]).toEqual([true, false]);
  fs.truncateSync(filesOf(dir, /log$/)[0]);
  expect(hasContent(dir)).toBe(false);
  fs.writeFileSync(path.join(dir, '000009.sst'), 'table');
  expect(hasContent(dir)).toBe(true);
});

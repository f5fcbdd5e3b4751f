import fs from 'node:fs';
import path from 'node:path';
import { maskedCrc32c } from '../../src/formats/rocksdb/checksum.js';
import { readConfig } from '../../src/store/config/files.js';
import { readLayout } from '../../src/store/layout.js';

/** The files of a database in `config/` whose names match, oldest first. */
export function databaseFiles(copy, folder, pattern) {
  const dir = copy.file('config', folder);
  const names = fs.readdirSync(dir).filter((name) => pattern.test(name));
  return names.sort().map((name) => path.join(dir, name));
}

/** Adds one write to a database's default family, at the end of a log that is still in its first page. */
export function put(copy, folder, key, value, kind = 1) {
  const batch = Buffer.alloc(13);
  batch.writeUInt32LE(1_000_000);
  batch.writeUInt32LE(1, 8);
  batch[12] = kind;
  const parts = [key, value].map((part) => Buffer.from(part)).flatMap((part) => [Buffer.of(part.length), part]);
  const record = Buffer.concat([Buffer.of(0, 0, 0, 0, 0, 0, 1), batch, ...parts]);
  record.writeUInt16LE(record.length - 7, 4);
  record.writeUInt32LE(maskedCrc32c(record, 6, record.length));
  fs.appendFileSync(databaseFiles(copy, folder, /log$/).at(-1), record);
}

/** A `consumerOffset.json` that has `billing` at offset 3 of `orders`. */
export function writeOldOffsets(copy, counter, offset = 3) {
  const text = `{"dataVersion":{"counter":${counter},"timestamp":1},"offsetTable":{"orders@billing":{0:${offset}}}}`;
  fs.writeFileSync(copy.file('config', 'consumerOffset.json'), text);
}

/** What mqstore reads, in the shape of the harness's `config()`. */
export async function tablesOf(copy, options = {}) {
  const { topics, groups, consumerOffsets } = await readConfig(readLayout(copy.store, options));
  const offsets = {};
  for (const { topic, group, queueId, offset } of consumerOffsets.loaded.offsets) {
    (offsets[`${topic}@${group}`] ??= {})[queueId] = Number(offset);
  }
  const plain = (entries) =>
    Object.fromEntries(
      [...entries].map(([name, each]) => [name, { ...each, attributes: Object.fromEntries(each.attributes) }]),
    );
  return { topics: plain(topics.loaded.topics), groups: plain(groups.loaded.groups), offsets };
}

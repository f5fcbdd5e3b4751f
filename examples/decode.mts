// Counts the records of one CommitLog file by topic, with nothing but the decoders.
// Usage: decode FILE

import fs from 'node:fs';
import { decodeLogEntry, toExactJson } from 'mqstore/formats';

const bytes = fs.readFileSync(process.argv[2]!);
const counts = new Map<string, number>();
for (let position = 0; ;) {
  const entry = decodeLogEntry(bytes, position);
  if (entry.kind !== 'record') break;
  counts.set(entry.record.topic, (counts.get(entry.record.topic) ?? 0) + 1);
  position += entry.record.totalSize;
}
console.log(toExactJson(counts));

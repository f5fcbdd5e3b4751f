// A record as a line of an export. Two checksums let `resend` tell that a line is as it was written.

import { hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { recordToJson } from '../formats/commit-log/record-json.js';
import type { CommitLogRecord } from '../formats/commit-log/record.js';
import { COMPRESSED_FLAG } from '../formats/compression/index.js';

/** Users keep exports, so neither this list nor the formula can change. */
const CHECKED = [
  ...['commitLogOffset', 'topic', 'queueId', 'queueOffset', 'flag', 'sysFlag', 'bornTimestamp', 'storeTimestamp'],
  ...['reconsumeTimes', 'fate', 'dueAt', 'kind', 'owedTo', 'pop'],
];

/** It does not depend on the order of fields, or on the spaces between them. */
export function fieldsCrcOf(line: Record<string, unknown>): number {
  const properties = line.properties as Record<string, string>;
  let text = '';
  for (const name of CHECKED) text += `${(line[name] as string | undefined) ?? ''}\x02`;
  for (const name of Object.keys(properties).sort()) text += `${name}\x01${properties[name]!}\x02`;
  return crc32(text);
}

export const sha256Of = (body: Uint8Array | string) => hash('sha256', body);

/** `marks` are what else is known of the message. */
export function exportLineOf(record: CommitLogRecord, marks?: object, hasBody = true): Record<string, unknown> {
  const line = recordToJson(record, hasBody);
  const { body, bodyBase64 } = line as { body?: string; bodyBase64?: string };
  if (hasBody && !line.bodyCompressed) {
    const isAsStored = (record.sysFlag & COMPRESSED_FLAG) === 0;
    line.bodySha256 = sha256Of(isAsStored ? record.body : (body ?? Buffer.from(bodyBase64!, 'base64')));
  }
  line.fieldsCRC = fieldsCrcOf(Object.assign(line, marks));
  return line;
}

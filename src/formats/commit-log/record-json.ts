import { inflateBody } from '../compression/index.js';
import { ifWellFormed } from '../errors.js';
import { formatHost } from '../host.js';
import { encodeOffsetMessageId } from '../message-id.js';
import type { CommitLogRecord } from './record.js';

const strictUtf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** A record as one line of an export, under the field names of the broker's `MessageExt`. */
export function recordToJson(record: CommitLogRecord, hasBody = true): Record<string, unknown> {
  return {
    commitLogOffset: record.physicalOffset,
    storeSize: record.totalSize,
    topic: record.topic,
    queueId: record.queueId,
    queueOffset: record.queueOffset,
    flag: record.flag,
    sysFlag: record.sysFlag,
    bodyCRC: record.bodyCRC,
    bornTimestamp: record.bornTimestamp,
    bornHost: formatHost(record.bornHost),
    storeTimestamp: record.storeTimestamp,
    storeHost: formatHost(record.storeHost),
    reconsumeTimes: record.reconsumeTimes,
    preparedTransactionOffset: record.preparedTransactionOffset,
    offsetMsgId: messageIdOf(record),
    properties: Object.fromEntries(record.properties),
    ...(hasBody && bodyFields(record)),
  };
}

const OFFSET_DIGITS = 16;
let lastHost = { address: '', port: 0, digits: '' };

/** Encoding the host is a seventh of an export's time, and a log rarely has more than one. */
function messageIdOf({ storeHost, physicalOffset }: CommitLogRecord): string {
  if (storeHost.address !== lastHost.address || storeHost.port !== lastHost.port)
    lastHost = { ...storeHost, digits: encodeOffsetMessageId(storeHost, 0n).slice(0, -OFFSET_DIGITS) };
  return lastHost.digits + BigInt.asUintN(64, physicalOffset).toString(16).toUpperCase().padStart(OFFSET_DIGITS, '0');
}

function bodyFields(record: CommitLogRecord): Record<string, unknown> {
  const body = ifWellFormed(() => inflateBody(record));
  if (!body) return { bodyBase64: Buffer.from(record.body).toString('base64'), bodyCompressed: true };
  try {
    return { body: strictUtf8.decode(body) };
  } catch {
    return { bodyBase64: Buffer.from(body).toString('base64') };
  }
}

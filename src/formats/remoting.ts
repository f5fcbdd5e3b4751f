// RocketMQ's wire protocol. A frame is its length, a byte for the header's form, the header's length, header and body.

import { Parser } from 'binary-parser';
import { FormatError } from './errors.js';
import { parseJson } from './exact-json.js';

/** What a broker's decoder takes, by default. */
export const MAX_FRAME_SIZE = 16 << 20;

export const REQUEST = {
  queryOffset: 14,
  updateOffset: 15,
  brokerConfig: 26,
  viewMessage: 33,
  route: 105,
  clusterInfo: 106,
  groups: 201,
  consumerConnections: 203,
  topicReaders: 300,
  send: 310,
} as const;

export const ANSWER = {
  ok: 0,
  systemError: 1,
  busy: 2,
  flushDiskTimeout: 10,
  slaveNotAvailable: 11,
  flushSlaveTimeout: 12,
  notAvailable: 14,
  noPermission: 16,
  noTopic: 17,
  notFound: 22,
  goAway: 1500,
} as const;

/** Places in `MQVersion`. We speak as the oldest release that we support, so that every answer has its oldest form. */
export const VERSION = { ours: 317, firstOfFive: 412 };

export interface Answer {
  code: number;
  /** The number of the request. */
  opaque: number;
  version: number;
  remark: string;
  fields: Partial<Record<string, string>>;
  body: Buffer;
}

const IS_ANSWER = 1;

/** All of a frame but its body. */
export function encodeRequestHead(code: number, opaque: number, extFields: Record<string, string>, bodySize: number) {
  const header = JSON.stringify({ code, language: 'OTHER', version: VERSION.ours, opaque, flag: 0, extFields });
  const size = Buffer.byteLength(header);
  const head = Buffer.allocUnsafe(8 + size);
  head.writeInt32BE(4 + size + bodySize);
  head.writeInt32BE(size, 4);
  head.write(header, 8);
  return head;
}

/** The size of the frame that begins with these four bytes. */
export function frameSize(bytes: Buffer, at: number): number {
  const size = bytes.readInt32BE(at);
  if (size < 4 || size > MAX_FRAME_SIZE) throw notRemoting();
  return 4 + size;
}

/** Undefined for a request, which a server may send too. */
export function decodeAnswer(frame: Buffer): Answer | undefined {
  const end = 8 + frame.readUIntBE(5, 3);
  if (end > frame.length || frame[4]! > 1) throw notRemoting();
  const header = frame[4] === 0 ? parseJson(frame.toString('utf8', 8, end)) : binaryHeader(frame.subarray(8, end));
  const { code, opaque, version, flag, remark, extFields } = Object(header) as Record<string, unknown>;
  if (typeof code !== 'number') throw notRemoting();
  if (!(Number(flag) & IS_ANSWER)) return undefined;
  return {
    ...{ code, opaque: Number(opaque ?? 0), version: Number(version ?? 0), body: frame.subarray(end) },
    ...{ remark: typeof remark === 'string' ? remark : '', fields: Object(extFields) as Answer['fields'] },
  };
}

const FIELD = new Parser()
  .uint16be('nameSize')
  .string('name', { length: 'nameSize' })
  .uint32be('valueSize')
  .string('value', { length: 'valueSize' });

const BINARY_HEADER = new Parser()
  .int16be('code')
  .seek(1)
  .int16be('version')
  .int32be('opaque')
  .int32be('flag')
  .uint32be('remarkSize')
  .string('remark', { length: 'remarkSize' })
  .uint32be('fieldsSize')
  .array('fields', { type: FIELD, lengthInBytes: 'fieldsSize' });

/** As a server answers with `rocketmq.serialize.type=ROCKETMQ`. */
function binaryHeader(bytes: Buffer): object {
  try {
    const header = BINARY_HEADER.parse(bytes) as { fields: { name: string; value: string }[] };
    return { ...header, extFields: Object.fromEntries(header.fields.map(({ name, value }) => [name, value])) };
  } catch {
    throw notRemoting();
  }
}

const notRemoting = () => new FormatError('not-remoting', "its answer is not in RocketMQ's protocol", 0);

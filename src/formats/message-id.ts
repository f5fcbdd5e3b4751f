import { viewOf } from './bytes.js';
import { Parser } from 'binary-parser';
import { FormatError } from './errors.js';
import { decodeAddress, decodeHost, encodeHost, type Host } from './host.js';

/** The id that a broker returns for a send. It is computed from the record's place, and not stored. */
export interface OffsetMessageId {
  storeHost: Host;
  physicalOffset: bigint;
}

/** The `UNIQ_KEY` property as the Java client builds it. Other clients may put any text there. */
export interface UniqueKey {
  clientAddress: string;
  /** The low 16 bits of the client's process id. */
  pid: number;
  classLoaderHash: number;
  /** The month is that of the client's own time zone, and the key does not say which month it was. */
  millisSinceMonthStart: number;
  counter: number;
}

const PHYSICAL_OFFSET_SIZE = 8;
const UNIQUE_KEY_TAIL_SIZE = 12;

/** What follows the address in `MessageClientIDSetter.createUniqID`. */
const uniqueKeyTail = new Parser()
  .uint16be('pid')
  .int32be('classLoaderHash')
  .uint32be('millisSinceMonthStart')
  .uint16be('counter');

/** 32 upper-case hex digits for an IPv4 broker and 56 for IPv6, as in `MessageDecoder.createMessageId`. */
export function encodeOffsetMessageId(storeHost: Host, physicalOffset: bigint): string {
  const host = Buffer.from(encodeHost(storeHost)).toString('hex');
  const offset = BigInt.asUintN(64, physicalOffset).toString(16);
  return (host + offset.padStart(2 * PHYSICAL_OFFSET_SIZE, '0')).toUpperCase();
}

/** A unique key has the same length and alphabet, so it decodes too: only the store can tell which one an id is. */
export function decodeOffsetMessageId(id: string): OffsetMessageId {
  const bytes = idBytes(id);
  const hostSize = bytes.length - PHYSICAL_OFFSET_SIZE;
  return { storeHost: decodeHost(bytes.subarray(0, hostSize)), physicalOffset: viewOf(bytes).getBigInt64(hostSize) };
}

/** Reads the Java client's `msgId`. */
export function decodeUniqueKey(id: string): UniqueKey {
  const bytes = idBytes(id);
  const tail = uniqueKeyTail.parse(bytes.subarray(-UNIQUE_KEY_TAIL_SIZE)) as Omit<UniqueKey, 'clientAddress'>;
  return { clientAddress: decodeAddress(bytes.subarray(0, -UNIQUE_KEY_TAIL_SIZE)), ...tail };
}

/** Ids get pasted from logs and consoles, so case and surrounding space do not matter. */
function idBytes(id: string): Uint8Array {
  const digits = id.trim();
  const start = id.length - id.trimStart().length;
  const stray = /[^\da-f]/iu.exec(digits);
  if (stray) {
    const message = `A message id has only hex digits, but character ${stray.index + 1} is "${stray[0]}".`;
    throw new FormatError('message-id-invalid', message, start + stray.index);
  }
  if (digits.length !== 32 && digits.length !== 56) {
    throw new FormatError('message-id-invalid', `A message id has 32 or 56 hex digits, not ${digits.length}.`, start);
  }
  return Buffer.from(digits, 'hex');
}

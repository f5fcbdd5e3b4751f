// The two text files of a broker in controller mode.

import { decodeText, viewOf } from './bytes.js';
import { maskedCrc32 } from './crc32.js';
import { FormatError } from './errors.js';
import { splitAsJava } from './lists.js';

/** A master's term, and the physical offset at which its writes begin. */
export interface Epoch {
  epoch: number;
  startOffset: bigint;
}

export type EpochFile =
  | { state: 'read'; epochs: Epoch[] }
  /** Text that is no number makes the broker throw. At any other fault it turns to the `.bak`. */
  | { state: 'rejected'; cause: string; throws: boolean };

function parseInteger(text: string | undefined, bits: number): bigint | undefined {
  const value = /^[+-]?\d{1,19}$/.test(text ?? '') ? BigInt(text!) : undefined;
  return value !== undefined && BigInt.asIntN(bits, value) === value ? value : undefined;
}

/** As `CheckpointFile.read`: a count, the CRC of the rest or 0, and a line `<epoch>-<startOffset>` for each. */
export function judgeEpochFile(bytes: Uint8Array): EpochFile {
  const reject = (cause: string, throws = false) => ({ state: 'rejected' as const, cause, throws });
  const text = decodeText(bytes);
  if (text.includes('\uFFFD')) return reject('it is not UTF-8 text');
  const [first, second, ...lines] = text.replace(/(\r\n|\r|\n)$/, '').split(/\r\n|\r|\n/);
  const [count, crc] = [parseInteger(first, 32), parseInteger(second, 32)];
  if (count === undefined || crc === undefined) return reject('it does not begin with a count and a CRC', true);

  const epochs = [];
  for (const [index, line] of lines.entries()) {
    const parts = splitAsJava(line, '-');
    if (parts.length !== 2) continue;
    const [epoch, startOffset] = [parseInteger(parts[0], 32), parseInteger(parts[1], 64)];
    if (epoch === undefined || startOffset === undefined) return reject(`line ${index + 3} is not two numbers`, true);
    epochs.push({ epoch: Number(epoch), startOffset });
  }
  if (epochs.length !== Number(count)) return reject(`its count is ${count}, but it lists ${epochs.length}`);
  // The CRC is over the line ends of the broker's platform.
  const content = Buffer.from(lines.map((line) => line + (text.includes('\r\n') ? '\r\n' : '\n')).join(''));
  const actual = maskedCrc32(viewOf(content), 0, content.length);
  return crc === 0n || Number(crc) === actual
    ? { state: 'read', epochs }
    : reject(`its CRC is ${crc}, expected ${actual}`);
}

/** Reads `epochFileCheckpoint`. It throws where the broker would not use the file. */
export function decodeEpochFile(bytes: Uint8Array): Epoch[] {
  const file = judgeEpochFile(bytes);
  if (file.state === 'read') return file.epochs;
  throw new FormatError(
    file.throws ? 'config-syntax' : 'config-value',
    `The epoch file is not sound: ${file.cause}.`,
    0,
  );
}

export function encodeEpochFile(epochs: readonly Epoch[]): Uint8Array {
  const lines = Buffer.from(epochs.map(({ epoch, startOffset }) => `${epoch}-${startOffset}\n`).join(''));
  return Buffer.concat([Buffer.from(`${epochs.length}\n${maskedCrc32(viewOf(lines), 0, lines.length)}\n`), lines]);
}

/** Whom the controller knows this broker as. */
export interface BrokerIdentity {
  cluster: string;
  brokerName: string;
  brokerId: bigint;
}

/** As `BrokerMetadata.decodeFromStr`: `<cluster>#<brokerName>#<brokerId>`, with no line end. Undefined if it is not that. */
export function decodeBrokerIdentity(bytes: Uint8Array): BrokerIdentity | undefined {
  const [cluster, brokerName, id] = decodeText(bytes).split('#');
  const brokerId = parseInteger(id, 64);
  return cluster && brokerName && brokerId !== undefined ? { cluster, brokerName, brokerId } : undefined;
}

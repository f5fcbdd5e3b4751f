import { viewOf } from '../bytes.js';
import { charsetOf } from '../charset.js';
import { maskedCrc32 } from '../crc32.js';
import { FormatError } from '../errors.js';
import { listUnder } from '../lists.js';
import { onePiece, type Digest, type DigestLevel, type DigestTable, type Piece, type ReplicaState } from './digest.js';

const FORMAT = 'mqstore-digest';
const VERSION = 1;

/** No digest comes near this, also after an editor has indented it. */
export const MAX_DIGEST_BYTES = 32 << 20;
const ROOM_FOR_OFFSETS = 1 << 20;
const ROOM_FOR_A_TABLE = 1 << 19;

/** JSON, so that its owner can see what leaves the host. The checksum is of the values, so line ends may change. */
export function encodeDigest(digest: Digest): string {
  const { store, conf, logDirs, role, elected, start, pieces, holes, levels, offsets } = digest;
  let room = ROOM_FOR_OFFSETS;
  const kept = offsets
    ?.map(({ topic, group, queueId, offset }) => [topic, group, queueId, String(offset)])
    .filter((row) => (room -= Buffer.byteLength(JSON.stringify(row)) + 1) >= 0);
  const body = {
    ...{ store, conf, logDirs, role, elected, start },
    ...(digest.epochs && { epochs: digest.epochs.map((each) => [each.epoch, each.start]) }),
    ...(digest.node && { node: digest.node }),
    hasAllOffsets: digest.hasAllOffsets && room >= 0,
    holes: holes.map(({ start, end }) => [start, end]),
    levels: levels?.map((each) => ({ ...each, cursor: each.cursor === null ? null : String(each.cursor) })) ?? null,
    offsets: kept ?? null,
    topics: rowsOfTable(digest.topics),
    groups: rowsOfTable(digest.groups),
    pieces: pieces.map((piece, i) => rowOf(piece, pieces[i - 1])),
  };
  const fields = Object.entries({ format: FORMAT, version: VERSION, checksum: checksumOf(body), ...body });
  return `{\n${fields.map(([name, value]) => `"${name}":${JSON.stringify(value)}`).join(',\n')}\n}\n`;
}

/** Most entries have the same settings, so each row has one set of those, and the names that share it. */
function rowsOfTable(table: DigestTable | null): unknown[] | null {
  if (!table) return null;
  const names = new Map<string, string[]>();
  for (const [name, settings] of table) listUnder(names, JSON.stringify(settings)).push(name);
  const rows = [...names].map(([settings, sharing]) => [JSON.parse(settings) as unknown, sharing]);
  return Buffer.byteLength(JSON.stringify(rows)) > ROOM_FOR_A_TABLE ? null : rows;
}

/** Offsets and times count from the piece before. A piece of one record needs only five numbers. */
function rowOf(piece: Piece, before: Piece | undefined): number[] {
  const { first, last, end, records, firstTime, lastTime } = piece;
  const row = [first - (before?.end ?? 0), end - first, firstTime - (before?.lastTime ?? 0)];
  row.push(piece.firstContent, piece.firstStamp);
  return records === 1 ? row : [...row, records, last - first, lastTime - firstTime, piece.content, piece.stamp];
}

function checksumOf(body: object): number {
  const bytes = Buffer.from(JSON.stringify(body));
  return maskedCrc32(viewOf(bytes), 0, bytes.length);
}

export function decodeDigest(bytes: Uint8Array): Digest {
  const text = new TextDecoder(charsetOf(bytes)).decode(bytes);
  if (!text.slice(0, 200).includes(`"${FORMAT}"`)) throw new FormatError('not-a-digest', 'It is not a digest.', 0);
  let fields: Record<string, unknown>;
  try {
    const { format, version, checksum, ...body } = JSON.parse(text) as Record<string, unknown>;
    if (format !== FORMAT) fail('format');
    if (whole(version, 'version') !== VERSION) {
      const message = `It is a digest of version ${Number(version)}, and this mqstore reads version ${VERSION}.`;
      throw new FormatError('digest-version', message, 0);
    }
    if (checksum !== checksumOf(body)) fail('checksum');
    fields = body;
  } catch (cause) {
    if (cause instanceof FormatError) throw cause;
    throw new FormatError('bad-digest', 'It is cut short or garbled.', 0, { cause });
  }
  const { role, conf, levels, offsets, epochs } = fields;
  let holesEnd = 0;
  return {
    store: words(fields.store, 'store'),
    conf: conf === null ? null : words(conf, 'conf'),
    logDirs: list(fields.logDirs, 'logDirs').map((dir) => words(dir, 'logDirs')),
    role: role === 'master' || role === 'slave' || role === null ? role : fail('role'),
    elected: fields.elected === true,
    ...(epochs !== undefined && { epochs: list(epochs, 'epochs').map((row) => readEpoch(list(row, 'epochs'))) }),
    ...(fields.node !== undefined && { node: readNode(fields.node) }),
    start: whole(fields.start, 'start'),
    pieces: readPieces(list(fields.pieces, 'pieces')),
    holes: list(fields.holes, 'holes').map((row) => {
      const start = whole(list(row, 'holes')[0], 'holes', holesEnd);
      return { start, end: (holesEnd = whole(list(row, 'holes')[1], 'holes', start)) };
    }),
    levels: levels === null ? null : list(levels, 'levels').map(readLevel),
    offsets: offsets === null ? null : list(offsets, 'offsets').map((row) => readOffset(list(row, 'offsets'))),
    hasAllOffsets: fields.hasAllOffsets === true,
    topics: readTable(fields.topics, 'topics'),
    groups: readTable(fields.groups, 'groups'),
  };
}

function readPieces(rows: unknown[]): Piece[] {
  let before: Piece | undefined;
  return rows.map((each) => {
    const row = list(each, 'pieces');
    const at = (column: number, least = -Infinity) => whole(row[column], 'pieces', least);
    const piece = onePiece((before?.end ?? 0) + at(0, 0), at(1, 1), (before?.lastTime ?? 0) + at(2), at(3), at(4));
    if (row.length > 5) {
      const [last, lastTime] = [piece.first + at(6, 1), piece.firstTime + at(7)];
      Object.assign(piece, { records: at(5, 2), last, lastTime, content: at(8), stamp: at(9) });
    }
    whole(piece.end, 'pieces', piece.last + 1);
    return (before = piece);
  });
}

/** Readers of version 1 pass over fields that they do not know, and its first writers left these out. */
function readTable(rows: unknown, field: string): DigestTable | null {
  if (rows === undefined || rows === null) return null;
  const table: DigestTable = new Map();
  for (const row of list(rows, field)) {
    const [values, names] = list(row, field);
    if (typeof values !== 'object' || values === null) fail(field);
    const settings = Object.fromEntries(Object.entries(values).map(([key, value]) => [key, words(value, field)]));
    for (const name of list(names, field)) table.set(words(name, field), settings);
  }
  return table;
}

function readLevel(row: unknown): DigestLevel {
  const fields = (row ?? {}) as Record<string, unknown>;
  const at = (name: string) => whole(fields[name], 'levels');
  const cursor = fields.cursor === null ? null : long(fields.cursor, 'levels');
  return { level: at('level'), cursor, min: at('min'), max: at('max'), next: at('next'), passed: at('passed') };
}

function readNode(value: unknown): ReplicaState {
  const fields = (value ?? {}) as Record<string, unknown>;
  const orNull = (name: string, least = 0) => (fields[name] === null ? null : whole(fields[name], 'node', least));
  return {
    id: fields.id === null ? null : words(fields.id, 'node'),
    groupSize: orNull('groupSize'),
    fileSize: whole(fields.fileSize, 'node'),
    isLive: fields.isLive === true,
    hasCrashed: fields.hasCrashed === true,
    term: orNull('term', -1),
    committedEnd: orNull('committedEnd'),
    isLogSound: fields.isLogSound === true,
    errors: list(fields.errors, 'node').map((code) =>
      /^[a-z-]{1,64}$/.test(words(code, 'node')) ? (code as string) : fail('node'),
    ),
    needsRepair: fields.needsRepair === true,
  };
}

function readEpoch([epoch, start]: unknown[]) {
  return { epoch: whole(epoch, 'epochs'), start: whole(start, 'epochs') };
}

function readOffset([topic, group, queueId, offset]: unknown[]) {
  return {
    topic: words(topic, 'offsets'),
    group: words(group, 'offsets'),
    queueId: whole(queueId, 'offsets', -Infinity),
    offset: long(offset, 'offsets'),
  };
}

function whole(value: unknown, field: string, least = 0): number {
  return typeof value === 'number' && Number.isSafeInteger(value) && value >= least ? value : fail(field);
}

function long(value: unknown, field: string): bigint {
  return typeof value === 'string' && /^-?\d{1,19}$/.test(value) ? BigInt(value) : fail(field);
}

function words(value: unknown, field: string): string {
  return typeof value === 'string' ? value : fail(field);
}

function list(value: unknown, field: string): unknown[] {
  return Array.isArray(value) ? value : fail(field);
}

function fail(field: string): never {
  throw new FormatError('bad-digest', `It was changed after it was written: "${field}" is wrong.`, 0);
}

/** Consecutive records of a log. A piece of one record is exact; one of many shows only whether they all agree. */
export interface Piece {
  /** The physical offsets of its first record, of its last, and after that. */
  first: number;
  last: number;
  end: number;
  records: number;
  firstTime: number;
  lastTime: number;
  /** The sums of the records' two hashes, so that pieces which were cut differently can be added up and compared. */
  content: number;
  stamp: number;
  firstContent: number;
  firstStamp: number;
}

export interface DigestLevel {
  level: number;
  cursor: bigint | null;
  /** Its queue's first live queue offset and next free one. */
  min: number;
  max: number;
  /** The first queue offset that is yet to be delivered, as far as this log shows. */
  next: number;
  /** Messages since its last delivery that the cursor has passed, and whose copies are not in this log. */
  passed: number;
}

export interface DigestOffset {
  topic: string;
  group: string;
  queueId: number;
  offset: bigint;
}

/** The users' topics or groups by name, each with the settings that decide what is served. */
export type DigestTable = Map<string, Record<string, string>>;

/** What a replica's own store says of its place in the group. */
export interface ReplicaState {
  /** DLedger's `selfId`, or the id that a controller gave it. */
  id: string | null;
  groupSize: number | null;
  fileSize: number;
  isLive: boolean;
  hasCrashed: boolean;
  /** Under DLedger: the term of its last entry, and the physical offset up to which it knows entries to be committed. */
  term: number | null;
  committedEnd: number | null;
  isLogSound: boolean;
  /** The codes of the errors that `verify` finds. A start may need a repair first although there is none. */
  errors: string[];
  needsRepair: boolean;
}

/** All that comparing needs of a store. It has the names and settings of topics and groups, and no body, key or property. */
export interface Digest {
  store: string;
  conf: string | null;
  logDirs: string[];
  role: 'master' | 'slave' | null;
  /** DLedger or a controller elects the master, and cuts the others' logs to match. */
  elected: boolean;
  /** In controller mode: each master's term, and the physical offset at which it began. Older digests have none. */
  epochs?: { epoch: number; start: number }[];
  /** Older digests have none. */
  node?: ReplicaState;
  /** Where the first log file begins. */
  start: number;
  /** In log order. */
  pieces: Piece[];
  /** What is unreadable, absent or filled with placeholders, in order. */
  holes: { start: number; end: number }[];
  /** Null where they cannot be read or judged. */
  levels: DigestLevel[] | null;
  offsets: DigestOffset[] | null;
  /** False if some offsets were left out to keep the file small. */
  hasAllOffsets: boolean;
  /** Null where they cannot be read, are too large for a digest, or the digest was made without them. */
  topics: DigestTable | null;
  groups: DigestTable | null;
}

export function onePiece(first: number, size: number, time: number, content: number, stamp: number): Piece {
  return {
    first,
    last: first,
    end: first + size,
    records: 1,
    firstTime: time,
    lastTime: time,
    content,
    stamp,
    firstContent: content,
    firstStamp: stamp,
  };
}

/** Adds to `piece` the records that follow it. */
export function extendPiece(piece: Piece, next: Piece): void {
  piece.last = next.last;
  piece.end = next.end;
  piece.records += next.records;
  piece.lastTime = next.lastTime;
  piece.content = (piece.content + next.content) | 0;
  piece.stamp = (piece.stamp + next.stamp) | 0;
}

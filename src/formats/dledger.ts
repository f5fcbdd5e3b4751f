// The files of DLedger, the Raft log that replaces the CommitLog under `enableDLegerCommitLog`. Each entry of its data
// files is a header and one record (`DLedgerEntryCoder`). Both compilers read this file.

export const ENTRY_MAGIC = 1;
export const ENTRY_HEADER_SIZE = 48;
/** A blank has this and then its size: the reverse of the order in a plain log. */
export const ENTRY_MAGIC_BLANK = -1;

/** Between `pos` and `bodyLength` lie a channel and two checksums, which no release fills in. */
export enum ENTRY_AT {
  magic = 0,
  size = 4,
  index = 8,
  term = 16,
  pos = 24,
  bodyLength = 44,
}

/** The unit of entry n lies at n times this size in the index. */
export const ENTRY_UNIT_SIZE = 32;
/** No setting of the broker changes it. */
export const ENTRY_INDEX_FILE_SIZE = 167_772_160;

export enum ENTRY_UNIT_AT {
  magic = 0,
  pos = 4,
  size = 12,
  index = 16,
  term = 24,
}

import type { BatchUnit } from '../../formats/batch-unit.js';
import type { Checkpoint } from '../../formats/checkpoint.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import type { Epoch } from '../../formats/controller.js';
import type { DLedgerUnit } from '../../formats/dledger-files.js';
import type { ExtUnit } from '../../formats/ext-unit.js';
import type { QueueUnitFields } from '../../formats/queue-unit.js';
import type { TimerUnit, TimerSlot, TimerCheckpoint } from '../../formats/timer/decode.js';

/** A store or a log file gives records. Each other kind of file has a kind of its own. Times are Unix milliseconds. */
export type DumpEntry =
  | { kind: 'record'; record: CommitLogRecord; undelivered?: Undelivered; owed?: Owed; duplicate?: Duplicate }
  | ({
      kind: 'unit';
      /** Null if the file has lost the name that tells its first queue offset. */
      queueOffset: bigint | null;
      filePosition: number;
    } & QueueUnitFields)
  | {
      kind: 'index-entry';
      /** Its number in the file, from 1. */
      entry: number;
      keyHash: number;
      physicalOffset: bigint;
      /** Up to a second before the record's own. */
      storeTimestamp: number;
      /** The entry before it in its hash slot; 0 for none. */
      previous: number;
    }
  | ({ kind: 'checkpoint' } & Checkpoint)
  | ({ kind: 'timer-unit'; filePosition: number } & TimerUnit)
  | ({ kind: 'timer-slot'; filePosition: number } & TimerSlot)
  | ({ kind: 'timer-checkpoint' } & TimerCheckpoint)
  | ({ kind: 'dledger-unit'; filePosition: number } & DLedgerUnit)
  | ({ kind: 'batch-unit'; filePosition: number } & BatchUnit)
  | ({ kind: 'ext-unit'; filePosition: number } & ExtUnit)
  | ({ kind: 'epoch' } & Epoch);

/** What is known of a parked message that has no copy. */
export interface Undelivered {
  /** A broker will deliver it; it will after a repair; or it has passed it by. */
  fate: 'pending' | 'stuck' | 'skipped';
  /** 0 for a 5.x timer. */
  level: number;
  /** Null if neither the store nor the conf tells the level's delay, or a timer's record has no due time. */
  dueAt: number | null;
  /** Where it is bound for. Null if the record does not say. */
  realTopic: string | null;
  realQueueId: number | null;
}

/** Why a group has yet to get a message. Those that wait for a time or a commit also have `undelivered`. */
export interface Owed {
  kind: 'backlog' | 'retry' | 'delayed' | 'timer' | 'in-flight' | 'transaction';
  owedTo: string;
  /** Set if the store shows that the group consumes by POP. */
  pop?: true;
}

/** How an export of what a group is owed ends. */
export interface OwedSummary {
  group: string;
  messages: number;
  kinds: Record<Owed['kind'], number>;
  /** Those that it may have got since its offsets were saved, or is still working on. */
  possiblyConsumed: number;
  /** What could not be read or known, as sentences. */
  unknown: string[];
}

/** A record that gives consumers a message for the second time, or a further one. */
export interface Duplicate {
  /** Its producer sent it again; a delay level or the timer wheel delivered it again; and so on. */
  cause: 'sent' | 'delivered' | 'committed' | 'retried' | 'resent';
  /** Of the first record. */
  firstPhysicalOffset: bigint;
}

export type RecordEntry = Extract<DumpEntry, { kind: 'record' }>;

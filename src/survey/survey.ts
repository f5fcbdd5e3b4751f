import { SCHEDULE_TOPIC } from '../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../formats/commit-log/record.js';
import type { TimerCheckpointFields } from '../formats/config/timers.js';
import { badOption } from '../formats/errors.js';
import type { StoreConfig } from '../store/config/files.js';
import type { StoreLayout, StoreOptions } from '../store/layout.js';
import type { Damage } from '../store/log/segment-walker.js';
import type { BrokerSighting } from '../store/proc.js';
import { ownsRecords } from '../store/queues/storage.js';
import { awaitsReplicas, recordedRole, type Role } from '../store/replication.js';
import type { LogOutline } from '../store/scan/log-outline.js';
import type { ScanOptions } from '../store/scan/options.js';
import type { LogRange } from '../store/segment-set.js';
import type { Given } from '../text/commands.js';
import type { Alterations } from './log/alterations.js';
import type { DLedgerSurvey } from './log/entries.js';
import type { Generations } from './queues/generations.js';
import { withoutLight } from './queues/light-queues.js';
import type { QueueAudit } from './queues/queue-state.js';
import type { Sequences } from './queues/sequences.js';
import type { UnflushedUnits } from './queues/unflushed-units.js';
import type { DelayTracker } from './scheduled/delays.js';
import type { LoneCopies } from './scheduled/lone-copies.js';
import type { TimerTracker } from './scheduled/timers.js';

export type { Role };

export interface SurveyOptions extends StoreOptions, ScanOptions {
  /** Overrides the conf's `brokerRole`. */
  role?: Role;
  /** The release that will run on the store, such as `4.9.7`. Without it, reports speak of every release. */
  brokerVersion?: string;
}

/** Everything that one pass over a store learns. Checks and repair plans both work from it. */
export interface Survey {
  layout: StoreLayout;
  given: Given;
  config: StoreConfig;
  role: Role | undefined;
  brokerVersion: string | undefined;
  /** Set if a broker is running on the store. */
  broker: BrokerSighting | undefined;
  /** When the config was read, in Unix ms. */
  startedAt: number;
  /** On a live store, the log from this physical offset on was still moving. Otherwise infinity. */
  settled: number;
  log: LogOutline;
  /** The physical offset of the last sound record. */
  lastRecord: number | undefined;
  /** That record, if it passes the broker's checks although its last bytes never reached the disk. */
  zeroedTail: CommitLogRecord | undefined;
  /** A plan has cut this slave's log back to its master's. Its cursors and offsets then follow its own queues. */
  isCutBack?: boolean;
  /** A plan gives up what the queues point to after the log's end, so no file is awaited there. */
  dropsTail?: boolean;
  /** The holes that a plan has filled, with the queue offsets of its placeholders. Their units are yet to be written. */
  filled?: { start: number; end: number; lost: { topic: string; queueId: number; count: number }[] }[];
  /** A record asks for units in further queues, as those for light message queues do. */
  hasMultiDispatch: boolean;
  /** Somewhere below this physical offset, a repair has filled a hole whose messages it could not count. Else 0. */
  uncountedBefore: number;
  /** Set if only the end of the log was read: the physical offset from which. Counts are of that part alone. */
  readFrom: number | undefined;
  /** The ranges of the log whose files are absent. */
  missingFiles: LogRange[];
  /** Whether the queues could be read, and were compared with the log. If not, `audits` is empty. */
  compared: boolean;
  audits: Map<string, QueueAudit>;
  /** Set where RocksDB may be behind the log: on a live store, and after a crash. `layout` has these units too. */
  unflushed: UnflushedUnits | undefined;
  isForRepair: boolean;
  /** The replicas that have been shown to share this log. */
  peers: readonly StoreLayout[];
  /** Empty unless the survey is for `repair`. */
  generations: Generations;
  sequences: Sequences;
  /** Records whose header or properties are damaged. All else here is of the log as it was before those that can be told. */
  altered: Alterations;
  loneCopies: LoneCopies;
  /** The topics that were never deleted, as the user says or their records show. */
  revived: ReadonlySet<string>;
  dledger: DLedgerSurvey | undefined;
  delays: DelayTracker;
  /** For `analyseTimers`. The checkpoint was read before the log. */
  timers: { tracker: TimerTracker; checkpoint: TimerCheckpointFields };
  /** The end of the last record that has a unit; 0 if none has. */
  dispatchedEnd: number;
  /** The next start checks the log from here on, and cuts it at the first bad record. */
  recoveryStart: number;
  /** The delay levels that a repair has changed since a broker last ran. */
  freshlyRepaired: Set<number>;
}

export function roleOf(layout: StoreLayout | undefined, { role }: SurveyOptions): Role | undefined {
  if (role !== undefined && !['master', 'slave'].includes(role)) {
    throw badOption(`"${role}" is not a role. Give master or slave.`);
  }
  return role ?? (layout && recordedRole(layout));
}

/** From this physical offset on, records may be waiting for the replicas, and then have no units or keys yet. */
export function agreedEnd({ layout, dledger, dispatchedEnd }: Survey): number {
  return awaitsReplicas(layout) ? dispatchedEnd : (dledger?.committedEnd ?? Infinity);
}

/** A slave that stands in for its master can send delayed messages to another broker, and then this log has no copy. */
export function copiesMayBeElsewhere({ settings }: StoreLayout): boolean {
  return settings.enableSlaveActingMaster === true && settings.enableRemoteEscape === true;
}

/** Whether a plan has laid patches on this log. */
export function isLogPatched({ layout }: Survey): boolean {
  return layout.log.segments.some(({ patches }) => patches);
}

/** How many units of each topic point past the end of the log. */
export function unitsAheadByTopic({ audits }: Survey): Map<string | undefined, number> {
  const counts = new Map<string | undefined, number>();
  for (const { topic, ahead } of audits.values()) if (ahead) counts.set(topic, (counts.get(topic) ?? 0) + ahead.count);
  return counts;
}

/** How many units point past the end of the log. */
export function unitsAhead({ audits }: Survey): number {
  let units = 0;
  for (const { topic, ahead } of audits.values()) if (ahead && ownsRecords(topic)) units += ahead.count;
  return units;
}

/** In a schedule queue alone such units may be noise. In these they show that the log has lost its tail. */
export function ordinaryQueuesAhead({ audits }: Survey): QueueAudit[] {
  return withoutLight(audits).filter(({ topic, ahead }) => ahead && topic !== SCHEDULE_TOPIC);
}

/**
 * Whether the units past the end of the log stand for lost records. Noise does not point to the very place where the
 * next record would be. Those units are also all that can show a peer's records to be this log's.
 */
export function unitsShowLostTail(survey: Survey): boolean {
  const { audits, log, layout } = survey;
  const next = [log.end, Math.ceil(log.end / layout.logFileSize) * layout.logFileSize];
  return (
    ordinaryQueuesAhead(survey).length > 0 ||
    withoutLight(audits).some(({ ahead }) => ahead && next.includes(ahead.physicalOffset))
  );
}

/** All damage. A bad last record counts if a unit points to it, since it was whole once. */
export function logDamage({ log, audits, settled }: Survey): Damage[] {
  const { tail } = log;
  const isDispatched =
    tail && [...audits.values()].some(({ unreadable, unitsEnd }) => unreadable && unitsEnd > tail.start);
  const damages = isDispatched ? [...log.damages, { ...tail, stopsRecovery: true, places: 1 }] : log.damages;
  return damages.filter(({ start }) => start < settled);
}

/** The damage at which the next start would end the log. */
export function nextCut(survey: Survey): Damage | undefined {
  return logDamage(survey).find(({ end, stopsRecovery }) => stopsRecovery && end > survey.recoveryStart);
}

/** Whether cursors and offsets can be judged: with log files absent, we would call sound ones wrong. */
export function isComplete(survey: Survey): boolean {
  return survey.compared && absentLog(survey).length === 0;
}

/** The ranges of the log whose files are absent: between the others, after them, or all of them. */
export function absentLog(survey: Survey): LogRange[] {
  const { layout, log, dispatchedEnd, missingFiles } = survey;
  const lacksLastFile =
    !survey.dropsTail && (log.endsInBlank || layout.log.segments.length === 0) && unitsAhead(survey) > 0;
  return lacksLastFile ? [...missingFiles, { start: log.end, end: dispatchedEnd }] : missingFiles;
}

/** A broker resumes dispatch after the furthest record that has a unit, so as things are it may still get to these. */
export function awaitsDispatch({ dispatchedEnd }: Survey, { missing, recordsEnd }: QueueAudit): boolean {
  return missing !== undefined && recordsEnd > dispatchedEnd;
}

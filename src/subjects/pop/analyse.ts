// Which messages are in flight, from the four places in which POP keeps that.

import path from 'node:path';
import { decodeConfig } from '../../formats/config/index.js';
import {
  decodeOrderLocks,
  decodePopEntry,
  decodePopRecord,
  isReviveTopic,
  ORDER_LOCK_FILE,
  POP_DATABASE,
  PopLedger,
  type Popped,
} from '../../formats/pop.js';
import { readCopy } from '../../store/config/files.js';
import { allQueues, type StoreLayout } from '../../store/layout.js';
import { RecordCursor } from '../../store/log/record-cursor.js';
import { DatabaseError, holdsDatabase, openDatabase } from '../../store/rocksdb/database.js';
import { hasFault, MISLEADING } from '../../survey/queues/queue-state.js';
import type { Survey } from '../../survey/survey.js';
import { waitingTimers } from '../timers/analyse.js';
import { PoppedMessages, readReviveQueues, type Flight, type ReviveQueue } from './revive-queue.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';

/** As for a delayed message: the broker will hand it out again, will after a repair, or has passed it by. */
export type FlightFate = 'pending' | 'stuck' | 'skipped';

export interface PopAnalysis {
  /** In log order, and one for each message and group. */
  flights: (Flight & { fate: FlightFate; isLocked: boolean })[];
  queues: ReviveQueue[];

  /** Each group and topic of which there is a trace of POP, as `group topic`. */
  readers: Set<string>;
  /** What could not be read, as sentences. */
  unread: string[];
}

/** A quick check reads the records after a cursor only if they are few. */
const QUICK_BACKLOG = 20_000;

const analyses = new WeakMap<Survey['log'], PopAnalysis | undefined>();

/** Undefined if the store has no trace of POP. */
export function analysePop(survey: Survey): PopAnalysis | undefined {
  if (!analyses.has(survey.log)) analyses.set(survey.log, survey.compared ? analyse(survey) : undefined);
  return analyses.get(survey.log);
}

function analyse(survey: Survey): PopAnalysis | undefined {
  const { layout, config, role } = survey;
  const messages = new PoppedMessages(layout);

  const queues = readReviveQueues(messages, config.consumerOffsets?.loaded?.offsets ?? [], (key, cursor) => {
    const audit = survey.audits.get(key);
    const end = Math.max(audit?.max ?? 0, audit?.nextQueueOffset ?? 0);
    const isLong = survey.readFrom !== undefined && Math.abs(end - Number(cursor ?? 0)) > QUICK_BACKLOG;
    // A queue that is damaged has a finding of its own.
    return isLong || hasFault(audit, ...MISLEADING) ? undefined : end;
  });
  const found = {
    flights: new Map<string, PopAnalysis['flights'][number]>(),
    readers: new Set<string>(),
    unread: [] as string[],
  };
  const add = (popped: Popped, fate: FlightFate, isLocked = false) => {
    found.readers.add(`${popped.group} ${popped.topic}`);
    for (const flight of messages.flightsOf(popped)) {
      const key = `${flight.record.physicalOffset} ${flight.group}`;
      if ((found.flights.get(key)?.poppedAt ?? 0) <= flight.poppedAt)
        found.flights.set(key, { ...flight, fate, isLocked });
    }
  };

  const inTimers = new PopLedger<{ fate: FlightFate }>();
  const cursor = new RecordCursor(layout);
  try {
    for (const { physicalOffset, target, fate } of survey.timers.tracker.hasPop ? waitingTimers(survey) : []) {
      if (!isReviveTopic(target?.topic) || fate === 'cancelled' || !cursor.moveTo(physicalOffset)) continue;
      const record = decodePopRecord(cursor.decode());
      inTimers.add(record, { fate });
      if (record && 'popped' in record) found.readers.add(`${record.popped.group} ${record.popped.topic}`);
      else
        queues
          .find(({ topic, queueId }) => topic === target!.topic && queueId === target!.queueId)
          ?.ledger.add(record, { at: 0, arrivedAt: 0 });
    }
  } finally {
    cursor.close();
  }
  for (const checkpoint of inTimers.unacked()) add(checkpoint, checkpoint.fate);
  // A slave has its master's cursors, whatever its own queues have.
  for (const { ledger, isBeyond } of queues)
    for (const checkpoint of ledger.unacked()) add(checkpoint, isBeyond && role !== 'slave' ? 'stuck' : 'pending');
  for (const popped of inDatabase(layout, found.unread)) add(popped, 'pending');
  for (const lock of orderLocks(layout)) add(lock, 'pending', true);

  const flights = [...found.flights.values()].sort((a, b) => Number(a.record.physicalOffset - b.record.physicalOffset));
  return found.readers.size + queues.length + found.unread.length + messages.queuesWhere(isReviveTopic).length > 0
    ? { ...found, flights, queues }
    : undefined;
}

function* inDatabase({ root }: StoreLayout, unread: string[]): Generator<Popped> {
  const dir = path.join(root, POP_DATABASE.folder);
  if (!holdsDatabase(dir)) return;
  let database;
  try {
    database = openDatabase(dir);
    for (const { value } of database.family(POP_DATABASE.family)?.entries() ?? [])
      yield* [decodePopEntry(value) ?? []].flat();
  } catch (error) {
    if (!(error instanceof DatabaseError)) throw error;
    unread.push(`The POP messages in flight that ${POP_DATABASE.folder}/ lists cannot all be read: ${error.reason}.`);
  } finally {
    database?.close();
  }
}

function orderLocks({ root }: StoreLayout): Popped[] {
  const copies = ['', '.bak'].map((end) => readCopy(path.join(root, ORDER_LOCK_FILE + end), decodeConfig));
  const copy = copies.find((each) => each.state === 'read');
  return copy ? [...decodeOrderLocks(copy.value.value)] : [];
}

/** With no scan: false only if no message can be in flight. */
export function mayUsePop(layout: StoreLayout): boolean {
  if (allQueues(layout).some(({ topic }) => isReviveTopic(topic))) return true;
  // Until the first checkpoint falls due, there is no revive queue.
  const timers = [...new QueueMessages(layout, TIMER_TOPIC, 0).last(64)];
  if (timers.some(({ properties }) => isReviveTopic(properties.get('REAL_TOPIC')))) return true;
  return [...inDatabase(layout, [])].length + orderLocks(layout).length > 0;
}

import type { Survey } from '../../survey/survey.js';
import { analyseTimers } from '../timers/analyse.js';
import { analysePop } from './analyse.js';

/** Times are Unix milliseconds. */
export interface PopStatus {
  /** Messages that were handed out and have no ack, by group and by the topic that they were popped from. */
  inFlight: {
    group: string;
    topic: string;
    /** The broker will hand them out again; it will after a repair; or it has passed them by. */
    pending: number;
    stuck: number;
    skipped: number;
    /** Queues that a consumer in order holds until it acks. */
    lockedQueues: number;
    /** When the first of them is to be handed out again. */
    visibleAt: number;
  }[];
  /** `cursor` is the queue offset of the last checkpoint that was dealt with. */
  reviveQueues: { topic: string; queueId: number; cursor: bigint | null; maxOffset: bigint }[];
  /** Checkpoints and acks that wait as timers. No count of timers has them. */
  waitingRecords: number;
}

/** Null if the store has no trace of POP. */
export function popStatus(survey: Survey): PopStatus | null {
  const pop = analysePop(survey);
  if (!pop) return null;
  const rows = new Map<string, PopStatus['inFlight'][number]>();
  const locked = new Set<string>();
  for (const { group, topic, queueId, fate, isLocked, visibleAt } of pop.flights) {
    const key = `${group} ${topic}`;
    const row = rows.get(key) ?? { group, topic, pending: 0, stuck: 0, skipped: 0, lockedQueues: 0, visibleAt };
    rows.set(key, row);
    row[fate]++;
    row.visibleAt = Math.min(row.visibleAt, visibleAt);
    if (isLocked && locked.size < locked.add(`${key} ${queueId}`).size) row.lockedQueues++;
  }
  const { pending = 0, stuck = 0 } = analyseTimers(survey)?.ofPop ?? {};
  return {
    inFlight: [...rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row),
    reviveQueues: pop.queues.map(({ topic, queueId, cursor, max }) => ({
      topic,
      queueId,
      cursor: cursor ?? null,
      maxOffset: BigInt(max),
    })),
    waitingRecords: pending + stuck,
  };
}

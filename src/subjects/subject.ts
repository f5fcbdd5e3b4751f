import type { StartEffect } from '../broker/report.js';
import type { Start } from '../broker/start-model.js';
import type { FindingCode } from '../findings/codes.js';
import {
  byRepair,
  byRepairDelay,
  type Action,
  type Doubt,
  type DraftFinding,
  type Entry,
  type Found,
  type Place,
} from '../findings/finding.js';
import { moveStray } from '../findings/manual-steps.js';
import { SCHEDULE_TOPIC } from '../formats/commit-log/layout.js';
import { say, type Said } from '../formats/voice.js';
import type { Edits } from '../plan/edits.js';
import type { PlanPart } from '../plan/part.js';
import type { StoredRepair } from '../store/journals.js';
import { storePath, type StoreLayout } from '../store/layout.js';
import { segmentAt, type Patch } from '../store/segment-set.js';
import type { Survey, SurveyOptions } from '../survey/survey.js';
import type { Level } from './delays/levels.js';

/** One part of a store, with all that we know of it. `index.ts` lists them. */
export interface Subject {
  findings: Record<string, Entry>;
  check: (context: CheckContext) => Iterable<DraftFinding>;
  /** For a layout under which the faults of other subjects have other consequences. */
  restate?: (draft: DraftFinding, context: CheckContext) => Partial<DraftFinding> | undefined;
  effectsOfStart?: (start: Start, context: Context) => Iterable<StartEffect>;
  unknownsOfStart?: (context: Context) => Iterable<Doubt>;
  /** Its part of `repair`. Stages run in the order of `STAGES`, and within one, subjects in the order of the list. */
  repair?: { stage: (typeof STAGES)[number]; plan: (context: RepairContext) => Planned | Promise<Planned> };
}

export const STAGES = ['log', 'queues', 'rest', 'last'] as const;

/** A survey, with the delay levels that it shows. */
export interface Context extends Survey {
  levels: Level[];
}

export interface CheckContext extends Context {
  repairs: readonly StoredRepair[];
  /** Only errors and these findings are read, so a check may leave out costly work for the others. */
  errorsAnd?: readonly FindingCode[];
}

/** The store as the stages so far will leave it. */
export interface StoreSoFar {
  /** The log's files carry the plan's patches. Its queues are as they were. */
  survey: Survey;
  /** Whether queues, cursors and the index can be worked out from that log. */
  isLogSound: boolean;
  levels: Level[];
  audits: Survey['audits'];
}

/** What the planners of `repair` work from. */
export interface RepairContext extends StoreSoFar {
  options: SurveyOptions & { only?: readonly string[] };
  edits: Edits;
  /** The store has crashed. The plan sees it as stopped cleanly, and must leave it so. */
  isRecovery: boolean;
  /** Whether the user wants findings of any of these codes repaired. */
  wants: (...codes: string[]) => boolean;
  /** Surveys the store with these patches on its log. It reads only the patched parts again. */
  resurvey: (patches: readonly Patch[]) => Promise<Survey>;
  /** What `verify` will still find after the parts so far. */
  remaining: () => Found[];
}

/** A planner's parts, and what they change for the planners after it. */
export type Planned = PlanPart | (Partial<StoreSoFar> & { parts: PlanPart[] });

/** For a fault whose effect on a start is not modelled. */
export function unknownUntilFixed({ code, message }: DraftFinding): Doubt {
  return {
    what: `What the start does about this: ${message}`,
    toSettle: say(`Follow the finding ${code} first.`, `请先按诊断项 ${code} 处理。`),
  };
}

/** For a fault that `repair-delay` repairs on a master. */
export function ofCursors({ role }: Survey, remedy: Said, ...needs: Action[]): Partial<DraftFinding> {
  return role === 'slave' ? {} : { remedy, ...byRepairDelay(...needs) };
}

/** For a fault in a queue. The narrower command will do for a delay level's. */
export function queueAdvice(survey: Survey, topic: string): Partial<DraftFinding> {
  return topic === SCHEDULE_TOPIC && survey.role !== 'slave'
    ? ofCursors(survey, say('Rebuild the queue from the log.', '根据 CommitLog 重建该队列。'), 'rebuild-queue')
    : byRepair('rebuild-queue');
}

/** For a file that does not belong in its folder. */
export function quarantining({ root }: StoreLayout, file: string): Partial<DraftFinding> {
  return { ...byRepair('quarantine'), otherwise: moveStray(root, file) };
}

export function placeInLog({ layout }: Survey, physicalOffset: number): Place {
  const segment = segmentAt(layout.log, physicalOffset, layout.logFileSize);
  return {
    file: segment && storePath(layout.root, segment.path),
    filePosition: segment && physicalOffset - segment.start,
    physicalOffset: BigInt(physicalOffset),
  };
}

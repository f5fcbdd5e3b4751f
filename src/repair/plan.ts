import fs from 'node:fs';
import type { Finding } from '../analysis/catalogue.js';
import { MqstoreError } from '../formats/errors.js';
import type { RepairCost, Witness } from '../formats/journal.js';
import { ifPossible } from '../store/errors.js';
import { findUnfinished, type StoredRepair } from '../store/journals.js';
import type { StoreLayout } from '../store/layout.js';
import { signOfBroker } from '../store/witness.js';
import type { Edit } from './edits.js';

/** Later releases add kinds. */
export type RepairStep = { description: string } & (
  | { kind: 'set-cursor'; level: number; from: bigint | null; to: bigint }
  | { kind: 'rebuild-queue'; topic: string; queueId: number; minOffset: bigint; maxOffset: bigint }
  | { kind: 'write-config'; file: string }
  | { kind: 'export'; messages: number }
  | { kind: 'finish-repair' | 'clear-repair'; id: string }
);

/** Messages of one topic that the repair lets the broker deliver. */
export interface Release {
  topic: string;
  messages: number;
  /** When the first and the last of them were stored, in Unix milliseconds. */
  oldest: number;
  newest: number;
}

/** What a repair would do. Making one changes nothing; `applyRepair` carries it out. */
export interface RepairPlan {
  store: string;
  changesNeeded: boolean;
  /** The store is live or read-only, so this plan is for reading, not for applying. */
  provisional: boolean;
  steps: RepairStep[];
  cost: RepairCost;
  releases: Release[];
  /** Messages that were passed by before this repair, and that it leaves as they are. */
  skippedEarlier: number;
  /** Assumptions, and things that the repair leaves undone. */
  notes: string[];
  /** Errors in the store that are outside this repair's scope. */
  otherErrors: Finding[];
}

/** The part of a plan that only the executor needs. */
export interface Work {
  command: string;
  layout: StoreLayout;
  /** The plan was made while a broker was running. */
  live: boolean;
  /** The interrupted repair that this plan finishes or clears. */
  unfinished: StoredRepair | undefined;
  /** Undefined if there is nothing else to do. */
  change?: {
    witness: Witness;
    edits: Edit[];
    delayLevels: number[];
    /** The physical offsets of the records that the plan gives up. */
    losses: () => Iterable<number>;
    /** Reads back what the edits wrote, and says what is still wrong. */
    check: () => Promise<string[]>;
  };
}

const works = new WeakMap<RepairPlan, Work>();

export function makePlan(work: Work, parts: Partial<RepairPlan>): RepairPlan {
  const { layout, live, unfinished } = work;
  const steps = [...(unfinished ? [stepFor(unfinished, layout.root)] : []), ...(parts.steps ?? [])];
  const isWritable = ifPossible(() => (fs.accessSync(layout.root, fs.constants.W_OK), true)) ?? false;
  const plan: RepairPlan = {
    store: layout.root,
    changesNeeded: steps.length > 0,
    provisional: live || !isWritable,
    cost: { recovered: 0, skipped: 0, duplicated: 0 },
    releases: [],
    skippedEarlier: 0,
    notes: [],
    otherErrors: [],
    ...parts,
    steps,
  };
  works.set(plan, work);
  return plan;
}

export function workOf(plan: RepairPlan): Work {
  const work = works.get(plan);
  if (!work)
    throw new MqstoreError('bad-option', 'applyRepair takes the very object that planning returned, not a copy.');
  return work;
}

/** The interrupted repair that must be carried through before anything else is planned, if there is one. */
export function findResumable(root: string, repairs: readonly StoredRepair[]): StoredRepair | undefined {
  const repair = findUnfinished(repairs);
  return repair && repair.journal.state !== 'preparing' && !signOfBroker(root, repair.journal.witness)
    ? repair
    : undefined;
}

function stepFor(repair: StoredRepair, root: string): RepairStep {
  const { id, journal } = repair;
  if (findResumable(root, [repair])) {
    return {
      kind: 'finish-repair',
      id,
      description: `Finish the interrupted repair ${id}: ${journal.steps.join(' ')}`,
    };
  }
  const why = journal.state === 'preparing' ? 'it had changed nothing yet' : 'a broker has run since';
  return { kind: 'clear-repair', id, description: `Set aside the interrupted repair ${id}: ${why}.` };
}

import type { RepairCost, Fingerprint, GivenUpTopic } from '../formats/journal.js';
import type { Edit } from '../plan/file-draft.js';
import type { Loss } from '../plan/loss.js';
import type { StoredRepair } from '../store/journals.js';
import type { StoreLayout } from '../store/layout.js';

/** What the executor goes by. The plan itself is the caller's, who may change it. */
export interface Work {
  command: string;
  layout: StoreLayout;
  /** The plan was made while a broker was running. */
  live: boolean;
  /** The interrupted repair that this plan finishes or clears. */
  unfinished: StoredRepair | undefined;
  /** Undefined if there is nothing else to do. */
  change?: {
    fingerprint: Fingerprint;
    edits: Edit[];
    /** For the journal. */
    steps: string[];
    cost: RepairCost;
    delayLevels: number[];
    givenUp: GivenUpTopic[];
    losses: Loss[];
    /** Reads back what the edits wrote, and says what is still wrong. */
    check: () => Promise<string[]>;
  };
}

import type { FindingCode } from '../findings/codes.js';
import type { Entry, Place, Severity } from '../findings/finding.js';
import { CHECKPOINT } from './checkpoint/index.js';
import { CONFIG } from './config/index.js';
import { CONTROLLER } from './controller/index.js';
import { DELAYS } from './delays/index.js';
import { DLEDGER } from './dledger/index.js';
import { JOURNALS } from './journals/index.js';
import { KEY_INDEX } from './key-index/index.js';
import { LOG } from './log/index.js';
import { OFFSETS } from './offsets/index.js';
import { OWNERSHIP } from './ownership/index.js';
import { POP } from './pop/index.js';
import { QUEUE_DATABASE } from './queue-database/index.js';
import { QUEUES } from './queues/index.js';
import { REACH } from './reach/index.js';
import { SEGMENTS } from './segments/index.js';
import { SETTINGS } from './settings/index.js';
import { START } from './start/index.js';
import type { Subject } from './subject.js';
import { TIERS } from './tiers/index.js';
import { TIMERS } from './timers/index.js';
import { TRANSACTIONS } from './transactions/index.js';

/** Every subject, in the order of a report. Ownership is first, since no command works until it is right. */
const LIST = [
  OWNERSHIP,
  JOURNALS,
  SETTINGS,
  START,
  LOG,
  DLEDGER,
  SEGMENTS,
  CONFIG,
  DELAYS,
  TIMERS,
  QUEUE_DATABASE,
  QUEUES,
  TIERS,
  REACH,
  OFFSETS,
  TRANSACTIONS,
  POP,
  KEY_INDEX,
  CHECKPOINT,
  CONTROLLER,
];

export const SUBJECTS: readonly Subject[] = LIST;

/** Every kind of finding. Reports and docs/findings.md take their wording from here. */
export const CATALOGUE: Record<FindingCode, Entry> = catalogueOf(LIST);

/** Its result's type has the codes that the subjects define, so the compiler finds one that is only listed. */
function catalogueOf<Each extends Subject>(subjects: Each[]) {
  const entries = subjects.flatMap(({ findings }) => Object.entries(findings));
  return Object.fromEntries(entries) as Record<Each extends Subject ? keyof Each['findings'] : never, Entry>;
}

export interface Finding extends Place {
  /** Later releases add codes. */
  code: FindingCode;
  severity: Severity;
  /** What was found, and what was expected. */
  message: string;
  /** How many messages it affects, where that is known. */
  messages?: number;
  /** A report lists 100 findings of a kind. One more then stands for this many that are left out. */
  standsFor?: number;
  consequence: string;
  remedy: string;
  /** The command to run next, quoted for a POSIX shell. */
  command?: string;
}

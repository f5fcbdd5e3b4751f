// What can still be said of a store of which some files may not be read. The survey has taken those for absent.

import path from 'node:path';
import type { Forecast } from '../broker/report.js';
import type { DraftFinding } from '../findings/finding.js';
import { say } from '../formats/voice.js';
import { explain, type Denied } from '../store/errors.js';
import { storePath } from '../store/layout.js';
import { CHECKPOINT } from '../subjects/checkpoint/index.js';
import { DELAYS } from '../subjects/delays/index.js';
import { KEY_INDEX } from '../subjects/key-index/index.js';
import { OFFSETS } from '../subjects/offsets/index.js';
import { finding } from '../subjects/ownership/findings.js';
import { OWNERSHIP } from '../subjects/ownership/index.js';
import { POP } from '../subjects/pop/index.js';
import { QUEUES } from '../subjects/queues/index.js';
import { REACH } from '../subjects/reach/index.js';
import { SETTINGS } from '../subjects/settings/index.js';
import { START } from '../subjects/start/index.js';
import type { Subject } from '../subjects/subject.js';
import { TIERS } from '../subjects/tiers/index.js';
import { TIMERS } from '../subjects/timers/index.js';
import { TRANSACTIONS } from '../subjects/transactions/index.js';
import { isSystemTopic } from '../survey/queues/audit.js';
import { excerpt } from '../text/wording.js';
import type { FindingCode } from '../findings/codes.js';

/** The subjects that go by a file. All of them go by one that is not listed, such as a log file. */
const READERS: [file: RegExp, subjects: Subject[]][] = [
  [/^index\b/, [KEY_INDEX, CHECKPOINT]],
  [/^checkpoint$/, [CHECKPOINT, START, KEY_INDEX, QUEUES]],
  [/^(timerlog|timerwheel|config\/timer)/, [TIMERS, POP, START]],
  [/^config\/delayOffset/, [DELAYS]],
  [/^config\/(\w*[cC]onsumer|subscriptionGroup)\w*\.json/, [OFFSETS, TRANSACTIONS, POP, REACH, TIERS, SETTINGS]],
  [/^config\/(topicQueueMapping|messageRequestMode|transactionMetrics)/, [SETTINGS]],
];

/** These rest on nothing but the file that they name. */
const SELF_EVIDENT: readonly string[] = [
  ...(['commitlog-damaged', 'record-checksum-mismatch', 'segment-stray-file'] as const),
  ...(['config-unreadable', 'config-falls-back', 'config-backup-unreadable', 'config-misread'] as const),
] satisfies FindingCode[];

const FIRST_ACCESS = say(
  'Follow the finding file-unreadable first. The fix depends on what could not be read.',
  '请先按诊断项 file-unreadable 处理。如何修复取决于读不到的内容。',
);

export class PartialView {
  constructor(
    private readonly root: string,
    private readonly denied: Denied,
  ) {}

  /** Without those that lie in another of them. The checks go on adding to these. */
  get files(): string[] {
    const isInAnother = (file: string): boolean =>
      file !== path.dirname(file) && (this.denied.has(path.dirname(file)) || isInAnother(path.dirname(file)));
    return [...this.denied.keys()].filter((file) => !isInAnother(file)).map((file) => storePath(this.root, file));
  }

  findings(): DraftFinding[] {
    return this.files.map((file) =>
      finding('file-unreadable', (explain(this.denied.get(path.resolve(this.root, file))) as Error).message, { file }),
    );
  }

  canJudge(subject: Subject): boolean {
    return this.files.every((file) => topicOf(file) !== undefined || readersOf(file)?.includes(subject) === false);
  }

  /** Those of the drafts that hold whatever the files have. Their remedies may not. */
  sift(drafts: readonly DraftFinding[]): DraftFinding[] {
    const { files } = this;
    return drafts.flatMap((draft) => {
      if (draft.code in OWNERSHIP.findings) return draft;
      const advice = { remedy: FIRST_ACCESS, run: undefined, needs: undefined, shell: undefined };
      return files.every((file) => holdsWithout(file, draft)) ? { ...draft, ...advice } : [];
    });
  }

  forecast(): Forecast {
    const what = `What the start does, since ${excerpt(this.files.join(', '))} could not be read.`;
    const unknown = [{ what, toSettle: finding('file-unreadable', '').remedy }];
    return { safe: false, outcomes: [], expiring: null, assumptions: [], unknown };
  }
}

const readersOf = (file: string) => READERS.find(([pattern]) => pattern.test(file))?.[1];

/** For the queues of a user's topic. */
function topicOf(file: string): string | undefined {
  const topic = /^(?:batch)?consumequeue(?:_ext)?\/([^/]+)/.exec(file)?.[1];
  return topic === undefined || isSystemTopic(topic) ? undefined : topic;
}

function holdsWithout(file: string, { code, file: named, topic }: DraftFinding): boolean {
  if (named?.startsWith(file.replace(/\.bak$/, ''))) return false;
  if (SELF_EVIDENT.includes(code)) return true;
  if (topicOf(file) !== undefined)
    return topic === undefined ? code in DELAYS.findings || code in TIMERS.findings : topic !== topicOf(file);
  return readersOf(file)?.every(({ findings }) => !(code in findings)) ?? false;
}

import type { Forecast } from '../broker/report.js';
import type { DraftFinding } from '../findings/finding.js';
import { readConf } from '../store/conf.js';
import { explained, isDenial, passingOverDenied } from '../store/errors.js';
import { readRepairs } from '../store/journals.js';
import { readLayout, type Elsewhere } from '../store/layout.js';
import { requireStore } from '../store/locate.js';
import { listNames } from '../store/read.js';
import { listLayout } from '../store/scan/list-layout.js';
import { withThreads } from '../store/scan/scan-log.js';
import type { KeptThreads } from '../store/scan/scanners.js';
import { DELAYS } from '../subjects/delays/index.js';
import { analyseLevels, type Level } from '../subjects/delays/levels.js';
import type { Finding } from '../subjects/index.js';
import { unreadableJournal } from '../subjects/journals/check.js';
import { POP } from '../subjects/pop/index.js';
import { type PopStatus, popStatus } from '../subjects/pop/status.js';
import { checkSecondCopy } from '../subjects/queue-database/check-second-copy.js';
import type { Subject } from '../subjects/subject.js';
import { TIMERS } from '../subjects/timers/index.js';
import { timerStatus, type TimerStatus } from '../subjects/timers/status.js';
import { surveyStore } from '../survey/survey-store.js';
import { isComplete, type Survey, type SurveyOptions } from '../survey/survey.js';
import { PartialView } from './denied.js';
import { forecastStart } from './forecast.js';
import { listNotChecked, type NotChecked } from './not-checked.js';
import { runChecks } from './run-checks.js';

export interface VerifyOptions extends SurveyOptions {
  /** Read only the end of the log that the next start reads, and the units that point there. */
  quick?: boolean;
}

/** The counts are of the parked records that the log still holds; with `quick`, of those that were read. */
export interface DelayLevelStatus {
  level: number;
  /** Null if the level has no entry, or the file cannot be read. */
  cursor: bigint | null;
  /** The queue's first live queue offset, and its next free one. */
  minOffset: bigint;
  maxOffset: bigint;
  delivered: number;
  /** The broker will deliver them. */
  pending: number;
  /** It will after a repair. */
  stuck: number;
  /** It has passed them by. */
  skipped: number;
}

export interface VerifyReport {
  store: string;
  /** No finding is an error. */
  ok: boolean;
  /** A broker was running, so the newest part of the log was not judged. */
  live: boolean;
  checked: { records: number; logFiles: number; queues: number };
  delayLevels: DelayLevelStatus[];
  /** Null if the store has no 5.x timers, or they are not checked. */
  timers: TimerStatus | null;
  /** Null if the store has no trace of POP. */
  pop: PopStatus | null;
  /** What the next start will do. */
  forecast: Forecast;
  /** Errors first. */
  findings: Finding[];
  notChecked: NotChecked[];
}

/** Checks a store without changing it. Damage is in the report; it rejects only if it cannot go on. */
export function verify(store: string, options: VerifyOptions = {}): Promise<VerifyReport> {
  return explained(async () => {
    try {
      return await withThreads(store, options, (threads) => verifyOn(threads, store, options));
    } catch (error) {
      if (!isDenial(error)) throw error;
      // Nothing can be said without these two.
      const root = requireStore(store);
      listNames(root);
      if (options.conf !== undefined) readConf(options.conf);
      const [denied, alone] = [new Map<string, unknown>(), { ...options, jobs: 1 }];
      const view = new PartialView(root, denied);
      return passingOverDenied(denied, () =>
        withThreads(store, alone, (threads) => verifyOn(threads, store, alone, view)),
      );
    }
  });
}

async function verifyOn(
  threads: KeptThreads,
  store: string,
  options: VerifyOptions,
  view?: PartialView,
): Promise<VerifyReport> {
  const layout = await listLayout(threads, store, options);
  const badJournals: DraftFinding[] = [];
  const repairs = readRepairs(layout.root, ({ message }) => badJournals.push(unreadableJournal(message)));
  const extent = { from: options.quick ? Infinity : 0, forRebuild: false, threads };
  const withLevels = (survey: Survey) => ({ ...survey, levels: isComplete(survey) ? analyseLevels(survey) : [] });
  const resurvey = async (elsewhere: Elsewhere) => {
    const moved = { ...options, elsewhere, onProgress: undefined };
    return withLevels(await surveyStore(readLayout(store, moved, layout.conf), repairs, moved, extent));
  };
  const survey = withLevels(await surveyStore(layout, repairs, options, extent));
  const known = [...badJournals, ...(await checkSecondCopy(survey, options.signal))];
  const findings = runChecks({ ...survey, repairs }, known, view);
  const judges = (subject: Subject) => view?.canJudge(subject) ?? true;
  return {
    store: layout.root,
    ok: findings.every(({ severity }) => severity !== 'error'),
    live: survey.broker !== undefined,
    checked: {
      records: survey.log.records,
      logFiles: survey.layout.log.segments.filter(({ start }) => start >= (survey.readFrom ?? 0)).length,
      queues: [...survey.audits.values()].filter(({ hasFiles }) => hasFiles).length,
    },
    delayLevels: judges(DELAYS) ? survey.levels.map(levelStatus) : [],
    timers: judges(TIMERS) ? timerStatus(survey) : null,
    pop: judges(POP) ? popStatus(survey) : null,
    forecast: view?.forecast() ?? (await forecastStart(survey, resurvey)),
    findings,
    notChecked: [
      ...(view ? [{ part: 'what depends on unreadable files', reason: 'See the finding file-unreadable.' }] : []),
      ...listNotChecked(survey),
    ],
  };
}

export function levelStatus({ level, cursor, min, max, history, pending, stuck, skipped }: Level): DelayLevelStatus {
  const range = { minOffset: BigInt(min), maxOffset: BigInt(max) };
  return { level, cursor: cursor ?? null, ...range, delivered: history.delivered, pending, stuck, skipped };
}

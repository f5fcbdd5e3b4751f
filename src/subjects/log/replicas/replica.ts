import path from 'node:path';
import type { Digest, DigestLevel } from '../../../formats/digest/digest.js';
import { joinRanges } from '../../../store/bisect.js';
import { readControllerFiles } from '../../../store/controller-files.js';
import type { StoreLayout } from '../../../store/layout.js';
import { isElected } from '../../../store/replication.js';
import { RecordRows } from '../../../store/scan/record-rows.js';
import { ROWS_RANGE_SIZE } from '../../../store/scan/scan-records.js';
import type { LogRange } from '../../../store/segment-set.js';
import { surveyStore } from '../../../survey/survey-store.js';
import { isComplete, type Survey, type SurveyOptions } from '../../../survey/survey.js';
import { commandLine } from '../../../text/commands.js';
import { analyseLevels, cursorsAreKnown } from '../../delays/levels.js';
import { PieceMaker, type Grain } from './piece-maker.js';
import { tablesOf } from './replica-tables.js';

/** One side of a comparison. With a `layout` it is a store, whose records can be read again. */
export interface Replica extends Digest {
  layout?: StoreLayout;
  /** Of a store: whether all its holes have been filled with placeholders. */
  isFilled?: boolean;
}

interface Reading {
  /** Leaves out the files before the one that holds this physical offset. */
  from?: number;
  focus?: LogRange;
  grain?: Grain;
  stateOf?: (survey: Survey) => Digest['node'];
}

const MAX_LEVELS = 1000;

/** Reads a store's log once. */
export async function readReplica(
  initial: StoreLayout,
  options: SurveyOptions,
  { from = 0, focus, grain, stateOf }: Reading = {},
): Promise<Replica> {
  const maker = new PieceMaker(initial.log.segments.length * initial.logFileSize, grain, focus);
  const survey = await surveyStore(initial, [], options, {
    from,
    forRebuild: false,
    watch: { hashes: true },
    rangeSize: ROWS_RANGE_SIZE,
    onRange(summary) {
      const breaks = summary.damages.map(({ start }) => start);
      maker.add(new RecordRows(summary), breaks);
    },
  });
  const { layout, log, config, missingFiles, readFrom } = survey;
  const pieces = maker.finish();
  const isInLog = ({ start }: LogRange) => start < log.end;
  return {
    layout,
    store: layout.root,
    conf: options.conf === undefined ? null : path.resolve(options.conf),
    logDirs: (options.logDirs ?? []).map((dir) => path.resolve(dir)),
    role: survey.role ?? null,
    elected: isElected(layout),
    epochs: epochsOf(layout),
    node: stateOf?.(survey),
    start: readFrom ?? log.start,
    pieces,
    holes: joinRanges([...log.damages, ...missingFiles, ...maker.filled].filter(isInLog), MAX_HOLES),
    isFilled: ![...log.damages, ...missingFiles].some(isInLog),
    levels: isComplete(survey) && cursorsAreKnown(survey) ? levelsOf(survey) : null,
    offsets: config.consumerOffsets?.loaded?.offsets ?? null,
    hasAllOffsets: true,
    ...tablesOf(survey),
  };
}

/** After the last record. */
export function endOf({ pieces, start }: Digest): number {
  return pieces.at(-1)?.end ?? start;
}

/** The term or the epoch that its log has reached. A slave learns of an epoch before it gets its records. */
export function termOf(log: Digest): number | null {
  const fileEnd = Math.ceil(endOf(log) / (log.node?.fileSize ?? 1)) * (log.node?.fileSize ?? 1);
  return log.node?.term ?? log.epochs?.findLast(({ start }) => start <= endOf(log) || start === fileEnd)?.epoch ?? null;
}

const MAX_HOLES = 2000;
const MAX_EPOCHS = 1000;

function epochsOf(layout: StoreLayout): Digest['epochs'] {
  return readControllerFiles(layout)
    ?.loaded?.epochs.slice(-MAX_EPOCHS)
    .map(({ epoch, startOffset }) => ({ epoch, start: Number(startOffset) }))
    .filter(({ start }) => Number.isSafeInteger(start));
}

function levelsOf(survey: Survey): DigestLevel[] {
  return analyseLevels(survey)
    .slice(0, MAX_LEVELS)
    .map(({ level, history, cursor, soundRange, rightCursor, resetByHand }) => {
      let passed = 0;
      for (const { queueOffset } of resetByHand ? [] : history.undeliveredFrom(history.afterDelivered ?? 0)) {
        if (queueOffset >= (cursor ?? 0n)) break;
        passed++;
      }
      return { level, cursor: cursor ?? null, ...soundRange, next: rightCursor, passed };
    });
}

/** A command line for a side's store, on the host that has it. */
export function commandOn({ store, conf, logDirs }: Replica, name: string, ...rest: string[]): string {
  return commandLine(name, store, { conf: conf ?? undefined, logDirs }, ...rest);
}

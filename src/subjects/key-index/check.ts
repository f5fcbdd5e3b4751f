import { byRepair, type DraftFinding } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';
import { readIndexFolder, type IndexFolder } from '../../store/index-files.js';
import { absentLog } from '../../survey/survey.js';
import { excerpt, number } from '../../text/wording.js';
import { quarantining, type CheckContext } from '../subject.js';
import {
  auditFiles,
  auditGap,
  entriesFault,
  gapsOf,
  geometryForRebuild,
  indexedLog,
  isMisconfigured,
  type AuditedFile,
  type AuditedGap,
} from './audit.js';
import { finding, FINDINGS } from './findings.js';

/** A quick check judges sizes and headers only. */
export function* checkIndex(context: CheckContext): Generator<DraftFinding> {
  const { layout, readFrom } = context;
  const folder = readIndexFolder(layout);
  yield* checkStrays(context, folder);
  if (context.errorsAnd?.every((code) => !(code in FINDINGS))) return;
  if (isMisconfigured(folder)) {
    const slots = folder.seen.maxHashSlotNum!;
    const message = `broker.conf sets maxHashSlotNum to ${folder.geometry!.maxHashSlotNum}, but the index files have ${slots} slots.`;
    yield finding('index-size-setting', message, {
      remedy: say(`Set maxHashSlotNum=${slots} in broker.conf.`, `在 broker.conf 中设置 maxHashSlotNum=${slots}。`),
    });
    return;
  }

  const advice = geometryForRebuild(layout, folder) ? byRepair('rebuild-index') : NEEDS_CONF;
  const files = auditFiles(context, folder);
  const settled = files.filter(({ isOpen }) => !isOpen);
  const log = indexedLog(context);
  for (const file of settled) {
    if (readFrom === undefined && !file.isAhead) file.fault ??= entriesFault(log, file);
    const path = `index/${file.name}`;
    if (file.fault) yield finding('index-damaged', `${path} ${file.fault}.`, { file: path, ...advice });
  }
  for (const file of context.broker ? [] : files.filter(({ isOpen }) => isOpen)) {
    const fault = file.fault ?? (readFrom === undefined ? entriesFault(log, file) : undefined);
    const path = `index/${file.name}`;
    if (fault) yield finding('index-damaged', `${path} ${fault}.`, { file: path, ...LEFT_BY_CRASH });
  }
  if (absentLog(context).length > 0) return;
  yield* checkEnd(context, context.broker ? files : settled, advice);

  // What a bad file covers is not known, and it has its finding.
  const isKnown = files.every(({ image, fault, header }) => !fault && (image ?? header.indexCount === 1));
  if (readFrom !== undefined || !isKnown) return;
  for (const gap of gapsOf(context, files)) {
    const audited = auditGap(context, gap);
    if (audited) yield gapFinding(context, audited, advice);
  }
}

const NEEDS_CONF: Partial<DraftFinding> = {
  needs: ['rebuild-index'],
  remedy: say(
    'Run repair with --conf: nothing else tells maxHashSlotNum and maxIndexNum.',
    '运行 repair 时加上 --conf：否则无从得知 maxHashSlotNum 和 maxIndexNum。',
  ),
};

const LEFT_BY_CRASH = {
  severity: 'info',
  consequence: say(
    'A crash can leave the newest files so. The next start deletes them, whatever they hold.',
    '崩溃可能让最新的文件变成这样。下次启动会删除它们，不论其内容。',
  ),
  remedy: say('None is needed.', '无需处理。'),
} as const;

function* checkStrays(context: CheckContext, { strays }: IndexFolder): Generator<DraftFinding> {
  for (const { name, isFile } of strays) {
    const isLoaded = /^\d+$/.test(name);
    const message = `index/${excerpt(name)} is not an index file: those are files named by a time of 17 digits.`;
    yield finding('index-stray-file', message, {
      file: `index/${name}`,
      severity: isLoaded && !isFile ? 'error' : 'warning',
      consequence: isLoaded
        ? undefined
        : say('The broker logs an error for it at every start.', 'Broker 每次启动都会为它打印一条错误。'),
      ...quarantining(context.layout, `index/${name}`),
    });
  }
}

function* checkEnd(
  context: CheckContext,
  files: AuditedFile[],
  advice: Partial<DraftFinding>,
): Generator<DraftFinding> {
  const { log, dispatchedEnd } = context;
  // As far as the queues or a torn record reach too, it is the log that lost its tail, which has its own finding.
  const explained = Math.max(dispatchedEnd, log.tail?.torn ? log.end + 1 : 0);
  const last = files.findLast(({ isAhead, header }) => isAhead && header.endPhyOffset >= explained);
  if (!last) return;
  const { endPhyOffset } = last.header;
  const file = `index/${last.name}`;
  const message = `${file} ends at offset ${endPhyOffset}, ${number(endPhyOffset - log.end)} bytes beyond the end of the log.`;
  yield finding('index-beyond-log', message, { file, physicalOffset: BigInt(endPhyOffset), ...advice });
}

function gapFinding(context: CheckContext, gap: AuditedGap, advice: Partial<DraftFinding>): DraftFinding {
  const { key, after, before, cause } = gap;
  const place = { file: 'index', physicalOffset: BigInt(key.physicalOffset) };
  const end = before ? `${before.image.header.beginPhyOffset}, where index/${before.name} begins` : 'its end';
  const message = `No index file covers the log${after || before ? ` from offset ${key.physicalOffset} to ${end}` : ''}.`;
  if (cause === 'lost') {
    const doubt = before || context.layout.conf ? '' : ' If the index has been turned off, give --conf.';
    return finding('index-file-missing', message + doubt, { ...place, ...advice });
  }
  const why =
    cause === 'crash'
      ? 'A start after a crash leaves such a gap.'
      : 'Either files were lost, or messageIndexEnable was false.';
  const how = advice.run ? byRepair('rebuild-index', '--only', 'index-incomplete') : advice;
  return finding('index-incomplete', `${message} ${why}`, { ...place, ...how });
}

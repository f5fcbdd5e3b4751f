import { lackingSizeSettings } from '../../broker/load-files.js';
import { possibleEras } from '../../broker/possible-releases.js';
import { unusedQueueFiles } from '../../broker/unused-files.js';
import { byRepair, type DraftFinding } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';
import { describeBehaviour } from '../../releases/eras.js';
import { allQueues, fileSizeOf, queueKey, storePath } from '../../store/layout.js';
import { isUniform, wrongSized, type SegmentSet } from '../../store/segment-set.js';
import { number } from '../../text/wording.js';
import { quarantining, queueAdvice, type CheckContext } from '../subject.js';
import { findDuplicates, sizeSettingFindings } from './faults.js';
import { finding } from './findings.js';

/** Names and sizes of the files in the log's and the queues' folders. */
export function* checkSegments(context: CheckContext): Generator<DraftFinding> {
  const { layout, audits } = context;
  const consequence = describeBehaviour('wrongSizeFile', context.brokerVersion, (behaviour) =>
    behaviour === 'fails'
      ? say('does not start', '无法启动')
      : say('starts without it and all later files', '会启动，但不加载它和之后的所有文件'),
  );
  const ofLog = layout.logKind.recoversItself ? say('The broker does not start.', 'Broker 无法启动。') : consequence;
  yield* checkSet(context, layout.log, layout.logFileSize, { consequence: ofLog, ...byRepair('patch-log') });
  for (const { file, original, isEmpty } of findDuplicates(layout)) {
    const message = `${file} has the name of ${original}, and ${isEmpty ? 'holds only zeros' : 'both hold data'}.`;
    const advice = isEmpty
      ? {
          remedy: say('Quarantine it before the next start.', '在下次启动之前把它移入隔离区。'),
          ...quarantining(layout, file),
        }
      : {};
    yield finding('segment-duplicate', message, { file, ...advice });
  }
  for (const files of allQueues(layout)) {
    if (isUniform(files, fileSizeOf(layout, files))) continue;
    const { topic, queueId } = files;
    const audit = audits.get(queueKey(topic, queueId));
    const advice = queueAdvice(context, topic);
    const messages = audit?.hasBadFiles ? audit.missing?.count : undefined;
    yield* checkSet(context, files, fileSizeOf(layout, files), { topic, queueId, messages, consequence, ...advice });
  }
  for (const { audit, path } of unusedQueueFiles(context)) {
    const [{ topic, queueId }, file] = [audit, storePath(layout.root, path)];
    yield finding('segment-unused', `${file} has no unit.`, { file, topic, queueId, ...quarantining(layout, file) });
  }
  for (const files of layout.special.ext.queues.values()) {
    const { topic, queueId } = files;
    const audit = audits.get(queueKey(topic, queueId));
    const messages = audit?.hasBadExt ? audit.wrongTags?.count : undefined;
    const details = { topic, queueId, messages, consequence, ...byRepair('rebuild-queue') };
    if (audit) yield* checkSet(context, files, layout.special.ext.fileSize, details);
  }

  for (const each of sizeSettingFindings(layout)) yield { ...each, consequence };
  // A conf may have been given for its delay levels alone.
  for (const { size, line } of lackingSizeSettings(layout)) {
    const message = `The files have ${size} bytes, so the broker needs ${line}, which this broker.conf lacks.`;
    yield finding('segment-size-setting', message, { severity: 'info', consequence });
  }
}

const DELETED_AT_START = {
  severity: 'warning',
  consequence: say('The next start deletes it.', '下次启动会删除它。'),
  otherwise: { remedy: say('None is needed.', '无需处理。') },
} as const;

function* checkSet(context: CheckContext, set: SegmentSet, fileSize: number, details: Partial<DraftFinding>) {
  const { layout, broker } = context;
  for (const stray of set.strays) {
    const file = storePath(layout.root, stray);
    yield finding('segment-stray-file', `${file} is not a segment: those are files named by 20 digits.`, {
      file,
      ...details,
      ...quarantining(layout, file),
      ...(details.run?.command === 'repair-delay' && { needs: details.needs, run: details.run }),
    });
  }
  for (const { path, size } of wrongSized(set.segments, fileSize, broker !== undefined)) {
    const file = storePath(layout.root, path);
    const message =
      size === fileSize
        ? `The name of ${file} is not a multiple of the file size, ${number(fileSize)}.`
        : `${file} has ${number(size)} bytes, expected ${number(fileSize)}.`;
    // A broker creates a file and then gives it its size, so a kill can leave this.
    const isDeleted =
      size === 0 &&
      path === set.segments.at(-1)!.path &&
      !(layout.logKind.recoversItself && set === layout.log) &&
      possibleEras(context).every(({ emptyLastFile }) => emptyLastFile === 'is-deleted');
    yield finding('segment-wrong-size', message, { file, ...details, ...(isDeleted && DELETED_AT_START) });
  }
}

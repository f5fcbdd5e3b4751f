import path from 'node:path';
import { byRepair, type DraftFinding } from '../../findings/finding.js';
import { decodeText } from '../../formats/bytes.js';
import { decodeBrokerIdentity, type Epoch } from '../../formats/controller.js';
import { covering } from '../../store/bisect.js';
import { readControllerFiles, type ControllerFiles } from '../../store/controller-files.js';
import { readSmall } from '../../store/read.js';
import { isBoundary } from '../../survey/log/confirm-offset.js';
import { absentLog, unitsAhead, type Survey } from '../../survey/survey.js';
import { excerpt } from '../../text/wording.js';
import { finding } from './findings.js';
import { say } from '../../formats/voice.js';

export function* checkController(context: Survey): Generator<DraftFinding> {
  const files = readControllerFiles(context.layout);
  if (!files) return;
  const { conf, settings } = context.layout;
  // A broker that has left controller mode keeps the files, but a conf may also be partial.
  const mayBeLeftOver = conf !== undefined && settings.enableControllerMode === undefined;
  for (const each of checkFiles(context, files)) {
    const message = `${each.message} That matters only with enableControllerMode, which this broker.conf lacks.`;
    yield mayBeLeftOver ? { ...each, message, severity: 'warning' } : each;
  }
}

function* checkFiles(context: Survey, files: ControllerFiles): Generator<DraftFinding> {
  const { log, broker } = context;
  yield* checkCopies(context, files);
  const fault = files.loaded && findInconsistency(context, files.loaded.epochs);
  if (fault) yield finding('epoch-file-inconsistent', fault, { file: files.loaded!.file });
  yield* checkIdentity(context, files);

  // A torn or lost tail has its own finding, and a slave may have confirmed part of a record.
  const isExplained = broker !== undefined || log.tail !== undefined || unitsAhead(context) > 0;
  if (files.confirmOffset > endOf(context) && !isExplained) {
    const message = `The confirm offset is ${files.confirmOffset}, but the log ends at ${log.end}.`;
    yield finding('confirm-offset-beyond-log', message, { file: 'checkpoint' });
  }
}

/** For the broker, a blank takes the log to the end of its file. */
export function endOf({ log, layout: { logFileSize } }: Survey): number {
  return log.endsInBlank ? Math.ceil(log.end / logFileSize) * logFileSize : log.end;
}

function* checkCopies(
  { layout, log }: Survey,
  { main, backup, loaded, identity }: ControllerFiles,
): Generator<DraftFinding> {
  const { file } = main;
  const problemOf = (copy: typeof main) =>
    copy.state === 'rejected' ? `cannot be read: ${copy.cause}` : copy.state === 'absent' ? 'is absent' : 'is empty';
  if (loaded?.file === file) {
    if (backup.state !== 'rejected') return;
    yield finding('epoch-file-unreadable', `${backup.file} ${problemOf(backup)}.`, {
      file: backup.file,
      severity: 'warning',
      consequence: say('The broker has no copy to fall back on.', 'Broker 没有可回退的备份。'),
      remedy: say('Write it anew from the file.', '根据该文件重写它。'),
      ...byRepair('use-log'),
    });
  } else if (loaded) {
    const message = `${file} ${problemOf(main)}. The broker will use its .bak, which ends at epoch ${loaded.epochs.at(-1)!.epoch}.`;
    yield finding('epoch-file-unreadable', message, {
      file,
      severity: 'warning',
      consequence: say(
        'The .bak is one save old. If it lacks an epoch, a slave cuts its log back to that point or further.',
        '.bak 是上一次保存的版本。如果它缺少某个 epoch，Slave 会把 CommitLog 截断到那里，甚至更早。',
      ),
    });
  } else if (main.state !== 'absent' || backup.state !== 'absent') {
    const throws = [main, backup].some((copy) => copy.state === 'rejected' && copy.throws);
    const consequence = throws ? say('The broker does not start.', 'Broker 无法启动。') : undefined;
    yield finding('epoch-file-unreadable', `${file} ${problemOf(main)}.`, { file, consequence });
  } else if (identity && log.records > 0) {
    const doubt = !layout.conf
      ? ' If storePathEpochFile puts it elsewhere, give --conf.'
      : path.isAbsolute(file) && ' It lies outside the store, so a copy of the store lacks it.';
    const severity = doubt ? 'warning' : undefined;
    yield finding('epoch-file-unreadable', `${file} is absent.${doubt || ''}`, { file, severity });
  }
}

export function findInconsistency(context: Survey, epochs: readonly Epoch[]): string | undefined {
  const { layout, log, settled } = context;
  const isUnreadable = covering([...log.damages, ...absentLog(context)]);
  for (const [index, { epoch, startOffset }] of epochs.entries()) {
    const [before, start] = [epochs[index - 1], Number(startOffset)];
    const starts = `Epoch ${epoch} starts at offset ${startOffset}`;
    if (before && (before.epoch >= epoch || before.startOffset > startOffset))
      return `${starts}, and follows epoch ${before.epoch} at offset ${before.startOffset}. Both numbers must rise.`;
    // A slave learns of an epoch before it gets that epoch's first record.
    if (start <= log.start || start >= settled || log.records === 0 || isUnreadable(start)) continue;
    if (start > endOf(context)) return `${starts}, but the log ends at ${log.end}.`;
    if (start < log.end && !isBoundary(layout, start)) return `${starts}, where no record begins.`;
  }
  return undefined;
}

function* checkIdentity(survey: Survey, files: ControllerFiles): Generator<DraftFinding> {
  const [{ conf }, { identity }] = [survey.layout, files];
  if (!identity) return;
  const { file, value } = identity;
  if (!value) {
    const advice = identityLeft(survey, files) && {
      remedy: say('The store still has the id. Write the file anew.', '存储中还保留着该 id。重写该文件。'),
      ...byRepair('use-log'),
    };
    yield finding('broker-identity-invalid', `${file} is not <cluster>#<brokerName>#<brokerId>.`, { file, ...advice });
    return;
  }
  const cluster = conf?.properties.get('brokerClusterName')?.trim() ?? value.cluster;
  const brokerName = conf?.properties.get('brokerName')?.trim() ?? value.brokerName;
  if (cluster === value.cluster && brokerName === value.brokerName) return;
  const message = `${file} is that of ${excerpt(value.brokerName)} in ${excerpt(value.cluster)}, but broker.conf names ${excerpt(brokerName)} in ${excerpt(cluster)}.`;
  const remedy = say(
    "If the store is this broker's own, give brokerClusterName and brokerName in broker.conf the values of that file. If it is another's, do not start on it.",
    '如果这份存储属于这个 Broker，请把 broker.conf 中的 brokerClusterName 和 brokerName 改成该文件中的值。如果属于别的 Broker，不要在它上面启动。',
  );
  yield finding('broker-identity-invalid', message, { file, remedy });
}

const LONGEST_IDENTITY = 4096;

/** An editor adds a line end, and a broker keeps a copy while it registers. Nothing else has the id. */
export function identityLeft({ layout }: Survey, { identity }: ControllerFiles): string | undefined {
  if (!identity || identity.value) return undefined;
  const file = path.resolve(layout.root, identity.file);
  for (const each of [file, `${file}.bak`, `${file}-temp`]) {
    const text = decodeText(readSmall(each, LONGEST_IDENTITY) ?? new Uint8Array(0)).replace(/^\s+|[\s\0]+$/g, '');
    const value = decodeBrokerIdentity(Buffer.from(text));
    if (value) return `${value.cluster}#${value.brokerName}#${value.brokerId}`;
  }
  return undefined;
}

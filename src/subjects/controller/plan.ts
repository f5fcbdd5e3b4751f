// The epoch file, the identity and the confirm offset, as far as the store and its peers show them.
import path from 'node:path';
import { CONFIRM_OFFSET_AT } from '../../formats/checkpoint.js';
import { encodeEpochFile, type Epoch } from '../../formats/controller.js';
import type { PlanPart } from '../../plan/part.js';
import { readControllerFiles, type ControllerFiles } from '../../store/controller-files.js';
import type { StoreLayout } from '../../store/layout.js';
import { blankEndsFile, walkLog } from '../../store/log/log-reader.js';
import { isPlaceholder, recordsNotOn } from '../../store/peer.js';
import { statOf } from '../../store/read.js';
import { patchOf } from '../../store/segment-set.js';
import { isBoundary } from '../../survey/log/confirm-offset.js';
import type { Survey } from '../../survey/survey.js';
import { excerpt } from '../../text/wording.js';
import type { Planned, RepairContext } from '../subject.js';
import { checkController, endOf, findInconsistency, identityLeft } from './check.js';

export function planController(context: RepairContext): Planned {
  const files = context.isLogSound ? readControllerFiles(context.survey.layout) : undefined;
  if (!files) return { steps: [] };
  return { parts: [planEpochs(context, files), planIdentity(context, files), planConfirmOffset(context, files)] };
}

/** A controller counts from 1, so this comes before whichever it gives next. */
const BEFORE_ALL: Epoch = { epoch: 0, startOffset: 0n };

const isOfEpochs = ({ code }: { code: string }) => code.startsWith('epoch-file-');

function planEpochs({ survey, edits, wants }: RepairContext, { main, loaded }: ControllerFiles): PlanPart {
  const faults = [...checkController(survey)].filter(isOfEpochs);
  const isEntailed = survey.isCutBack === true || !!survey.filled?.length || survey.dispatchedEnd > survey.log.end;
  if (!faults.some(({ code }) => isEntailed || wants(code))) return { steps: [] };

  const own = loaded?.file === main.file ? ownEpochs(survey, loaded.epochs) : undefined;
  const isAllLost = [survey.layout, ...survey.peers].every((each) => !readControllerFiles(each)?.loaded);
  const offers = own ? [] : survey.peers.map((peer) => epochsFromPeer(survey, peer, isAllLost));
  const epochs = own ?? (isAllLost && !offers.every(Boolean) ? undefined : offers.find(Boolean));
  if (!epochs) return { steps: [] };
  for (const file of [main.file, `${main.file}.bak`]) edits.write(file, () => encodeEpochFile(epochs));
  const which = isAllLost
    ? 'one epoch for the whole log, since no replica has its own'
    : `${own ? 'its own' : "the peer's"} epochs up to ${epochs.at(-1)!.epoch}`;
  const description = `Write ${main.file} and its .bak, with ${which}.`;
  return { steps: [{ kind: 'write-config', file: main.file, description }], fixes: isOfEpochs };
}

/** Less those that began in a tail that is gone. Undefined if they are wrong in another way. */
function ownEpochs(survey: Survey, epochs: readonly Epoch[]): Epoch[] | undefined {
  const kept = epochs
    .filter(({ startOffset }) => startOffset <= endOf(survey))
    .map((each) => pastPlaceholders(survey, each));
  const isExplained =
    kept.length === epochs.length || survey.isCutBack === true || survey.dispatchedEnd > survey.log.end;
  return isExplained && kept.length > 0 && findInconsistency(survey, kept) === undefined ? kept : undefined;
}

/** Placeholders need not begin where the records did. All replicas agree on where they end. */
function pastPlaceholders({ layout, log }: Survey, { epoch, startOffset }: Epoch): Epoch {
  const start = Number(startOffset);
  if (start <= log.start || start >= log.end || isBoundary(layout, start)) return { epoch, startOffset };
  let end = start;
  for (const { record } of walkLog(layout, start - (start % layout.logFileSize), log.end)) {
    if (record.physicalOffset + record.totalSize <= start) continue;
    if (!isPlaceholder(record)) break;
    end = record.physicalOffset + record.totalSize;
  }
  return { epoch, startOffset: BigInt(end) };
}

/**
 * The epochs of the part that both logs have. If this one has other records where the peer's went on in the same epoch,
 * they are of an epoch that the peer does not know.
 */
function epochsFromPeer(survey: Survey, peer: StoreLayout, isAllLost: boolean): Epoch[] | undefined {
  const { layout, log } = survey;
  const files = readControllerFiles(peer);
  const theirs = isAllLost ? [BEFORE_ALL] : files?.loaded?.file === files?.main.file && files?.loaded?.epochs;
  if (!theirs) return undefined;
  const epochs = theirs.map((each) => pastPlaceholders(survey, each));
  let shared = log.end;
  const from = Math.max(log.start, peer.log.segments[0]?.start ?? 0);
  for (const { record } of recordsNotOn(layout, peer, from, log.end)) {
    if (isPlaceholder(record)) continue;
    shared = record.physicalOffset;
    break;
  }
  const [later] = walkLog(peer, shared, Infinity);
  const forksUnseen =
    shared < log.end && later && !epochs.some(({ startOffset }) => isAt(layout, Number(startOffset), shared));
  const kept = epochs.filter(
    ({ startOffset }, i) =>
      i === 0 || (startOffset < shared && !(shared < log.end && isAt(layout, Number(startOffset), shared))),
  );
  return forksUnseen || findInconsistency(survey, kept) !== undefined ? undefined : kept;
}

/** Whether an epoch that starts at one physical offset has its first record at the other. */
function isAt(layout: StoreLayout, start: number, offset: number): boolean {
  return start === offset || (start < offset && offset - start < layout.logFileSize && blankEndsFile(layout, start));
}

function planIdentity({ survey, edits, wants }: RepairContext, files: ControllerFiles): PlanPart {
  const text = wants('broker-identity-invalid') ? identityLeft(survey, files) : undefined;
  if (text === undefined) return { steps: [] };
  const { file } = files.identity!;
  edits.write(file, () => Buffer.from(text));
  return {
    steps: [{ kind: 'write-config', file, description: `Write ${file} anew, as ${excerpt(text)}.` }],
    fixes: ({ code }) => code === 'broker-identity-invalid',
  };
}

/** Only where the plan itself has cut the log. Otherwise it shows that another replica has more. */
function planConfirmOffset({ survey, edits }: RepairContext, { confirmOffset }: ControllerFiles): PlanPart {
  const size = statOf(path.join(survey.layout.root, 'checkpoint'))?.size;
  if (!survey.isCutBack || size === undefined || confirmOffset <= endOf(survey)) return { steps: [] };
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(survey.log.end));
  edits.patch('checkpoint', size, [patchOf(CONFIRM_OFFSET_AT, bytes)]);
  const description = `Lower the confirm offset to ${survey.log.end}.`;
  return { steps: [{ kind: 'write-checkpoint', file: 'checkpoint', description }] };
}

import type { Found } from '../../../findings/finding.js';
import { encodeConsumerOffsets } from '../../../formats/config/drafts.js';
import { decodeConsumerOffsets, type ConsumerOffset, type ConsumerOffsets } from '../../../formats/config/index.js';
import { isReviveCursor } from '../../../formats/pop.js';
import { say } from '../../../formats/voice.js';
import { mergeParts, type PlanPart, type RepairStep } from '../../../plan/part.js';
import { CONSUMER_OFFSET_FILE as FILE, hasLmqOffsets } from '../../../store/config/files.js';
import { queueKey } from '../../../store/layout.js';
import { withOwnQueues } from '../../../store/queues/storage.js';
import { ServedQueue } from '../../../store/tiers/served.js';
import type { OffsetTable, Tables } from '../../../survey/config/tables.js';
import { isLogPatched } from '../../../survey/survey.js';
import { isTransactionCursor } from '../../../survey/transaction-records.js';
import { commandFor } from '../../../text/commands.js';
import { count, excerpt, number } from '../../../text/wording.js';
import {
  faultsOf,
  nextVersion,
  rewrite,
  SOURCE_NAMES,
  writeTable,
  type Source,
} from '../../config/plan/config-file.js';
import { planRevive, reviveOffsets } from '../../pop/plan.js';
import type { RepairContext } from '../../subject.js';
import { planTransactions } from '../../transactions/plan.js';
import { canJudgeOffsets, isOfLiveQueue, offsetPlacer, type Placement, type Range } from '../stray-offsets.js';
import { byPosition } from './moves.js';
import { findFork, forkNotes } from './peer-offsets.js';
import { selectPositions } from './selection.js';

const BEYOND = 'consumer-offset-beyond-queue';

const CAUSES: Record<Placement['cause'] | 'peer' | 'fork', string> = {
  empty: 'the queue is empty',
  'lost-tail': 'the queue has lost its tail',
  'began-again': 'the queue has begun again since',
  refilled: 'the queue offsets from there on have been filled again since',
  peer: "the peer's queue is longer",
  fork: 'the peer does not have the same messages from there on',
};

interface Move {
  entry: ConsumerOffset;
  queueOffset: number;
  cause: keyof typeof CAUSES;
}

/** Restores the file, and brings back the offsets that will lie above the end of their queue. It adds `starts`. */
export async function planConsumerOffsets(
  context: RepairContext,
  table: OffsetTable,
  source: Source<ConsumerOffsets> | undefined,
  starts: readonly ConsumerOffset[],
): Promise<PlanPart> {
  const { survey, audits, edits, wants } = context;
  const faults = faultsOf(table);
  const restores = faults.length > 0 && wants(...faults);
  if (!source) return restores && !hasLmqOffsets(survey.config) ? leaveToTheUser(context, table) : { steps: [] };
  if (!restores && source.kind !== 'file') return { steps: [] };

  const { moves, left } = findMoves(context, source);
  const queueOffsets = new Map(moves.map(({ entry, queueOffset }) => [entry, BigInt(queueOffset)]));
  const { offsets, quirks, dataVersion } = source.value;
  const cursors = [
    await planTransactions(context, offsets, source.kind !== 'file'),
    planRevive(context, offsets, source.kind !== 'file'),
  ];
  const check = { offsets: cursors.flatMap((each) => each.offsets), part: mergeParts(cursors.map(({ part }) => part)) };
  const hasMoves = moves.length + starts.length + check.offsets.length > 0;
  const placed = offsets.map((entry) => ({ ...entry, offset: queueOffsets.get(entry) ?? entry.offset }));
  const bytes =
    !hasMoves && quirks.length === 0
      ? source.bytes
      : encodeConsumerOffsets(
          [...byPosition([...placed, ...starts, ...check.offsets]).values()],
          source.bytes,
          dataVersion && nextVersion(dataVersion, survey.log.lastTimestamp),
        );
  const how = `Recovered from ${SOURCE_NAMES[source.kind]}: ${count(offsets.length, 'offset')}.`;
  const restored = restores
    ? rewrite(edits, table.config, bytes, how, [{ basis: 'recovered', source: source.kind }])
    : undefined;
  if (hasMoves) writeTable(edits, table.config, bytes);

  const notes = forkNotes(moves.filter(({ cause }) => cause === 'fork').map(({ entry }) => entry));
  if (source.kind === 'remains') notes.push(FROM_THE_START);
  else if (restores && source.kind !== 'file')
    notes.push(
      say('Consumers get again what they read after those offsets were saved.', '保存这些位点之后消费过的消息会重复。'),
    );
  if (left[0]) {
    const { group, topic, queueId } = left[0];
    const queue = ['--group', group, '--topic', topic, '--queue', String(queueId)];
    const command = commandFor(context.survey, 'reset-offsets', ...queue, '--to', 'start', '--dry-run');
    notes.push(
      say(
        `This leaves ${count(left.length, 'consumer offset')} above the end of the queue, as the store does not show what was read. Choose for each, as in \`${command}\`.`,
        `仍有 ${number(left.length)} 个消费位点超出队列末尾，因为从存储看不出消费到了哪里。请逐个选择，例如 \`${command}\`。`,
      ),
    );
  }
  const keyOf = ({ topic, group, queueId }: Partial<Found>) => `${topic ?? ''}@${group ?? ''}/${queueId ?? ''}`;
  const moved = new Set(moves.map(({ entry }) => keyOf(entry)));
  // Where the plan leaves the units of a lost tail, a peer may yet give their messages back.
  const groups = moves.reduce((sum, { entry, queueOffset }) => {
    const { ahead } = audits.get(queueKey(entry.topic, entry.queueId)) ?? {};
    return sum + (ahead ? Math.max(0, Math.min(Number(entry.offset), ahead.lastQueueOffset + 1) - queueOffset) : 0);
  }, 0);
  return {
    ...check.part,
    repeats: { ...check.part.repeats, groups },
    steps: [...(restored?.steps ?? []), ...moves.map(stepFor), ...starts.map(stepForStart), ...check.part.steps],
    notes: [...notes, ...check.part.notes],
    fixes: (finding) =>
      finding.code === BEYOND
        ? moved.has(keyOf(finding))
        : [restored, check.part].some((part) => part?.fixes?.(finding)),
  };
}

const FROM_THE_START = say(
  'Some consumer offsets may be lost or old. Where a group has none, it resumes at the start of each queue, which loses nothing. To choose another place, run reset-offsets before you start the broker.',
  '部分消费位点可能已丢失或过时。没有位点的消费组会从每个队列的开头继续，不会丢消息。要选择其他位置，请在启动 Broker 之前运行 reset-offsets。',
);

/** What is left of the offsets, and the start of its queue for every other that a group may have had. */
export function fromTheStart(
  { survey, audits }: RepairContext,
  tables: Tables,
  left: Source<ConsumerOffsets> | undefined,
): Source<ConsumerOffsets> {
  const layout = withOwnQueues(survey.layout);
  for (const [key, { files, storage }] of audits) if (files) storage.foldersIn(layout).queues.set(key, files);
  const starts = selectPositions(layout, tables, [], { allGroups: true }).positions.map(({ group, topic, queueId }) => {
    const { min = 0, max = 0 } = audits.get(queueKey(topic, queueId)) ?? {};
    return { group, topic, queueId, offset: BigInt(new ServedQueue(layout, { topic, queueId }, { min, max }).min) };
  });
  const offsets = [
    ...byPosition([...starts, ...reviveOffsets(survey.layout), ...(left?.value.offsets ?? [])]).values(),
  ];
  const bytes = encodeConsumerOffsets(offsets, undefined, left?.value.dataVersion);
  return { kind: 'remains', bytes, value: decodeConsumerOffsets(bytes) };
}

function findMoves({ survey, audits, wants }: RepairContext, source: Source<ConsumerOffsets>) {
  const moves: Move[] = [];
  const left: ConsumerOffset[] = [];
  const place = offsetPlacer(survey);
  const cutsLog = isLogPatched(survey);
  const canJudge = canJudgeOffsets(survey);
  // Whatever became of the log, the plan itself cuts this queue under the group.
  const followCut = ({ topic, queueId, offset }: ConsumerOffset, { max }: Range) => {
    const { ahead } = survey.audits.get(queueKey(topic, queueId)) ?? {};
    const isCut = ahead && offset <= ahead.lastQueueOffset + 1 && !audits.get(queueKey(topic, queueId))?.ahead;
    return isCut ? { queueOffset: max, cause: 'lost-tail' as const } : undefined;
  };
  const lender = survey.role === 'slave' ? undefined : source.peer;
  for (const entry of source.value.offsets) {
    if (!isOfLiveQueue(survey, entry) || isTransactionCursor(entry) || isReviveCursor(entry)) continue;
    const key = queueKey(entry.topic, entry.queueId);
    const { min = 0, max = 0 } = audits.get(key) ?? {};
    // A queue that this plan leaves damaged ends where the log says.
    const range = { min, max: Math.max(max, survey.audits.get(key)?.nextQueueOffset ?? 0) };
    const isBeyond = canJudge && entry.offset > range.max;
    const placement = isBeyond
      ? (place(entry, range) ??
        followCut(entry, range) ??
        (lender && { queueOffset: range.max, cause: 'peer' as const }))
      : undefined;
    const fork = lender && findFork(survey.layout, lender, entry, range);
    if (fork !== undefined && fork < (placement?.queueOffset ?? Infinity)) {
      moves.push({ entry, queueOffset: fork, cause: 'fork' });
      continue;
    }
    if (!isBeyond) continue;
    // What this plan itself puts out of range, it brings back whatever --only says.
    const isEntailed =
      source.kind !== 'file' ||
      followCut(entry, range) !== undefined ||
      (placement?.cause === 'lost-tail' && (cutsLog || wants('queue-ahead-of-log')));
    if (!wants(BEYOND) && !isEntailed) continue;
    if (placement) moves.push({ entry, ...placement });
    else left.push(entry);
  }
  return { moves, left };
}

function stepFor({ entry: { group, topic, queueId, offset }, queueOffset, cause }: Move): RepairStep {
  const description = `Move group ${excerpt(group)} on ${excerpt(topic)}/${queueId} from offset ${number(offset)} to ${number(queueOffset)}: ${CAUSES[cause]}.`;
  return { kind: 'set-offset', group, topic, queueId, from: offset, to: BigInt(queueOffset), description };
}

/** With no offset, the group would begin at the end of the queue. */
function stepForStart({ group, topic, queueId, offset }: ConsumerOffset): RepairStep {
  const description = `Start group ${excerpt(group)} on ${excerpt(topic)}/${queueId} at offset ${number(offset)}: it could not read that queue before.`;
  return { kind: 'set-offset', group, topic, queueId, from: null, to: offset, description };
}

function leaveToTheUser({ edits, survey }: RepairContext, { isCircumstantial, config }: OffsetTable): PlanPart {
  const reset = commandFor(survey, 'reset-offsets', '--all-groups', '--to', 'start', '--dry-run');
  const notes = [
    say(
      `${config.database?.remains?.offsets.length ? 'Some' : 'The'} consumer offsets are lost, and cannot be derived. Before you start the broker, take a replica's with --peer, or choose where the groups resume, as in \`${reset}\`.`,
      `${config.database?.remains?.offsets.length ? '部分' : ''}消费位点已丢失，且无法推算。启动 Broker 之前，请用 --peer 取副本的位点，或选择各消费组从哪里继续，例如 \`${reset}\`。`,
    ),
  ];
  if (!isCircumstantial) return { steps: [], notes };
  // Once the other files are repaired, nothing would show that these two were ever anything but empty.
  for (const name of [FILE, `${FILE}.bak`]) edits.remove(name);
  const description = `Set aside the emptied ${FILE} and its .bak, so that verify goes on reporting the loss.`;
  return { steps: [{ kind: 'quarantine', file: FILE, description }], notes };
}

import path from 'node:path';
import { commandLine } from '../../analysis/commands.js';
import { countNamed, isUserGroup, RETRY_PREFIX } from '../../analysis/config/names.js';
import { judgeTables, type Tables } from '../../analysis/config/tables.js';
import { checkBrokerVersion } from '../../analysis/releases.js';
import { count, excerpt, number } from '../../analysis/wording.js';
import { encodeConsumerOffsets } from '../../formats/config/drafts.js';
import type { ConsumerOffset } from '../../formats/config/index.js';
import { findRunningBroker } from '../../store/broker-presence.js';
import { CONSUMER_OFFSET_FILE as FILE, isAbsent, LMQ_OFFSET_FILE, readConfig } from '../../store/config-files.js';
import { explained } from '../../store/errors.js';
import { readRepairs } from '../../store/journals.js';
import { readLayout, type StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log-reader.js';
import { probeDispatchedEnd } from '../../store/queue-reader.js';
import { Turns } from '../../store/turns.js';
import { checkTables } from '../../verify/check-config.js';
import { chooseSource, faultsOf, nextVersion, rewrite, writeBoth } from '../config/config-file.js';
import { Edits } from '../edits.js';
import type { Loss, PlanPart } from '../part.js';
import { openPeer } from '../peer.js';
import { joinParts, planResumption, type RepairPlan, type RepairStep } from '../plan.js';
import { RefusalError } from '../refusal.js';
import { byPosition, mover, positionKey, type OffsetMove } from './moves.js';
import { badOption, checkOptions, type OffsetResetOptions } from './options.js';
import { selectPositions } from './selection.js';
import { deriveTransactionOffsets, TRANSACTION_GROUP } from './transactions.js';

export interface OffsetResetPlan extends RepairPlan {
  /** The offsets that change. */
  moves: OffsetMove[];
}

const COMMAND = 'reset-offsets';

/** Plans to move consumer groups. It searches the queues, and does not scan the log. */
export function planOffsetReset(store: string, options: OffsetResetOptions): Promise<OffsetResetPlan> {
  return explained(async () => {
    checkOptions(options);
    checkBrokerVersion(options.brokerVersion);
    const layout = readLayout(store, options);
    const repairs = readRepairs(layout.root);
    const resumption = planResumption(COMMAND, layout, repairs);
    if (resumption) return Object.assign(resumption, { moves: [] });

    const role = options.role ?? (layout.settings.brokerRole === 'SLAVE' ? 'slave' : undefined);
    const command = (name: string, ...rest: string[]) => commandLine(name, layout.root, options, ...rest);
    const { config, tables } = await readTables(layout, role);
    const theirs = await readPeerOffsets(openPeer(layout, options.peer));
    const source = chooseSource(layout, tables.offsets);
    const ours = source?.value.offsets ?? [];
    const faults = faultsOf(tables.offsets);
    const isLost = !source && faults.length > 0;

    const { positions, notes } = selectPositions(layout, tables, [...ours, ...theirs], options);
    const table = byPosition(ours);
    const move = mover({
      layout,
      to: options.to,
      ours: new Map(table),
      theirs: byPosition(theirs),
      repair: command('repair'),
    });
    const moves: OffsetMove[] = [];
    const turns = new Turns(options.signal);
    for (const position of positions) {
      const each = move(position);
      if (each) moves.push(each);
      if (turns.isOver) await turns.pass();
    }
    for (const { group, topic, queueId, to } of moves)
      table.set(positionKey({ group, topic, queueId }), { group, topic, queueId, offset: to });
    const restored = isLost ? systemOffsets(layout, theirs).filter((entry) => !table.has(positionKey(entry))) : [];
    for (const entry of restored) table.set(positionKey(entry), entry);

    const edits = new Edits(layout.root);
    const version = source?.value.dataVersion;
    const encode = () => encodeConsumerOffsets(table.values(), source?.bytes, version && nextVersion(version));
    let file: PlanPart = { steps: [] };
    if (faults.length > 0) file = rewrite(edits, FILE, encode(), describeBase(source?.kind, restored), []);
    else if (moves.length > 0) writeBoth(edits, FILE, encode());

    if (positions.length === 0)
      notes.push('No group of your own has offsets there. To give one some, name it with --group.');
    if (isLost || options.allGroups) notes.push(...leftOut(tables, [...table.values()], isLost, command));
    if (moves.length > 0) notes.push(...warnings(role));
    const sum = (field: 'replayed' | 'skipped') => moves.reduce((all, each) => all + (each[field] ?? 0), 0);
    const cost = { duplicated: sum('replayed'), skipped: sum('skipped') };
    const moved = { steps: moves.map(stepFor), notes, cost, losses: lossOf(moves, cost.skipped) };

    const findings = [...checkTables({ layout, config, role, brokerVersion: options.brokerVersion, command })];
    const live = findRunningBroker(path.join(layout.root, 'lock')) !== undefined;
    const basis = { command: COMMAND, layout, logEnd: findLogEnd(layout), live, repairs, findings };
    return Object.assign(joinParts(basis, edits, [file, moved]), { moves });
  });
}

async function readTables(layout: StoreLayout, role: string | undefined) {
  const config = await readConfig(layout);
  const tables = judgeTables({ layout, config, role });
  const hasLmqTable = config.others.some((other) => other.file === LMQ_OFFSET_FILE && !isAbsent(other));
  if (tables && layout.logKind === 'plain' && layout.queueKind === 'files' && !hasLmqTable) return { config, tables };
  const has = hasLmqTable
    ? `keeps its offsets in ${LMQ_OFFSET_FILE}`
    : layout.logKind === 'plain'
      ? 'uses RocksDB'
      : 'has a DLedger log';
  const message = `This store ${has}, which reset-offsets does not work on. Once the broker runs, use mqadmin resetOffsetByTime.`;
  throw new RefusalError('unsupported-layout', message);
}

async function readPeerOffsets(layout: StoreLayout | undefined): Promise<ConsumerOffset[]> {
  if (!layout) return [];
  const offsets = judgeTables({ layout, config: await readConfig(layout) })?.offsets.kept?.value.offsets ?? [];
  if (offsets.length > 0) return offsets;
  throw badOption(`${layout.root} has no consumer offsets that can be read. Use --to-time, or --to start|end.`);
}

/** What a new table must have for the broker's own groups. */
function systemOffsets(layout: StoreLayout, theirs: readonly ConsumerOffset[]): ConsumerOffset[] {
  const others = theirs.filter(({ group }) => !isUserGroup(group) && group !== TRANSACTION_GROUP);
  return [...deriveTransactionOffsets(layout), ...others];
}

function describeBase(kind: string | undefined, restored: readonly ConsumerOffset[]): string {
  if (kind !== undefined) return `The other offsets are those of ${kind === 'file' ? 'the file' : 'its .bak'}.`;
  const checks = restored.some(({ group }) => group === TRANSACTION_GROUP);
  return `Its old offsets are lost.${checks ? ` ${TRANSACTION_GROUP} resumes at the first open transaction.` : ''}`;
}

/** Names the groups that the new table lacks, since nothing else would. */
function leftOut(
  { groupNames, topicNames }: Tables,
  offsets: readonly ConsumerOffset[],
  isLost: boolean,
  command: (name: string, ...rest: string[]) => string,
): string[] {
  const placed = new Set(offsets.map(({ group }) => group));
  const groups = [...groupNames].filter(
    (group) => !placed.has(group) && (isLost || topicNames.has(RETRY_PREFIX + group)),
  );
  const notes = [];
  if (groups.length > 0) {
    const example = command(COMMAND, '--group', groups.sort()[0]!, '--to', 'start');
    notes.push(
      `This leaves ${countNamed(groups, 'group')} without offsets, to begin where the client chooses: by default at the end, past what is unread. Before you start the broker, set each that does not broadcast, as in \`${example}\`.`,
    );
  }
  const retries = new Set(
    offsets.filter(({ topic, group }) => topic === RETRY_PREFIX + group).map(({ group }) => group),
  );
  const narrowed = [...placed].filter((group) => isLost && !retries.has(group) && topicNames.has(RETRY_PREFIX + group));
  if (narrowed.length > 0) {
    notes.push(
      `On other topics, ${countNamed(narrowed, 'group')} will have no offsets. Set those with --topic too, ${RETRY_PREFIX}<group> included, or old retries come again.`,
    );
  }
  return notes;
}

function warnings(role: string | undefined): string[] {
  return [
    'Stop the consumers before you start the broker: a running client writes its old offsets back.',
    role === 'slave'
      ? "This is a slave: once it reaches its master, the master's offsets overwrite these. Reset them there."
      : "Run this on the master: a slave's offsets are overwritten by its master's.",
  ];
}

function stepFor({ group, topic, queueId, from, to }: OffsetMove): RepairStep {
  const old = from === null ? '' : ` from offset ${number(from)}`;
  const description = `Move group ${excerpt(group)} on ${excerpt(topic)}/${queueId}${old} to ${number(to)}.`;
  return { kind: 'set-offset', group, topic, queueId, from, to, description };
}

/** The messages stay in the log, so the export names their ranges. */
function lossOf(moves: readonly OffsetMove[], skipped: number): Loss[] {
  const lines = () =>
    moves
      .filter((each) => each.skipped)
      .map(({ group, topic, queueId, to, skipped: messages }) => {
        return { group, topic, queueId, firstOffset: to - BigInt(messages!), lastOffset: to - 1n, messages };
      });
  return skipped === 0 ? [] : [{ what: count(skipped, 'unread message'), lines }];
}

/** After a crash, a few records may follow the last one that has a unit. */
function findLogEnd(layout: StoreLayout): number {
  let end = probeDispatchedEnd(layout.queues.values(), layout.queueFileSize);
  for (let record = recordAt(layout, end); !(record instanceof Error); record = recordAt(layout, end))
    end += record.totalSize;
  return end;
}

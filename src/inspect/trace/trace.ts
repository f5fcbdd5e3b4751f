import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { badOption } from '../../formats/errors.js';
import { formatHost } from '../../formats/host.js';
import { checkBrokerVersion } from '../../releases/spans.js';
import { isAbsent } from '../../store/config/config-file.js';
import { queueFaultOf } from '../../store/dispatch.js';
import { errnoOf, explained, ifPresent } from '../../store/errors.js';
import { readRepairs, type StoredRepair } from '../../store/journals.js';
import { readLayout, type StoreLayout } from '../../store/layout.js';
import { recordAt, walkLog } from '../../store/log/log-reader.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { checkScanOptions } from '../../store/scan/options.js';
import { CLIENT_TRACE_TOPIC } from '../../survey/config/names.js';
import { absentLog, logDamage, ordinaryQueuesAhead, type Survey, type SurveyOptions } from '../../survey/survey.js';
import { HALF_TOPIC, offsetsEndedBy, OP_TOPIC } from '../../survey/transaction-records.js';
import { commandLine } from '../../text/commands.js';
import { count } from '../../text/wording.js';
import type { Chain } from './chains.js';
import type { Evidence } from './evidence.js';
import { scanFor, type Gathered } from './gathered.js';
import { ownPlaceholder, searchExports, type ExportSearch } from './given-up.js';
import { lookUp } from './lookup.js';
import { explainMiss } from './miss.js';
import { NeedsScan } from './needs-scan.js';
import { noteOlderMessages } from './older.js';
import { readQuery, type Place, type Query } from './query.js';
import type { ScanReason, TraceReading, TraceReport } from './report.js';
import { spellingIn, type Step } from './step.js';
import { tell } from './story.js';
import { addRollbacks } from './transaction.js';

export interface TraceOptions extends SurveyOptions {
  /** How many messages to tell of, where several have the key: 5 by default, and 100 at most. */
  limit?: number;
  /** Read the whole log, even if the key index could answer. */
  scan?: boolean;
}

export const MAX_LIMIT = 100;

/**
 * Tells what happened to a message. `query` is either kind of message id, a key or a physical offset; a `bigint` is only
 * an offset. Finding nothing is an answer too, and does not reject.
 */
export function trace(store: string, query: string | bigint, options: TraceOptions = {}): Promise<TraceReport> {
  return explained(async () => {
    const { limit = 5 } = options;
    if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT) {
      throw badOption(`The limit is ${limit}. Give 1 to ${MAX_LIMIT}; dump --key lists any number.`);
    }
    const sought = readQuery(query);
    const layout = readLayout(store, { ...options, lazy: !options.scan });
    checkScanOptions(options);
    checkBrokerVersion(options.brokerVersion);
    options.signal?.throwIfAborted();
    const repairs = readRepairs(layout.root, () => undefined);
    const exported = await searchExports(repairs, sought, limit, options.signal);
    const question = { sought, limit, repairs, exported, options };
    if (options.scan) return answer(question, layout, 'requested');
    try {
      return await answer(question, layout, null);
    } catch (error) {
      // An index that may not be read is no obstacle. Any other such file stops the scan too.
      const reason =
        error instanceof NeedsScan ? error.reason : errnoOf(error) && !options.signal?.aborted && 'no-index';
      if (!reason) throw error;
      return answer(question, readLayout(store, options, layout.conf), reason);
    }
  });
}

interface Question {
  sought: Query;
  limit: number;
  repairs: readonly StoredRepair[];
  exported: ExportSearch;
  options: SurveyOptions;
}

/** With no reason to scan, it looks the message up. */
async function answer(question: Question, layout: StoreLayout, scanReason: ScanReason | null): Promise<TraceReport> {
  const { sought, limit, repairs, exported, options } = question;
  const { place, keys } = sought;
  const there = anchorsAt(layout, place);
  const placeholder = ownPlaceholder(layout, there[0], exported.byPlace.at(-1));
  const anchors = placeholder ? [placeholder.record] : there;
  const followed = anchors.slice(0, limit);
  const gathered = await (scanReason ? scanFor : lookUp)({ layout, keys, anchors: followed, limit }, repairs, options);
  const { evidence, steps, caught, log } = gathered;

  const matches = matchChains(gathered.chains, sought, followed);
  const shown = matches.slice(0, limit);
  // Other messages can have an offset id as their key, and those are not the one that it names.
  const isMissed = place?.readAs === 'offset-id' ? shown.every(({ readAs }) => readAs === 'key') : shown.length === 0;
  if (isMissed && !scanReason) throw new NeedsScan('not-found');
  const chains = shown.map(({ chain }) => chain);
  await addRollbacks(chains, evidence);
  await gathered.cancellations?.addTo(chains, evidence);
  const messages = shown.map(({ chain, readAs }) => tell(chain, readAs, evidence));
  if (!scanReason && queueFaultOf(layout)) throw new NeedsScan('damage');

  const first = ifPresent(() => firstRecordOf(gathered));
  const notes = [...(evidence.isScanned ? notesOnLog(evidence.survey) : []), ...notesOnOffsets(evidence)];
  if (caught.isCut)
    notes.push('Too many records belong to these messages to read them all, so later ones are left out.');
  if (placeholder?.note) notes.push(placeholder.note);
  if (there[0] && there[0].physicalOffset !== place?.physicalOffset) {
    notes.push(`That is the place of an op record, which ends ${count(anchors.length, 'transaction')}.`);
  }
  const withKey = steps.filter((step) => spellingIn(step, keys) !== undefined);
  const hasMore = withKey.length > 0 && (matches.length > limit || !caught.isWhole);
  const miss = place && isMissed ? explainMiss(place, first?.physicalOffset, evidence.survey, options) : null;
  const givenUp = [...(miss?.cause === 'other-broker' ? [] : exported.byPlace), ...exported.byKey].slice(0, limit);
  if (shown.length + givenUp.length === 0 && place?.readAs !== 'offset-id') notes.push(...exported.doubts);
  if (shown.length === 0 && (miss?.cause ?? 'expired') === 'expired') notes.push(...noteOlderMessages(evidence.survey));
  const dumpKey = (step: Step) => commandLine('dump', layout.root, options, '--key', spellingIn(step, keys)!);
  return {
    store: layout.root,
    query: sought.text,
    found: shown.length > 0,
    live: evidence.store.broker !== undefined,
    searched: {
      index: gathered.index ?? null,
      scanReason,
      records: log.records,
      minOffset: BigInt(log.start),
      maxOffset: BigInt(log.end),
      firstTime: first?.storeTimestamp ?? null,
      lastTime: log.lastTimestamp ?? null,
    },
    messages,
    more: hasMore ? { records: caught.count - (steps.length - withKey.length), command: dumpKey(withKey[0]!) } : null,
    miss,
    givenUp,
    notes,
  };
}

function firstRecordOf({ evidence, log }: Gathered) {
  const [first] = log.records > 0 ? walkLog(evidence.store.layout, log.start, log.end) : [];
  return first?.record;
}

function notesOnLog(survey: Survey): string[] {
  const damaged = logDamage(survey).reduce((sum, { places }) => sum + places, 0);
  return [
    damaged > 0 && `The log is unreadable in ${count(damaged, 'place')}. Records that were there are left out.`,
    absentLog(survey).length > 0 &&
      'Log files are absent, and their records are left out. If the log has other folders, give --conf or --log-dir.',
    !survey.log.endsInBlank &&
      ordinaryQueuesAhead(survey).length > 0 &&
      'Queues point past the end of the log, so it has lost its newest records.',
    !survey.compared &&
      'The RocksDB database of the queues cannot be read, so whether they lead to a record is not checked.',
  ].filter((note) => typeof note === 'string');
}

function notesOnOffsets({ store: { config } }: Evidence): string[] {
  const offsets = config.consumerOffsets;
  return [
    config.unread !== undefined &&
      `Which groups have passed a message is left out, as their offsets were not read. ${config.unread}`,
    offsets &&
      !offsets.loaded &&
      !isAbsent(offsets) &&
      `${offsets.file} cannot be read, so which groups have passed a message is left out.`,
  ].filter((note) => typeof note === 'string');
}

/** The chains that were asked for. The watch also catches batch mates, and others that were born in the same moment. */
function matchChains(chains: Chain[], sought: Query, anchors: CommitLogRecord[]) {
  const offsets = new Set(anchors.map(({ physicalOffset }) => physicalOffset));
  const isAnchored = (chain: Chain) => chain.some(({ physicalOffset }) => offsets.has(physicalOffset));
  const byPlace = chains.filter(isAnchored).map((chain) => ({ chain, readAs: sought.place!.readAs }));
  const byKey = chains.flatMap((chain) => {
    const readAs = chain.map((step) => readingOf(step, sought)).find(Boolean);
    return readAs && !isAnchored(chain) ? [{ chain, readAs }] : [];
  });
  const isClientTrace = ({ chain }: { chain: Chain }) => chain[0]!.topic === CLIENT_TRACE_TOPIC;
  return [...byPlace, ...byKey.filter((each) => !isClientTrace(each)), ...byKey.filter(isClientTrace)];
}

function readingOf(step: Step, sought: Query): TraceReading | undefined {
  const key = spellingIn(step, sought.keys);
  return key === undefined ? undefined : key === step.properties.get('UNIQ_KEY') ? 'unique-key' : 'key';
}

/** An op record has up to 4,096 bytes by default. */
const MAX_HALVES = 512;

/**
 * The records that a place names: the one there, or for an op record, which has no key and no born time of the
 * message's, the half records that it ends. A slave's records carry its master's address and brokers change theirs, so
 * only the record itself can say whether an id is this log's.
 */
function anchorsAt(layout: StoreLayout, place: Place | undefined): CommitLogRecord[] {
  const record = place && recordAt(layout, place.physicalOffset);
  if (!record) return [];
  if (place.storeHost !== null && place.storeHost !== formatHost(record.storeHost)) return [];
  if (record.topic !== OP_TOPIC) return [record];
  const queue = new QueueMessages(layout, HALF_TOPIC, 0);
  const halves = offsetsEndedBy(record)
    .slice(0, MAX_HALVES)
    .flatMap((queueOffset) => {
      const half = queue.at(queueOffset);
      return half && half.physicalOffset < record.physicalOffset ? [{ ...half, body: new Uint8Array() }] : [];
    });
  return halves.length > 0 ? halves : [record];
}

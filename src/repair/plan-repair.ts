import type { FindingCode } from '../findings/codes.js';
import { badOption } from '../formats/errors.js';
import { option } from '../formats/voice.js';
import { Edits } from '../plan/edits.js';
import { mergeParts, type PlanPart } from '../plan/part.js';
import { readConfig, readTopics, type StoreConfig } from '../store/config/files.js';
import { readRepairs } from '../store/journals.js';
import { storePath, type StoreLayout } from '../store/layout.js';
import { databaseOf } from '../store/queues/queue-home.js';
import { withOwnQueues } from '../store/queues/storage.js';
import { listLayout } from '../store/scan/list-layout.js';
import type { SummaryCache } from '../store/scan/summary-cache.js';
import type { Patch } from '../store/segment-set.js';
import { peerWithTables } from '../subjects/config/plan/plan-config.js';
import { takesOverRecovery } from '../subjects/dledger/plan.js';
import { CATALOGUE, SUBJECTS, type Finding } from '../subjects/index.js';
import { lacksNewestUnits } from '../subjects/queue-database/obstacles.js';
import { dropsExt } from '../subjects/queues/plan/write-queue.js';
import { wrongSizeSetting } from '../subjects/segments/obstacles.js';
import { STAGES, type RepairContext, type StoreSoFar } from '../subjects/subject.js';
import { refusalBeforeScan, refuseUnless } from '../subjects/way-out.js';
import { isUserTopic, knownTopics, RETRY_PREFIX, topicsWithQueues } from '../survey/config/names.js';
import { judgeTables } from '../survey/config/tables.js';
import { isStillRead } from '../survey/config/topic-history.js';
import { furthestUnitsEnd } from '../survey/queues/queue-state.js';
import { surveyStore } from '../survey/survey-store.js';
import { isLogPatched, type Survey, type SurveyOptions } from '../survey/survey.js';
import { commandFor } from '../text/commands.js';
import { excerpt } from '../text/wording.js';
import { runChecks } from '../verify/run-checks.js';
import { adviseUndo, openPeers } from './peer.js';
import { planEmptying } from './plan-emptying.js';
import { basisOf, joinParts, planning, planResumption, type RepairPlan } from './plan.js';

export interface RepairOptions extends SurveyOptions {
  /** Repair only the findings with these codes, and what that entails. */
  only?: readonly FindingCode[];
  /** The stores of replicas, or backups, to take lost log bytes and config files from. */
  peer?: string | readonly string[];
  /** Repair nothing, and set the whole store aside, so that the broker copies it anew. `peer` may then have digests. */
  empty?: boolean;
  /** Topics that were never deleted, for where the store cannot tell that from their having lost their queues or their entry. */
  revive?: readonly string[];
}

const COMMAND = 'repair';

/** What these findings become once the plan has acted on them. */
const ENTAILED: Partial<Record<FindingCode, FindingCode[]>> = {
  'topic-may-be-recreated': ['queue-units-missing'],
  'transaction-check-blocked': ['transactions-repeated'],
  'queue-database-damaged': ['queue-units-missing', 'queue-units-wrong', 'queue-bounds-wrong'],
  'queue-database-behind': ['queue-behind-log'],
  'queue-replay-too-short': ['queue-units-missing'],
};

/** What a start would put right after a crash. */
const OF_RECOVERY: FindingCode[] = [
  'commitlog-torn-tail',
  'queue-ahead-of-log',
  'queue-behind-log',
  'queue-units-missing',
  'index-beyond-log',
  'index-incomplete',
  'index-damaged',
];

/**
 * Works out how to repair all that can be repaired: the log first, and then what follows from it. It changes nothing, and
 * works on a live store too. What the plan leaves is in its `otherErrors`.
 */
export function planRepair(store: string, options: RepairOptions = {}): Promise<RepairPlan> {
  return planning(store, options, async (cache) => {
    checkCodes(options.only ?? []);
    let layout = await listLayout(cache.threads, store, options);
    const repairs = readRepairs(layout.root);
    const resumption = planResumption(COMMAND, layout, repairs);
    if (resumption) return resumption;
    if (options.empty) return planEmptying(layout, repairs, options);
    const obstacle = wrongSizeSetting(layout);
    if (obstacle) throw refusalBeforeScan(obstacle, { layout, given: options });
    const peers = openPeers(layout, options.peer);
    const lender = await peerWithTables(peers);
    const revived = await findRevived(layout, lender?.layout, options.revive);
    let asSaved = false;
    let config: StoreConfig | undefined = undefined;
    const survey = (patches: readonly Patch[], { onProgress }: SurveyOptions = {}) =>
      surveyStore(
        layout,
        repairs,
        { ...options, onProgress },
        { from: 0, forRebuild: true, forRepair: { patches, revived, peers }, asSaved, cache, config },
      );
    let found = await survey([], options);
    const only = options.only?.flatMap((code) => [code, ...(ENTAILED[code] ?? [])]);
    const isRecovery = takesOverRecovery(found, (code) => only?.includes(code as FindingCode) ?? true);
    if (isRecovery) {
      layout = { ...layout, aborted: false };
      found = await survey([]);
      only?.push(...OF_RECOVERY);
    }
    config = found.config;
    checkRevived(found, options.revive);
    refuseUnless(COMMAND, found);

    // Its offsets count only where this store has lost its own.
    const theirs = judgeTables(found)?.offsets.kept ? undefined : lender?.config.consumerOffsets;
    const basis = {
      ...basisOf(COMMAND, found, repairs, { ...options, cache }),
      peer: peers[0],
      readOnPeer: theirs?.loaded?.offsets,
    };
    const planFrom = (first: Survey) =>
      runPlanners({ survey: first, options, isRecovery, resurvey: survey }, only, cache);
    let planned = await planFrom(found);
    // A start goes on after the last unit that a plan writes, so such a plan must write those of a crash too.
    asSaved = !planned;
    planned ??= (await planFrom(await survey([])))!;
    const { edits, parts, findings } = planned;
    return joinParts({ ...basis, findings }, edits, [...parts, noteUndo(found)]);
  });
}

/** Undefined once the plan has changed the log or the queues of a survey that has more units than RocksDB has saved. */
async function runPlanners(
  given: Pick<RepairContext, 'survey' | 'options' | 'isRecovery' | 'resurvey'>,
  only: readonly string[] | undefined,
  cache: SummaryCache,
) {
  const { survey: found } = given;
  const { root } = found.layout;

  const parts: PlanPart[] = [];
  let findings: Finding[] | undefined;
  const context: RepairContext = {
    ...given,
    ...{ isLogSound: false, levels: [], audits: found.audits, edits: new Edits(root) },
    wants: (...codes) => checkCodes(codes).some((code) => only?.includes(code) ?? true),
    remaining: () => leftAfter(parts, (findings ??= findingsAfter(context))),
  };
  const unsaved = lacksNewestUnits(found) ? storePath(root, databaseOf(found.layout)!.dir) : undefined;
  const planners = SUBJECTS.flatMap(({ repair }) => repair ?? []);
  for (const { plan } of STAGES.flatMap((name) => planners.filter(({ stage }) => stage === name))) {
    const planned = await plan(context);
    // The first stage is the log's, and no later one surveys it again.
    await cache.keepOnlyEvents();
    const { parts: more, ...soFar } = 'parts' in planned ? planned : { parts: [planned] };
    parts.push(...more);
    Object.assign(context, soFar);
    if (unsaved !== undefined && (context.edits.has(unsaved) || isLogPatched(context.survey))) return undefined;
  }
  return { edits: context.edits, parts, findings: leftAfter(parts, findings ?? findingsAfter(context)) };
}

/** With the log and the queues repaired, `verify` can also judge what their faults had hidden. */
function findingsAfter({ survey, audits, levels }: StoreSoFar): Finding[] {
  const layout = withOwnQueues(survey.layout);
  for (const [key, audit] of audits) {
    if (audit.files) audit.storage.foldersIn(layout).queues.set(key, audit.files);
    if (audit !== survey.audits.get(key) && dropsExt(survey.layout, survey.audits.get(key)))
      layout.special.ext.queues.delete(key);
  }
  const dispatchedEnd = Math.min(furthestUnitsEnd(audits.values()), survey.unflushed?.from ?? Infinity);
  return runChecks({ ...survey, layout, audits, dispatchedEnd, levels, repairs: [] });
}

function leftAfter(parts: PlanPart[], findings: Finding[]): Finding[] {
  const { fixes } = mergeParts(parts);
  const left = findings.filter((finding) => !fixes(finding));
  // A finding that stands for the rest of its kind goes with the listed ones.
  return left.filter(({ code, standsFor }) => !standsFor || left.some((each) => each.code === code && !each.standsFor));
}

/** With `topics.json` lost, a replica's shows which topics live, and so may the consumer offsets. */
async function findRevived(layout: StoreLayout, peer: StoreLayout | undefined, named: readonly string[] = []) {
  if (typeof named === 'string') throw badOption('`revive` must be a list of topics.');
  if (knownTopics(await readTopics(layout))) return new Set(named);
  const config = await readConfig(layout);
  const read = new Set(config.consumerOffsets?.loaded?.offsets.map(({ topic }) => topic));
  const theirs = peer && knownTopics(await readTopics(peer));
  // A group's retry topic goes only with the group.
  const retries = [...(config.groups?.loaded?.groups.keys() ?? [])].map((group) => RETRY_PREFIX + group);
  return new Set([
    ...named,
    ...retries,
    ...(theirs?.keys() ?? []),
    ...[...read].filter((topic) => isStillRead(config, topic)),
  ]);
}

function checkRevived({ audits, config, layout }: Survey, named: readonly string[] = []): void {
  const queued = topicsWithQueues(layout);
  const logged = new Set([...audits.values()].flatMap(({ topic, recordsEnd }) => (recordsEnd > 0 ? topic : [])));
  for (const topic of named) {
    if (!logged.has(topic))
      throw badOption(
        `The log has no record of a topic "${excerpt(topic)}". Give ${option('--revive')} once for each topic, spelled as verify prints it.`,
      );
    if (knownTopics(config.topics)?.has(topic) === false && isUserTopic(topic) && !queued.has(topic))
      throw badOption(
        `Topic ${excerpt(topic)} is not in config/topics.json, so no consumer could read it. Add it there first, or export its messages with dump --topic.`,
      );
  }
}

/** The user's, and those that a planner asks for. */
function checkCodes(only: readonly string[]): readonly string[] {
  if (typeof only === 'string') throw badOption('`only` must be a list of finding codes.');
  const unknown = only.find((code) => !Object.hasOwn(CATALOGUE, code));
  if (unknown !== undefined)
    throw badOption(
      `"${excerpt(unknown)}" is not a finding code. Give one that verify prints, such as queue-units-missing.`,
    );
  return only;
}

function noteUndo(survey: Survey): PlanPart {
  return {
    steps: [],
    notes: survey.peers.flatMap((peer) => adviseUndo(survey.layout, peer, commandFor(survey, 'undo')) ?? []),
  };
}

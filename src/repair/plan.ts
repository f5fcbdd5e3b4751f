import fs from 'node:fs';
import { badOption } from '../formats/errors.js';
import type { GivenUpTopic, RepairCost } from '../formats/journal.js';
import type { Edits } from '../plan/edits.js';
import type { Edit } from '../plan/file-draft.js';
import { countListed } from '../plan/loss.js';
import { mergeParts, type PlanPart, type ReleasedMessages, type RepairStep } from '../plan/part.js';
import { refusal, RefusalError } from '../plan/refusal.js';
import { explained, ifPossible } from '../store/errors.js';
import { freshlyRepairedLevels, takeFingerprint } from '../store/fingerprint.js';
import { findUnfinished, type StoredRepair } from '../store/journals.js';
import type { StoreLayout } from '../store/layout.js';
import { keepingFilesOpen } from '../store/open-files.js';
import type { ScanOptions } from '../store/scan/options.js';
import { withThreads } from '../store/scan/scan-log.js';
import { SummaryCache } from '../store/scan/summary-cache.js';
import type { Finding } from '../subjects/index.js';
import { noteOnRedelivery } from '../subjects/queues/plan/lost-deliveries.js';
import type { Survey } from '../survey/survey.js';
import { whyPassedOver } from '../text/commands.js';
import { number } from '../text/wording.js';
import type { Account, AuditInput } from './audit/account.js';
import { auditPlan } from './audit/audit.js';
import { notesOnOutside, requireNamedDirs } from './executor/outside.js';
import { findResumable, hasConfigToRestore, stepForInterrupted, writesOf } from './interrupted.js';
import type { Work } from './work.js';
import { givenUpByTopic } from '../plan/given-up.js';
import { option, say } from '../formats/voice.js';

/** What a repair would do. Making one changes nothing; `applyRepair` carries it out. */
export interface RepairPlan {
  store: string;
  changesNeeded: boolean;
  /** The store is live or read-only, so this plan is for reading, not for applying. */
  provisional: boolean;
  steps: RepairStep[];
  /** From an audit, which compares what consumers can get now with what they can get afterwards. */
  cost: RepairCost;
  /** The counts of `cost` that may be higher, where the store cannot show them. */
  atLeast: { skipped: boolean; duplicated: boolean };
  /** What it gives up. If there is anything, applying it takes `acceptLoss`, and exports that first. */
  losses: string[];
  /** The messages of `losses` that it takes out of the log or finds lost, by topic, most first. */
  givenUp: GivenUpTopic[];
  releases: ReleasedMessages[];
  /** Messages that were passed by before this repair, and that it leaves as they are. */
  skippedEarlier: number;
  /** Assumptions, and things that the repair leaves undone. */
  notes: string[];
  /** Errors that the store will still have afterwards. */
  otherErrors: Finding[];
}

const works = new WeakMap<RepairPlan, Work>();

function makePlan(work: Work, parts: Partial<RepairPlan>): RepairPlan {
  const { layout, live, unfinished } = work;
  const steps = [...(unfinished ? [stepForInterrupted(unfinished, layout.root)] : []), ...(parts.steps ?? [])];
  const isWritable = ifPossible(() => (fs.accessSync(layout.root, fs.constants.W_OK), true)) ?? false;
  const plan: RepairPlan = {
    store: layout.root,
    changesNeeded: steps.length > 0,
    provisional: live || !isWritable,
    cost: { recovered: 0, skipped: 0, duplicated: 0 },
    atLeast: { skipped: false, duplicated: false },
    losses: [],
    givenUp: [],
    releases: [],
    skippedEarlier: 0,
    notes: [],
    otherErrors: [],
    ...parts,
    steps,
  };
  if (layout.passedOver.length > 0) plan.notes.unshift(whyPassedOver(layout));
  if (plan.changesNeeded) plan.notes.push(...notesOnOutside(layout, writesOf(work)));
  works.set(plan, work);
  return plan;
}

/** The plan that finishes an interrupted repair, if there is one. Nothing else can be planned before that. */
export function planResumption(
  command: string,
  layout: StoreLayout,
  repairs: readonly StoredRepair[],
): RepairPlan | undefined {
  const unfinished = findUnfinished(repairs);
  if (!unfinished) return undefined;
  const work = { command, layout, live: false, unfinished };
  if (findResumable(layout.root, repairs)) {
    requireNamedDirs(layout, writesOf(work), command);
    const notes = [
      say(
        'Only the interrupted repair is finished. Run verify afterwards.',
        '只会完成被中断的那次修复。之后请运行 verify。',
      ),
    ];
    return makePlan(work, { cost: unfinished.journal.cost, notes });
  }
  // A plan that was made now would build on what a blocked start has left of the config.
  return hasConfigToRestore(layout.root, unfinished) ? makePlan(work, {}) : undefined;
}

/** What a plan was made from. */
interface Basis extends AuditInput {
  command: string;
  live: boolean;
  repairs: readonly StoredRepair[];
  /** What `verify` would say. */
  findings: readonly Finding[];
}

/** What a plan was made from, where that was a survey. */
export function basisOf(command: string, survey: Survey, repairs: readonly StoredRepair[], scan: AuditInput['scan']) {
  const { layout, config, role, log, broker } = survey;
  return { command, layout, config, role, logEnd: log.end, live: broker !== undefined, repairs, scan };
}

/** One plan from what several planners have worked out. It rejects if the audit finds a cost that they do not list. */
export async function joinParts(basis: Basis, planned: Edits, parts: readonly PlanPart[]): Promise<RepairPlan> {
  const [edits, whole] = [planned.list(), mergeParts(parts)];
  const account = await auditPlan(basis, edits, whole);
  // A live store moves under the audit, and its plan cannot be applied anyway.
  if (account.faultCount > 0 && !basis.live) throw failedAudit(account);
  return planOf(basis, edits, whole, account);
}

export function planOf(
  basis: Basis,
  edits: Edit[],
  whole: ReturnType<typeof mergeParts>,
  account: Account,
): RepairPlan {
  const { command, layout, live, logEnd } = basis;
  const unfinished = findUnfinished(basis.repairs);
  const { steps, losses, releases, skippedEarlier } = whole;
  // A message that only waits behind another is to come on both sides. Its planner knows that it was held up.
  const released = releases.reduce((sum, { messages }) => sum + messages, 0);
  const cost = {
    recovered: account.recovered + Math.max(account.released, released) + whole.unblocked,
    // The audit cannot see a message whose record and unit are both unreadable.
    skipped: Math.max(account.skipped, countListed(losses)),
    duplicated: account.duplicated + whole.mayRepeat,
  };
  if (losses.length > 0) {
    const description = `Export what is given up: ${losses.map(({ what }) => what).join('; ')}.`;
    steps.unshift({ kind: 'export', messages: cost.skipped, description });
  }
  const change = {
    steps: steps.map(({ description }) => description),
    cost: { ...cost },
    fingerprint: takeFingerprint(layout, [logEnd, whole.logEnd ?? logEnd]),
    edits,
    // An earlier repair's fingerprint may not outlast this one's writes, so what it vouches for is carried on.
    delayLevels: [...new Set([...freshlyRepairedLevels(layout.root, basis.repairs), ...whole.delayLevels])],
    losses,
    givenUp: givenUpByTopic(losses, basis.config, whole.steps),
    check: whole.check,
  };
  return makePlan(
    { command, layout, live, unfinished, change: steps.length > 0 ? change : undefined },
    {
      steps,
      cost,
      atLeast: account.atLeast,
      losses: losses.map(({ what }) => what),
      givenUp: structuredClone(change.givenUp),
      releases,
      skippedEarlier,
      notes: [
        ...new Set([
          ...noteOnRedelivery(whole.redelivered, cost.skipped),
          ...whole.notes,
          ...noteOtherNodes(layout, change.edits),
        ]),
      ],
      otherErrors: basis.findings.filter((finding) => finding.severity === 'error' && !whole.fixes(finding)),
    },
  );
}

function failedAudit({ faults, faultCount }: Account): RefusalError {
  const more = faultCount > faults.length ? `; and ${number(faultCount - faults.length)} more of the like` : '';
  const message = say(
    `The plan would ${faults.join('; ')}${more}. It does not list that, which is a bug in mqstore, and no flag overrides it. Nothing was changed. Keep a copy of the store, and report this with the output of verify. ${option('--peer')} or ${option('--only')} may give a plan that passes.`,
    `该计划会造成它没有列出的后果：${faults.join('; ')}${more}。这是 mqstore 的缺陷，任何参数都不能绕过。没有做任何修改。请保留一份存储的拷贝，并连同 verify 的输出一起报告。加上 --peer 或 --only 或许能得到可以通过的计划。`,
  );
  return refusal('plan-failed-audit', message);
}

/** Runs the body of a function that makes a plan. Its scans share summaries and threads. */
export function planning(
  store: string,
  options: ScanOptions,
  work: (cache: SummaryCache) => Promise<RepairPlan>,
): Promise<RepairPlan> {
  return explained(() =>
    keepingFilesOpen(() => withThreads(store, options, (threads) => work(new SummaryCache(threads)))),
  );
}

export function workOf(plan: RepairPlan): Work {
  const work = works.get(plan);
  if (!work) throw badOption('applyRepair takes the very object that planning returned, not a copy.');
  return work;
}

/** For a plan that changes config files. */
function noteOtherNodes({ logKind }: StoreLayout, edits: readonly Edit[]): string[] {
  const note = say(
    'A DLedger follower takes its cursors, offsets and config from its leader. Stop the whole group and repair each node, or the old values come back.',
    'DLedger Follower 的投递位点、消费位点和配置都来自 Leader。请停掉整个副本组并逐个修复，否则旧值会被同步回来。',
  );
  return logKind.awaitsCommit && edits.some(({ path }) => path.startsWith('config/')) ? [note] : [];
}

import fs from 'node:fs';
import path from 'node:path';
import type { Digest, ReplicaState } from '../../formats/digest/digest.js';
import { decodeDigest, MAX_DIGEST_BYTES } from '../../formats/digest/file.js';
import { badOption, FormatError, MqstoreError } from '../../formats/errors.js';
import { readControllerFiles } from '../../store/controller-files.js';
import { ifPossible, onFile } from '../../store/errors.js';
import { regainableFrom, type Regainable } from '../../store/given-up.js';
import { readRepairs } from '../../store/journals.js';
import { readLayout, type StoreLayout, type StoreOptions } from '../../store/layout.js';
import { holdsLostPart } from '../../store/peer.js';
import { statOf } from '../../store/read.js';
import { groupSizeOf } from '../../store/replication.js';
import type { LogRange } from '../../store/segment-set.js';
import { analyseLevels } from '../../subjects/delays/levels.js';
import { dataFault, hasLostTail } from '../../subjects/dledger/faults.js';
import { raftStateOf } from '../../subjects/dledger/parts.js';
import { mayReplay } from '../../subjects/dledger/start.js';
import { otherSide, SIDES, type Pair, type Side } from '../../subjects/log/replicas/align.js';
import type { Differences } from '../../subjects/log/replicas/differences.js';
import { readReplica, type Replica } from '../../subjects/log/replicas/replica.js';
import { isComplete, roleOf, type Role, type Survey, type SurveyOptions } from '../../survey/survey.js';
import { runChecks } from '../../verify/run-checks.js';
import { option } from '../../formats/voice.js';

/** A store with what its files cannot tell, or a digest's file. */
export interface CompareSide extends StoreOptions {
  path: string;
  role?: Role;
}

export const nameOf = (side: number) => String.fromCharCode(65 + side);

export const otherName = (side: Side) => nameOf(otherSide(side));
export const recordsOf = ({ pieces }: Digest) => pieces.reduce((sum, { records }) => sum + records, 0);

const NEXT_STEPS: Record<string, string> = {
  'not-a-digest': "Give a store's folder, or a file that `mqstore compare --digest` wrote.",
  'digest-version': 'Use the same release of mqstore on both hosts.',
};

/** Fails now for what is wrong with a side, so that nobody waits for the other's scan in vain. */
export function openSide(side: CompareSide): StoreLayout | Digest {
  if (side.path === '') throw badOption('A path to compare is empty. Is a shell variable unset?');
  const role = roleOf(undefined, side);
  const stats = statOf(side.path);
  if (!stats?.isFile()) return readLayout(side.path, side);

  const file = path.resolve(side.path);
  try {
    if (stats.size > MAX_DIGEST_BYTES) throw new FormatError('not-a-digest', 'It is not a digest.', 0);
    const digest = decodeDigest(onFile(file, () => fs.readFileSync(file)));
    if (side.conf !== undefined || side.logDirs?.length) {
      const message = `${file} is a digest. Give ${option('--conf')} and ${option('--log-dir')} when it is made, not when it is compared.`;
      throw badOption(message);
    }
    return { ...digest, role: role ?? digest.role };
  } catch (cause) {
    if (!(cause instanceof FormatError)) throw cause;
    const next = NEXT_STEPS[cause.code] ?? 'Copy it again, or make a new one.';
    throw new MqstoreError(cause.code, `Cannot compare ${file}. ${cause.message} ${next}`, { cause });
  }
}

/** Reads a store's log once. A digest is as it is. */
export async function readSide(side: StoreLayout | Digest, options: SurveyOptions, focus?: LogRange): Promise<Replica> {
  return 'root' in side ? readReplica(side, options, { focus, stateOf }) : side;
}

function stateOf(survey: Survey): ReplicaState {
  const { layout, broker, compared } = survey;
  const findings = runChecks({
    ...survey,
    levels: isComplete(survey) ? analyseLevels(survey) : [],
    repairs: [],
    errorsAnd: [],
  });
  const hasCrashed = layout.aborted && !broker;
  return {
    id: readControllerFiles(layout)?.identity?.value?.brokerId.toString() ?? null,
    term: null,
    committedEnd: null,
    ...raftStateOf(survey),
    groupSize: groupSizeOf(layout) ?? null,
    fileSize: layout.logFileSize,
    isLive: broker !== undefined,
    hasCrashed,
    isLogSound: dataFault(survey, 0) === undefined && !(compared && hasLostTail(survey)),
    errors: [...new Set(findings.flatMap(({ severity, code }) => (severity === 'error' ? code : [])))],
    needsRepair:
      (layout.logKind.awaitsCommit && mayReplay(survey)) ||
      findings.some(({ code }) => code === 'dledger-index-damaged' || (code === 'delay-offset-behind' && !broker)),
  };
}

/** What a side's queues and repairs show that the other can give it back. That takes both stores: digests show neither. */
export interface WayBack {
  /** The logs have no record in common, but its units point to the other's records. */
  hasLostPart: boolean;
  /** What an undo would let it take. */
  givenUp: Regainable | undefined;
}

export function findWaysBack(logs: Pair<Replica>, { isRelated, fork }: Differences): Pair<WayBack> {
  const wayBackOf = (side: Side): WayBack => {
    const [ours, theirs] = [logs[side].layout, logs[otherSide(side)].layout];
    if (!ours || !theirs) return { hasLostPart: false, givenUp: undefined };
    // Another user may have made the repairs, and a comparison can do without them.
    const repairs = ifPossible(() => readRepairs(ours.root, () => undefined)) ?? [];
    return {
      hasLostPart: !isRelated && !fork && holdsLostPart(ours, theirs),
      givenUp: ifPossible(() => regainableFrom(theirs, ours, repairs, fork?.first)),
    };
  };
  return SIDES.map(wayBackOf) as Pair<WayBack>;
}

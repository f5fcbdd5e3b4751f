import { wrongSized, type Patch } from '../../../store/segment-set.js';
import { absentLog, nextCut, type Survey } from '../../../survey/survey.js';
import { count } from '../../../text/wording.js';
import { correctEntryHeaders } from '../../dledger/entries.js';
import { dataFault, wrongLastTerm } from '../../dledger/faults.js';
import type { Planned, RepairContext } from '../../subject.js';
import { planHalfFlags } from '../../transactions/plan.js';
import { limitOn, whyNot } from '../../why-not.js';
import {
  findStrayCopies,
  hasAmbiguousFiles,
  noteUnusedCopies,
  quarantine,
  quarantineDuplicates,
  resizeFiles,
  restoreMisplaced,
  spareFiles,
} from './files.js';
import { fillHoles } from './fill.js';
import { cutFork } from './fork.js';
import { correctFrames, correctRecords } from './frames.js';
import { noteUnusedPeer, restoreFromPeer } from './from-peer.js';
import { holesOf, type LogPart } from './holes.js';
import { reissueRecords } from './reissue.js';
import { cutTail, lostTail, tornTail } from './tail.js';

/** One round fills the first thousand holes, which is as many as a scan lists. */
const MAX_ROUNDS = 16;

/** Repairs the log in stages, from what loses nothing to what does. Each stage sees the one before. */
export async function planLog(context: RepairContext): Promise<Planned> {
  const { wants, resurvey } = context;
  let { survey } = context;
  const { peers } = survey;
  const [peer] = peers;
  const mayMove = !limitOn('quarantine', survey.layout);
  const strays = mayMove && wants('segment-stray-file') ? survey.layout.log.strays : [];
  const parts = mayMove
    ? [quarantine(context, strays, 'which does not belong in a log folder'), quarantineDuplicates(context)]
    : [];
  if (limitOn('patch-log', survey.layout)) {
    if (peer) parts.push(await cutFork(context, peer));
    return { parts, isLogSound: !whyNot('use-log', survey) };
  }
  if (hasAmbiguousFiles(context)) return { parts, isLogSound: false };

  let patches: Patch[] = [];
  const stage = async ({ patches: more, ...part }: LogPart) => {
    parts.push(part);
    const isCutBack = parts.some(({ steps }) => steps.some(({ kind }) => kind === 'cut-fork'));
    if (more.length > 0) survey = Object.assign(await resurvey((patches = patches.concat(more))), { isCutBack });
    return more.length > 0;
  };
  const wantsHoles = wants('commitlog-damaged', 'commitlog-file-missing', 'segment-wrong-size');
  const wantsRecords =
    wantsHoles ||
    wants(
      'dledger-entry-damaged',
      'record-checksum-mismatch',
      'record-header-mismatch',
      'commitlog-properties-damaged',
    );
  const wantsTail =
    (wantsHoles && !survey.zeroedTail) || wants('commitlog-torn-tail', 'queue-ahead-of-log', 'dledger-entries-lost');
  const inRounds = async (plan: () => LogPart) => {
    // What one round repairs can show more. A peer offers a file's closing blank again and again.
    for (let round = 0, last = ''; round < MAX_ROUNDS; round++) {
      const part = plan();
      const steps = part.steps.map(({ description }) => description).join();
      if ((round > 0 && steps === last) || !(await stage(part))) return;
      last = steps;
    }
  };

  // What one peer gives can show that another's records belong here.
  const fromPeers = async () => {
    for (let before = -1, round = 0; before < patches.length && round < peers.length; round++) {
      before = patches.length;
      for (const each of peers)
        await inRounds(() => restoreFromPeer(survey, each, peers.length > 1 ? each.root : undefined));
    }
  };

  if (wantsHoles || strays.length > 0) await stage(restoreMisplaced(survey));
  if (wantsHoles) await stage(resizeFiles(survey));
  const outvoted = wantsRecords && wrongLastTerm(survey);
  if (outvoted) await stage(correctEntryHeaders(survey, [outvoted]));
  if (peer) await stage(await cutFork({ ...context, survey }, peer));
  // A copy that goes into quarantine gives what it has now, whatever else is wanted: no later repair looks there.
  const copies = wantsRecords || wantsTail || strays.length > 0 ? findStrayCopies(survey.layout) : [];
  for (const { layout, name, isOurs } of copies)
    if (isOurs) await inRounds(() => restoreFromPeer(survey, layout, name));
  if (wantsRecords || wantsTail) await fromPeers();
  const hopeless = new Map<number, number>();
  if (wantsRecords || wantsTail) await inRounds(() => correctFrames(survey, hopeless));
  if (wantsRecords && (await stage(correctRecords(survey)))) await fromPeers();
  if (wantsRecords) await inRounds(() => correctEntryHeaders(survey));
  if (wantsHoles) await inRounds(() => fillHoles(survey, peer));
  // Placeholders can show what the holes had hidden of a record's neighbours.
  if (wantsRecords) await stage(correctRecords(survey));
  if (wantsRecords || wants('queue-units-wrong')) await stage(reissueRecords(survey, peer !== undefined));
  if (wants('transaction-check-blocked')) await stage(planHalfFlags(survey));
  const torn = survey;
  // While a hole stays, the queues cannot follow a cut.
  const keepsHole = [nextCut(survey) ?? [], survey.missingFiles].flat().some(({ end }) => end <= survey.log.end);
  if (wantsTail && !keepsHole) await stage(cutTail(survey));

  const spare = wantsHoles ? spareFiles(survey) : [];
  const paths = spare.map(({ path }) => path);
  parts.push(quarantine(context, paths, survey.isCutBack ? 'which lies after the cut' : 'which holds no record'));
  const segments = survey.layout.log.segments.filter((segment) => !spare.includes(segment));
  const layout = { ...survey.layout, log: { ...survey.layout.log, segments, duplicates: [] } };
  const missingFiles = survey.missingFiles.filter(({ end }) => !spare.some(({ start }) => start >= end));
  survey = { ...survey, layout, missingFiles };
  context.edits.patchLog(layout);

  const isSound =
    segments.length > 0 &&
    survey.missingFiles.length === 0 &&
    wrongSized(segments, layout.logFileSize, survey.broker !== undefined).length === 0 &&
    !nextCut(survey) &&
    !(layout.logKind.awaitsCommit && dataFault({ ...survey, dropsTail: wantsTail }, survey.recoveryStart)) &&
    (wantsTail || ((survey.zeroedTail !== undefined || !tornTail(survey)) && absentLog(survey).length === 0));
  const dropsTail = isSound && wantsTail;
  if (dropsTail && !survey.isCutBack) parts.push(lostTail(torn, survey, peer));
  parts.push(noteUnusedCopies(survey, copies));
  if (peer) parts.push(noteUnusedPeer(survey, peer, tornTail(torn) !== undefined));
  const notes = wantsHoles && holesOf(survey).length === 0 ? tooMany(survey) : [];
  parts.push({ steps: [], logEnd: survey.log.end, notes });
  const filled = parts
    .flatMap(({ losses = [] }) => losses.flatMap(({ holes = [] }) => holes))
    .filter(({ end }) => end <= survey.log.end);
  return { parts, survey: { ...survey, dropsTail, filled }, isLogSound: isSound };
}

function tooMany({ log }: Survey): string[] {
  const places = log.damages.reduce((sum, damage) => sum + damage.places, 0);
  return places > 0 ? [`The log is still damaged in ${count(places, 'place')}. Run the repair again.`] : [];
}

import { askForConf, type Obstacle } from '../../findings/finding.js';
import { NAME_OTHER_FOLDER } from '../../findings/manual-steps.js';
import { storePath } from '../../store/layout.js';
import { wrongSized } from '../../store/segment-set.js';
import { absentLog, nextCut, ordinaryQueuesAhead, type Survey } from '../../survey/survey.js';
import { excerpt, number } from '../../text/wording.js';

/** What it takes to repair the log at a physical offset. Before the log's end, that may be a hole to fill. */
export function repairAt({ log }: Survey, physicalOffset: number) {
  return physicalOffset < log.end ? 'fill-log' : 'patch-log';
}

/** Cursors and timer files come from the log. It must be all there, and still be there after the next start. */
export function unsoundLog(survey: Survey): Obstacle | undefined {
  const { layout, broker } = survey;
  const code = 'log-incomplete';
  const [absent] = absentLog(survey);
  if (absent) {
    const why = `The log lacks its files from offset ${absent.start} to ${absent.end}, and they may hold deliveries. ${NAME_OTHER_FOLDER}`;
    return { code, why, first: repairAt(survey, absent.start) };
  }
  const [odd] = [
    ...wrongSized(layout.log.segments, layout.logFileSize, broker !== undefined).map((file) => file.path),
    ...layout.log.duplicates,
  ];
  if (odd !== undefined)
    return { code, why: `The broker cannot load the log file ${storePath(layout.root, odd)}.`, first: 'patch-log' };
  const cut = cutByStart(survey);
  const [ahead] = ordinaryQueuesAhead(survey);
  if (cut || !ahead || layout.aborted) return cut;
  const why = `The log ends at offset ${survey.log.end}, but after a clean stop queues such as ${excerpt(ahead.topic)}/${ahead.queueId} point past that. Its lost tail may hold deliveries. If this store is a copy, make that again.`;
  return { code, why, first: 'restore-tail' };
}

export function cutByStart(survey: Survey): Obstacle | undefined {
  const cut = nextCut(survey);
  if (!cut) return undefined;
  const why = `The next start would cut the log at offset ${cut.start}, where ${cut.cause}. No cursor would be right afterwards. Do not start the broker.`;
  return { code: 'start-would-cut-log', why, first: repairAt(survey, cut.start) };
}

/** A torn copy no longer shows which message it is of, and new records would bury it. */
export function tornLastRecord({ zeroedTail }: Survey): Obstacle | undefined {
  if (!zeroedTail) return undefined;
  const why = `The log's last record, at offset ${zeroedTail.physicalOffset}, is torn, and may be a delivery.`;
  return { code: 'log-incomplete', why, first: 'patch-log' };
}

/** New files under the names of ones that exist elsewhere would do more harm than any fault that we repair. */
export function logElsewhere(survey: Survey): Obstacle | undefined {
  const { log, logDirs, conf } = survey.layout;
  const absent = absentLog(survey);
  const [only, second] = log.segments;
  const isCut = only && !survey.log.endsInBlank && survey.dispatchedEnd > only.start + only.size;
  if (isCut && !second && !conf && only.size % 1024 !== 0) {
    const why = `The log's only file has ${number(only.size)} bytes, so it has been cut short, and nothing shows the size that the broker expects.`;
    return askForConf('queue-size-unknown', why);
  }
  const incomplete = (why: string, remedy: string) => ({ code: 'log-incomplete', why, instead: { remedy } });
  if (log.segments.length === 0 && absent.length > 0) {
    return incomplete(
      'The queues point to messages, but there is no log file.',
      'Do not start the broker: it would delete every queue. Check that the volume is mounted, or name the folder with --conf or --log-dir.',
    );
  }
  const [first, ...others] = survey.missingFiles.map(({ start, end }) => end - start);
  if (
    logDirs.length > 1 ||
    (conf && survey.peers.length > 0) ||
    absent.length < 2 ||
    others.some((length) => length !== first)
  )
    return undefined;
  return incomplete(
    'Log files are absent at regular steps, as they are when the log spans several folders.',
    'Name the others with --conf or --log-dir. If they are lost for good, name an empty folder in their place.',
  );
}

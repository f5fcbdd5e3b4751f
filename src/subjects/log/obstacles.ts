import { askForConf, type Obstacle } from '../../findings/finding.js';
import { NAME_OTHER_FOLDER } from '../../findings/manual-steps.js';
import { say, type Said } from '../../formats/voice.js';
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
    const why = say(
      `The log lacks its files from offset ${absent.start} to ${absent.end}, and they may hold deliveries. ${NAME_OTHER_FOLDER}`,
      `CommitLog 缺少从偏移量 ${absent.start} 到 ${absent.end} 的文件，其中可能有投递记录。${NAME_OTHER_FOLDER}`,
    );
    return { code, why, first: repairAt(survey, absent.start) };
  }
  const [odd] = [
    ...wrongSized(layout.log.segments, layout.logFileSize, broker !== undefined).map((file) => file.path),
    ...layout.log.duplicates,
  ];
  if (odd !== undefined)
    return {
      code,
      why: say(
        `The broker cannot load the log file ${storePath(layout.root, odd)}.`,
        `Broker 无法加载 CommitLog 文件 ${storePath(layout.root, odd)}。`,
      ),
      first: 'patch-log',
    };
  const cut = cutByStart(survey);
  const [ahead] = ordinaryQueuesAhead(survey);
  if (cut || !ahead || layout.aborted) return cut;
  const why = say(
    `The log ends at offset ${survey.log.end}, but after a clean stop queues such as ${excerpt(ahead.topic)}/${ahead.queueId} point past that. Its lost tail may hold deliveries. If this store is a copy, make that again.`,
    `CommitLog 到偏移量 ${survey.log.end} 为止，但正常停机之后，${excerpt(ahead.topic)}/${ahead.queueId} 等队列却指向更后面。丢失的尾部可能有投递记录。如果这份存储是拷贝，请重新复制。`,
  );
  return { code, why, first: 'restore-tail' };
}

export function cutByStart(survey: Survey): Obstacle | undefined {
  const cut = nextCut(survey);
  if (!cut) return undefined;
  const why = say(
    `The next start would cut the log at offset ${cut.start}, where ${cut.cause}. No cursor would be right afterwards. Do not start the broker.`,
    `下次启动会把 CommitLog 截断在偏移量 ${cut.start}（${cut.cause}）。之后任何投递位点都不会正确。不要启动 Broker。`,
  );
  return { code: 'start-would-cut-log', why, first: repairAt(survey, cut.start) };
}

/** A torn copy no longer shows which message it is of, and new records would bury it. */
export function tornLastRecord({ zeroedTail }: Survey): Obstacle | undefined {
  if (!zeroedTail) return undefined;
  const why = say(
    `The log's last record, at offset ${zeroedTail.physicalOffset}, is torn, and may be a delivery.`,
    `CommitLog 的最后一条记录（偏移量 ${zeroedTail.physicalOffset}）残缺，它可能是一条投递记录。`,
  );
  return { code: 'log-incomplete', why, first: 'patch-log' };
}

/** New files under the names of ones that exist elsewhere would do more harm than any fault that we repair. */
export function logElsewhere(survey: Survey): Obstacle | undefined {
  const { log, logDirs, conf } = survey.layout;
  const absent = absentLog(survey);
  const [only, second] = log.segments;
  const isCut = only && !survey.log.endsInBlank && survey.dispatchedEnd > only.start + only.size;
  if (isCut && !second && !conf && only.size % 1024 !== 0) {
    const why = say(
      `The log's only file has ${number(only.size)} bytes, so it has been cut short, and nothing shows the size that the broker expects.`,
      `唯一的 CommitLog 文件只有 ${number(only.size)} 字节，说明被截短了，且无从得知 Broker 期望的大小。`,
    );
    return askForConf('queue-size-unknown', why);
  }
  const incomplete = (why: Said, remedy: Said): Obstacle => ({ code: 'log-incomplete', why, instead: { remedy } });
  if (log.segments.length === 0 && absent.length > 0) {
    return incomplete(
      say('The queues point to messages, but there is no log file.', '队列指向一些消息，却没有任何 CommitLog 文件。'),
      say(
        'Do not start the broker: it would delete every queue. Check that the volume is mounted, or name the folder with --conf or --log-dir.',
        '不要启动 Broker：它会删除所有队列。请确认磁盘已挂载，或用 --conf、--log-dir 指定目录。',
      ),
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
    say(
      'Log files are absent at regular steps, as they are when the log spans several folders.',
      'CommitLog 文件有规律地间隔缺失，分布在多个目录时就是这样。',
    ),
    say(
      'Name the others with --conf or --log-dir. If they are lost for good, name an empty folder in their place.',
      '请用 --conf 或 --log-dir 指定其他目录。如果它们已彻底丢失，请指定一个空目录代替。',
    ),
  );
}

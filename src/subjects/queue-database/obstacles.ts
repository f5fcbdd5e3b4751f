import type { Limits, Obstacle } from '../../findings/finding.js';
import { BEFORE_A_STEP, EXPORT_SKIPPED } from '../../findings/manual-steps.js';
import { say } from '../../formats/voice.js';
import { queueFaultOf } from '../../store/dispatch.js';
import { storePath, type StoreLayout } from '../../store/layout.js';
import { databaseFolder } from '../../store/queues/queue-home.js';
import type { Survey } from '../../survey/survey.js';

/** Under double write, a repair keeps to `config/` and the timer files. Any other would have to suit both copies. */
export function queueDatabaseLimits({ root, queueDatabase, doubleWrite }: StoreLayout): Limits {
  if (!doubleWrite) return {};
  const why = {
    code: 'unsupported-layout' as const,
    why: say(
      'This store has its queues twice, in files and in RocksDB.',
      '这份存储的队列有两份，分别在文件和 RocksDB 中。',
    ),
  };
  // The database can share its folder with the queue files.
  const database = storePath(root, queueDatabase?.dir ?? databaseFolder(root));
  const remedy = say(
    `${BEFORE_A_STEP} Set rocksdbCQDoubleWriteEnable=false in broker.conf. Move the files in ${database} out of the store, but none of its folders. Then run repair with --conf.`,
    `${BEFORE_A_STEP}在 broker.conf 中设置 rocksdbCQDoubleWriteEnable=false。把 ${database} 中的文件移出存储目录，其中的子目录不要动。然后加上 --conf 运行 repair。`,
  );
  const endIt = { ...why, instead: { remedy } };
  return {
    quarantine: endIt,
    'patch-log': endIt,
    'fill-log': endIt,
    'restore-tail': endIt,
    'append-log': { ...why, ...EXPORT_SKIPPED },
    'rebuild-queue': endIt,
    'rebuild-index': endIt,
    'write-checkpoint': endIt,
  };
}

/** `repair` works from what is left of a damaged one. */
export function unreadableQueues({ compared, layout }: Survey): Obstacle | undefined {
  const why = say(
    'The RocksDB database of the queues cannot be read. Do not start the broker yet.',
    '队列的 RocksDB 数据库无法读取。先不要启动 Broker。',
  );
  return compared ? undefined : (unsupportedQueues(layout) ?? { code: 'queue-damaged', why, first: 'rebuild-queue' });
}

export function unsupportedQueues(layout: StoreLayout): Obstacle | undefined {
  const fault = queueFaultOf(layout);
  if (!fault || fault.isDamage) return undefined;
  const remedy = say(
    `If the broker cannot read it either, move that file out of the store, and run repair with --conf.`,
    '如果 Broker 也读不了，请把该文件移出存储目录，再加上 --conf 运行 repair。',
  );
  const why = say(
    `The queues cannot be read from ${storePath(layout.root, fault.file)}: ${fault.reason}.`,
    `无法从 ${storePath(layout.root, fault.file)} 读取队列：${fault.reason}。`,
  );
  return { code: 'unsupported-layout', why, instead: { remedy } };
}

/** Whether the database lacks units that a start would add. */
export function lacksNewestUnits({ unflushed, broker }: Survey): boolean {
  return !broker && (unflushed?.byFile.size ?? 0) > 0;
}

/** A start goes on after the last unit that a plan writes, so all before it must be written too. Only `repair` does that. */
export function unsavedUnits(survey: Survey): Obstacle | undefined {
  if (survey.isForRepair || !lacksNewestUnits(survey)) return undefined;
  return {
    code: 'queues-disagree',
    why: say(
      'That takes writing to RocksDB, which lacks the newest units since a crash.',
      '这需要写入 RocksDB，而它自崩溃以来缺少最新的队列条目。',
    ),
    instead: {
      remedy: say('Write those first.', '请先补写这些条目。'),
      run: { command: 'repair', flags: ['--only', 'queue-database-behind'], entails: ['repair'] },
    },
    needsLog: true,
  };
}

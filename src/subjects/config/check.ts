import path from 'node:path';
import { byRepair, byRepairDelay, choice, type Doubt, type DraftFinding } from '../../findings/finding.js';
import { BACKUP_OR_REPLICA, byHand, FROM_REPLICA } from '../../findings/manual-steps.js';
import { OLD_KEYS } from '../../formats/broker-settings.js';
import type { ConfigQuirk } from '../../formats/config/index.js';
import { behavioursOf, describeBehaviour } from '../../releases/eras.js';
import { isAbsent, type ConfigCopy, type ConfigFile, type Decoded } from '../../store/config/config-file.js';
import {
  CONSUMER_OFFSET_FILE,
  DELAY_OFFSET_FILE,
  GROUPS_FILE,
  LMQ_OFFSET_FILE,
  minorFiles,
  TOPICS_FILE,
} from '../../store/config/files.js';
import { storePath } from '../../store/layout.js';
import { TIMER_CHECKPOINT_FILE } from '../../store/timer-files.js';
import { databaseDamage, importOf, setsBack, tablesInDatabases } from '../../survey/config/databases.js';
import { judgeTables, type Table, type Tables } from '../../survey/config/tables.js';
import type { Survey } from '../../survey/survey.js';
import { excerpt } from '../../text/wording.js';
import { ofCursors, type CheckContext } from '../subject.js';
import { isTimerPositionLost } from '../timers/analyse.js';
import { finding } from './findings.js';
import { timerStatus } from '../timers/status.js';
import { say, type Said } from '../../formats/voice.js';

/** What judging the files takes. It needs no scan. */
type FileContext = Pick<CheckContext, 'layout' | 'config' | 'role' | 'brokerVersion'>;

const WRITE = byRepair('write-config');

/** Each config file and its `.bak`, as the broker would load them, and `broker.conf`. */
export function* checkConfig(context: CheckContext): Generator<DraftFinding> {
  const remedy = say(
    'Write both files anew, with cursors checked against the log.',
    '重写这两个文件，其中的投递位点会对照 CommitLog 核对。',
  );
  yield* checkFile(context, context.config.delayOffsets, ofCursors(context, remedy, 'use-log'));
  yield* checkTables(context);
  if (isTimerPositionLost(context)) {
    yield finding('config-wiped', `${TIMER_CHECKPOINT_FILE} has lost the time up to which timers were delivered.`, {
      file: TIMER_CHECKPOINT_FILE,
      messages: timerStatus(context)?.repeated,
      consequence: say(
        'The next start delivers the timers of the last 7 days again.',
        '下次启动会重复投递最近 7 天的定时消息。',
      ),
      remedy: say(
        'Stop the supervisor. Work the time out from the copies in the log.',
        '停掉 systemd 等守护程序。根据 CommitLog 中已投递的消息推算该时间。',
      ),
      ...byRepairDelay('rebuild-timers'),
    });
  }
  // Whether an old spelling counts depends on the release, which `subjects/settings` looks at.
  const isSpelling = (key?: string) =>
    OLD_KEYS.some(({ old, key: now }) => old === key && now in context.layout.settings);
  for (const { key, cause } of context.layout.conf?.problems ?? [])
    if (!isSpelling(key)) yield finding('conf-misread', `broker.conf: ${cause}`, { setting: key });
}

/** The broker starts whether or not these load. */
const OPTIONAL_FILES = ['config/messageRequestMode.json', 'config/transactionMetrics'];

/** Every config file that has a `.bak`, but the delay cursors. */
export function* checkTables(context: FileContext): Generator<DraftFinding> {
  const tables = judgeTables(context);
  if (tables && context.layout.configInRocksDb) {
    yield* checkConfigDatabases(context, tables);
  } else if (tables) {
    const { topics, groups, offsets } = tables;

    yield* checkTable(context, topics, REBUILD, WITHOUT_TOPICS);
    yield* checkTable(context, groups, REBUILD, WITHOUT_GROUPS);
    const fromEnd = say(
      'Consumers then begin where their clients choose, by default at the end, past what is unread.',
      '之后消费者从客户端配置的位置开始，默认是队列末尾，会跳过未消费的消息。',
    );
    const whenLost = offsets.config.file === LMQ_OFFSET_FILE ? LMQ_ADVICE : CHOOSE_OFFSETS;
    yield* checkTable(
      context,
      offsets,
      whenLost,
      say(`The broker starts without offsets. ${fromEnd}`, `Broker 启动后没有消费位点。${fromEnd}`),
    );
  }
  for (const config of minorFiles(context.config)) {
    const { file, loaded } = config;
    const remedy = say(
      "Take a replica's copy with --peer, or else set both files aside: the broker starts a new one.",
      '用 --peer 取副本的那一份，或者把两个文件都移入隔离区：Broker 会新建一个。',
    );
    const advice = loaded ? WRITE : { remedy, ...WRITE };
    const isOptional = !loaded && OPTIONAL_FILES.includes(file);
    const mild = {
      severity: 'warning',
      consequence: say('The broker starts without it.', 'Broker 启动后没有这份配置。'),
    } as const;
    yield* checkFile(context, config, isOptional ? { ...advice, ...mild } : advice);
  }
}

const REBUILD = {
  remedy: say(
    "Stop the supervisor. Take a replica's copy with --peer, or else rebuild it from queues and log.",
    '停掉 systemd 等守护程序。用 --peer 取副本的那一份，或者根据队列和 CommitLog 重建。',
  ),
  ...WRITE,
};

const CHOOSE_OFFSETS = {
  needs: ['reset-offsets'] as const,
  remedy: say(
    "Stop the supervisor. Offsets cannot be derived: take a replica's with --peer, or choose where the groups resume, with --to-time or --to start|end.",
    '停掉 systemd 等守护程序。消费位点无法推算：用 --peer 取副本的位点，或用 --to-time、--to start|end 选择各消费组从哪里继续。',
  ),
  run: choice('reset-offsets', ['--all-groups', '--to', 'start'], []),
};

const LMQ_ADVICE = {
  remedy: say(
    `With enableLmq it takes the place of ${CONSUMER_OFFSET_FILE}. Offsets cannot be derived. Take a replica's copy with repair --peer.`,
    `开启 enableLmq 后，它取代了 ${CONSUMER_OFFSET_FILE}。消费位点无法推算。请用 repair --peer 取副本的那一份。`,
  ),
};

/** `whenLost` is the advice for when neither copy holds the table. */
function* checkTable(
  context: FileContext,
  { config, kept, wiped, missing, mayBeUnsaved }: Table<Decoded>,
  whenLost: Partial<DraftFinding>,
  consequence: Said,
): Generator<DraftFinding> {
  const { file } = config;
  const advice = kept ? WRITE : whenLost;
  if (wiped !== undefined) {
    const details = kept
      ? {
          consequence: say(
            `${consequence} Its next save overwrites the .bak.`,
            `${consequence}它下次保存时会覆盖 .bak。`,
          ),
        }
      : { consequence };
    yield finding('config-wiped', `${file} has been wiped. ${wiped}`, {
      file,
      ...details,
      ...advice,
      otherwise: byHand(BACKUP_OR_REPLICA),
    });
  } else if (missing !== undefined) {
    const { aborted, settings } = context.layout;
    // By default a broker makes its groups again. One that was killed may not have got to its first save of the offsets.
    const isMild =
      file === TOPICS_FILE
        ? mayBeUnsaved
        : file === GROUPS_FILE
          ? settings.autoCreateSubscriptionGroup !== false
          : aborted;
    const severity = isMild ? 'warning' : 'error';
    yield finding('config-missing', `${file} and its .bak are both absent. ${missing}`, {
      severity,
      file,
      consequence,
      ...advice,
      otherwise: byHand(FROM_REPLICA),
    });
  } else {
    yield* checkFile(context, config, advice);
  }
}

const SAVE_AS_UTF8 = say('Save the file as UTF-8.', '把该文件另存为 UTF-8。');
const SALVAGE = say(
  'Its offsets are all there, before the cut. Write both files anew with them.',
  '位点都在截断处之前，一个不少。用它们重写这两个文件。',
);

function* checkFile(context: FileContext, config: ConfigFile, advice: Partial<DraftFinding>): Generator<DraftFinding> {
  const { file, main, backup, loaded } = config;
  const backupFile = `${file}.bak`;
  const place = (copy: ConfigCopy<unknown>, name: string, step: string) => ({
    file: name,
    filePosition: copy.state === 'rejected' ? copy.position : undefined,
    ...advice,
    otherwise: byHand(step),
    ...(copy.state === 'rejected' && copy.transcoded ? { remedy: SAVE_AS_UTF8, otherwise: byHand(SAVE_AS_UTF8) } : {}),
    ...(copy.state === 'rejected' && copy.salvaged ? { remedy: SALVAGE } : {}),
  });

  if (main.state === 'read') {
    const step = say('Copy the file over its .bak.', '用该文件覆盖它的 .bak。');
    if (backup.state === 'rejected')
      yield finding('config-backup-unreadable', describe(backupFile, backup), place(backup, backupFile, step));
  } else if (loaded) {
    const message = `${describe(file, main)} Its .bak can be read.`;
    yield finding(
      'config-falls-back',
      message,
      place(main, file, say('Copy the .bak over the file.', '用 .bak 覆盖该文件。')),
    );
  } else if (!isAbsent(config)) {
    const isSame = main.state === 'rejected' && backup.state === 'rejected' && main.cause === backup.cause;
    const message = `${describe(file, main)} ${isSame ? 'Its .bak has the same fault.' : describe('Its .bak', backup)}`;
    const consequence =
      backup.state === 'rejected'
        ? afterFailedStart(context, file)
        : say('The broker starts with an empty table, and saves that.', 'Broker 会以空表启动，并把空表保存下来。');
    yield finding('config-unreadable', message, { consequence, ...place(main, file, FROM_REPLICA) });
  }

  for (const quirk of loaded?.quirks ?? [])
    yield misread(context, main.state === 'read' ? file : backupFile, quirk, advice);
}

/** For a file that fails a start. Undefined if no release then saves over it. */
function afterFailedStart({ brokerVersion }: FileContext, file: string): Said | undefined {
  const name = file === LMQ_OFFSET_FILE ? 'consumerOffset' : path.basename(file, '.json');
  const phrase = (isSaved: boolean) =>
    isSaved
      ? say(
          'fails once, empties the file as it gives up, and then starts without its entries',
          '会失败一次，放弃时清空该文件，再次启动时就没有了这些条目',
        )
      : say('does not start', '无法启动');
  if (file === DELAY_OFFSET_FILE)
    return describeBehaviour('failedStartSavesCursors', brokerVersion, (stages) => phrase(stages.includes('rest')));
  if (!behavioursOf('failedStartSaves', undefined).flat().includes(name)) return undefined;
  const ofFile = describeBehaviour('failedStartSaves', brokerVersion, (saved) => phrase(saved.includes(name)));
  return say(`${ofFile} A failed start can empty other config files too.`, `${ofFile}启动失败还可能清空其他配置文件。`);
}

function describe(name: string, copy: ConfigCopy<unknown>): string {
  if (copy.state === 'rejected') return `${name} is one that every broker rejects. ${copy.cause}`;
  return `${name} is ${copy.state === 'empty' ? 'empty (0 bytes)' : 'absent'}.`;
}

const OUTCOMES = {
  read: say('loads the file', '会加载该文件'),
  empty: say('loads an empty table without complaint, and ignores the .bak', '会加载出空表且不报错，并忽略 .bak'),
  rejected: say('rejects the file, and falls back on the .bak', '会拒绝该文件，改用 .bak'),
};

function misread(
  { brokerVersion }: FileContext,
  file: string,
  quirk: ConfigQuirk,
  advice: Partial<DraftFinding>,
): DraftFinding {
  const { cause, position, outcomes } = quirk;
  const losesAll = behavioursOf('jsonReader', brokerVersion).some((reader) => outcomes[reader] === 'empty');
  return finding('config-misread', `${file}: ${cause}`, {
    severity: losesAll ? 'error' : 'warning',
    file,
    filePosition: position,
    consequence: describeBehaviour('jsonReader', brokerVersion, (reader) => OUTCOMES[outcomes[reader]]),
    ...advice,
    otherwise: byHand(say('Correct the file in an editor.', '请用编辑器改正该文件。')),
  });
}

const WITHOUT_TOPICS = say(
  'The broker starts without those topics, and clients cannot find them.',
  'Broker 启动后没有这些 Topic，客户端找不到它们。',
);

const WITHOUT_GROUPS = say(
  'The broker starts without those groups and their settings.',
  'Broker 启动后没有这些消费组及其配置。',
);

/** For the tables of one database. */
function adviceFor(all: Tables, folder: string): Partial<DraftFinding> {
  const lost = [all.topics, all.groups, all.offsets].filter(
    ({ config, kept, wiped }) => config.file === folder && (!kept || wiped !== undefined),
  );
  if (lost.length === 0)
    return {
      remedy: say(
        'Its other files still have every entry. Write it anew from them.',
        '数据库的其他文件中仍有全部条目。用它们重写数据库。',
      ),
      ...WRITE,
    };
  return lost.every((table) => table === all.offsets) ? CHOOSE_OFFSETS : REBUILD;
}

function* checkConfigDatabases(
  { layout, config }: Pick<Survey, 'layout' | 'config'>,
  tables: Tables,
): Generator<DraftFinding> {
  for (const { folder, damage } of databaseDamage(config)) {
    const file = storePath(layout.root, damage.file);
    yield finding('config-database-damaged', `${excerpt(file)} is damaged: ${damage.reason}.`, {
      file,
      consequence: damage.restarts?.losesTables
        ? say(
            'The broker does not start. At a second attempt it does, without these entries, and deletes their files. Stop whatever restarts it.',
            'Broker 无法启动。第二次启动会成功，但这些条目会丢失，其文件也会被删除。请先停掉会自动重启它的程序。',
          )
        : damage.preventsOpening
          ? say('The broker does not start.', 'Broker 无法启动。')
          : say(
              'The broker may start without a word, and lack some or all of the entries, or have older ones.',
              'Broker 可能照常启动且不报错，但缺少部分或全部条目，或使用较旧的条目。',
            ),
      ...adviceFor(tables, folder),
    });
  }

  for (const table of tablesInDatabases(config)) {
    const { file, database, loaded } = table;
    const outcome = importOf(table);
    if (!database?.json || !outcome) continue;
    const { file: json, main } = database.json;
    if (main.state === 'rejected') {
      const message = `${json} is left over next to ${file}, and every broker rejects it. ${main.cause}`;
      yield finding('config-import-fails', message, { file: json, filePosition: main.position });
    } else if (loaded && main.state === 'read' && setsBack(main.value, loaded)) {
      yield finding('config-import-pending', `${json} has a higher version counter than ${file}.`, { file: json });
    }
  }

  yield* checkLoss(tables, tables.topics, WITHOUT_TOPICS);
  yield* checkLoss(tables, tables.groups, WITHOUT_GROUPS);
  yield* checkLoss(
    tables,
    tables.offsets,
    say(
      'Consumers begin where their clients choose, by default at the end.',
      '消费者会从客户端配置的位置开始，默认是队列末尾。',
    ),
  );
}

function* checkLoss(
  tables: Tables,
  { config: { file }, wiped, missing }: Table<Decoded>,
  consequence: Said,
): Generator<DraftFinding> {
  const details = { file, consequence, ...adviceFor(tables, file) };
  if (wiped !== undefined) yield finding('config-wiped', `${file} has begun anew. ${wiped}`, details);
  if (missing !== undefined) yield finding('config-missing', `${file} holds no database. ${missing}`, details);
}

/** RocksDB opens a database with such damage, and notices only as it reads. */
export function* configUnknowns({ config }: Survey): Generator<Doubt> {
  const [damaged] = databaseDamage(config).filter(({ damage }) => !damage.preventsOpening);
  if (damaged) {
    const what = `Which topics, groups and offsets the broker gets out of the damaged ${damaged.folder}.`;
    yield {
      what,
      toSettle: say('Follow the finding config-database-damaged.', '请按诊断项 config-database-damaged 处理。'),
    };
  }
}

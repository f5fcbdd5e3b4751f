import path from 'node:path';
import type { UnknownOfStart } from '../../broker/report.js';
import { byRepair, byRepairDelay, choice, type DraftFinding } from '../../findings/finding.js';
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

/** What judging the files takes. It needs no scan. */
type FileContext = Pick<CheckContext, 'layout' | 'config' | 'role' | 'brokerVersion'>;

const WRITE = byRepair('write-config');

/** Each config file and its `.bak`, as the broker would load them, and `broker.conf`. */
export function* checkConfig(context: CheckContext): Generator<DraftFinding> {
  const remedy = 'Write both files anew, with cursors checked against the log.';
  yield* checkFile(context, context.config.delayOffsets, ofCursors(context, remedy, 'use-log'));
  yield* checkTables(context);
  if (isTimerPositionLost(context)) {
    yield finding('config-wiped', `${TIMER_CHECKPOINT_FILE} has lost the time up to which timers were delivered.`, {
      file: TIMER_CHECKPOINT_FILE,
      messages: timerStatus(context)?.repeated,
      consequence: 'The next start delivers the timers of the last 7 days again.',
      remedy: 'Stop the supervisor. Work the time out from the copies in the log.',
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
    const fromEnd = 'Consumers then begin where their clients choose, by default at the end, past what is unread.';
    const whenLost = offsets.config.file === LMQ_OFFSET_FILE ? LMQ_ADVICE : CHOOSE_OFFSETS;
    yield* checkTable(context, offsets, whenLost, `The broker starts without offsets. ${fromEnd}`);
  }
  for (const config of minorFiles(context.config)) {
    const { file, loaded } = config;
    const remedy = "Take a replica's copy with --peer, or else set both files aside: the broker starts a new one.";
    const advice = loaded ? WRITE : { remedy, ...WRITE };
    const isOptional = !loaded && OPTIONAL_FILES.includes(file);
    const mild = { severity: 'warning', consequence: 'The broker starts without it.' } as const;
    yield* checkFile(context, config, isOptional ? { ...advice, ...mild } : advice);
  }
}

const REBUILD = {
  remedy: "Stop the supervisor. Take a replica's copy with --peer, or else rebuild it from queues and log.",
  ...WRITE,
};

const CHOOSE_OFFSETS = {
  needs: ['reset-offsets'] as const,
  remedy:
    "Stop the supervisor. Offsets cannot be derived: take a replica's with --peer, or choose where the groups resume, with --to-time or --to start|end.",
  run: choice('reset-offsets', ['--all-groups', '--to', 'start'], []),
};

const LMQ_ADVICE = {
  remedy: `With enableLmq it takes the place of ${CONSUMER_OFFSET_FILE}. Offsets cannot be derived. Take a replica's copy with repair --peer.`,
};

/** `whenLost` is the advice for when neither copy holds the table. */
function* checkTable(
  context: FileContext,
  { config, kept, wiped, missing, mayBeUnsaved }: Table<Decoded>,
  whenLost: Partial<DraftFinding>,
  consequence: string,
): Generator<DraftFinding> {
  const { file } = config;
  const advice = kept ? WRITE : whenLost;
  if (wiped !== undefined) {
    const details = kept ? { consequence: `${consequence} Its next save overwrites the .bak.` } : { consequence };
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

const SAVE_AS_UTF8 = 'Save the file as UTF-8.';
const SALVAGE = 'Its offsets are all there, before the cut. Write both files anew with them.';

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
    const step = 'Copy the file over its .bak.';
    if (backup.state === 'rejected')
      yield finding('config-backup-unreadable', describe(backupFile, backup), place(backup, backupFile, step));
  } else if (loaded) {
    const message = `${describe(file, main)} Its .bak can be read.`;
    yield finding('config-falls-back', message, place(main, file, 'Copy the .bak over the file.'));
  } else if (!isAbsent(config)) {
    const isSame = main.state === 'rejected' && backup.state === 'rejected' && main.cause === backup.cause;
    const message = `${describe(file, main)} ${isSame ? 'Its .bak has the same fault.' : describe('Its .bak', backup)}`;
    const consequence =
      backup.state === 'rejected'
        ? afterFailedStart(context, file)
        : 'The broker starts with an empty table, and saves that.';
    yield finding('config-unreadable', message, { consequence, ...place(main, file, FROM_REPLICA) });
  }

  for (const quirk of loaded?.quirks ?? [])
    yield misread(context, main.state === 'read' ? file : backupFile, quirk, advice);
}

/** For a file that fails a start. Undefined if no release then saves over it. */
function afterFailedStart({ brokerVersion }: FileContext, file: string): string | undefined {
  const name = file === LMQ_OFFSET_FILE ? 'consumerOffset' : path.basename(file, '.json');
  const phrase = (isSaved: boolean) =>
    isSaved ? 'fails once, empties the file as it gives up, and then starts without its entries' : 'does not start';
  if (file === DELAY_OFFSET_FILE)
    return describeBehaviour('failedStartSavesCursors', brokerVersion, (stages) => phrase(stages.includes('rest')));
  if (!behavioursOf('failedStartSaves', undefined).flat().includes(name)) return undefined;
  const ofFile = describeBehaviour('failedStartSaves', brokerVersion, (saved) => phrase(saved.includes(name)));
  return `${ofFile} A failed start can empty other config files too.`;
}

function describe(name: string, copy: ConfigCopy<unknown>): string {
  if (copy.state === 'rejected') return `${name} is one that every broker rejects. ${copy.cause}`;
  return `${name} is ${copy.state === 'empty' ? 'empty (0 bytes)' : 'absent'}.`;
}

const OUTCOMES = {
  read: 'loads the file',
  empty: 'loads an empty table without complaint, and ignores the .bak',
  rejected: 'rejects the file, and falls back on the .bak',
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
    otherwise: byHand('Correct the file in an editor.'),
  });
}

const WITHOUT_TOPICS = 'The broker starts without those topics, and clients cannot find them.';

const WITHOUT_GROUPS = 'The broker starts without those groups and their settings.';

/** For the tables of one database. */
function adviceFor(all: Tables, folder: string): Partial<DraftFinding> {
  const lost = [all.topics, all.groups, all.offsets].filter(
    ({ config, kept, wiped }) => config.file === folder && (!kept || wiped !== undefined),
  );
  if (lost.length === 0)
    return { remedy: 'Its other files still have every entry. Write it anew from them.', ...WRITE };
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
      consequence: damage.preventsOpening
        ? 'The broker does not start.'
        : 'The broker may start without a word, and lack some or all of the entries, or have older ones.',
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
  yield* checkLoss(tables, tables.offsets, 'Consumers begin where their clients choose, by default at the end.');
}

function* checkLoss(
  tables: Tables,
  { config: { file }, wiped, missing }: Table<Decoded>,
  consequence: string,
): Generator<DraftFinding> {
  const details = { file, consequence, ...adviceFor(tables, file) };
  if (wiped !== undefined) yield finding('config-wiped', `${file} has begun anew. ${wiped}`, details);
  if (missing !== undefined) yield finding('config-missing', `${file} holds no database. ${missing}`, details);
}

/** RocksDB opens a database with such damage, and notices only as it reads. */
export function* configUnknowns({ config }: Survey): Generator<UnknownOfStart> {
  const [damaged] = databaseDamage(config).filter(({ damage }) => !damage.preventsOpening);
  if (damaged) {
    const what = `Which topics, groups and offsets the broker gets out of the damaged ${damaged.folder}.`;
    yield { what, toSettle: 'Follow the finding config-database-damaged.' };
  }
}

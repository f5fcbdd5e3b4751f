// Where a broker looks for the log and the queues, against where they are.

import path from 'node:path';
import { findLikelyRelease } from '../../broker/possible-releases.js';
import { OLD_KEYS } from '../../formats/broker-settings.js';
import { eraOfRelease } from '../../releases/eras.js';
import { readsKey } from '../../releases/settings.js';
import { rank } from '../../releases/spans.js';
import { isCopy, isInside, isRootOfConf, moveWithRoot } from '../../store/conf.js';
import { isRocksDbType } from '../../store/config/home.js';
import { storePath, type Elsewhere, type StoreLayout } from '../../store/layout.js';
import { homeLogFolders } from '../../store/log-at-home.js';
import { configuredDirs, isAmong } from '../../store/log-folders.js';
import { isDatabase } from '../../store/queues/queue-database.js';
import { databaseFolder, databaseFolderBy } from '../../store/queues/queue-home.js';
import { isDirectory } from '../../store/read.js';
import type { Survey } from '../../survey/survey.js';
import { excerpt, listed, number } from '../../text/wording.js';
import type { Broker, Mismatch } from './mismatch.js';
import { say } from '../../formats/voice.js';

export function* logMismatches(survey: Survey, broker: Broker): Generator<Mismatch> {
  const { layout } = survey;
  const { root, dledger, log } = layout;
  const { enableDLegerCommitLog: isOn, dLegerSelfId: id = '', enableControllerMode } = broker.settings;
  const hasEntries = log.segments.some(({ framing }) => framing);
  const found = `its log is DLedger's, in ${excerpt(storePath(root, dledger?.dataDirs[0] ?? ''))}`;
  const ownId = `dLegerSelfId=${excerpt(dledger?.selfId ?? '')}`;

  if (isOn && enableControllerMode) {
    const key = hasEntries ? 'enableControllerMode' : 'enableDLegerCommitLog';
    const harm = say(
      'it cannot run under DLedger and a controller at once',
      '它不能同时运行在 DLedger 和 Controller 模式下',
    );
    yield { key, lines: [], found: hasEntries ? found : 'its log is a plain one', harm, isFatal: true };
  } else if (dledger && hasEntries && !isOn) {
    const lines = ['enableDLegerCommitLog=true', ownId, "the group's dLegerGroup and dLegerPeers"];
    const harm = say(
      'Opens only the plain log, and deletes the units of all other messages.',
      '只打开普通的 CommitLog，并删除其他所有消息的队列条目。',
    );
    yield { key: 'enableDLegerCommitLog', lines, found, harm, elsewhere: { dledger: null } };
  } else if (dledger && hasEntries && id !== '' && id !== dledger.selfId) {
    const dir = path.join(root, `dledger-${id.replaceAll(/[\\/]/g, '_')}`);
    const dataDirs = broker.settings.storePathDLedgerCommitLog ? dledger.dataDirs : [];
    const harm = say(
      "Takes itself for another node, opens an empty log, and deletes the queues. This may be that node's conf.",
      '把自己当作另一个节点，打开空的日志，并删除队列。这可能是那个节点的配置文件。',
    );
    const elsewhere = { dledger: { dir, selfId: id, dataDirs, passedOver: [] } };
    yield { key: 'dLegerSelfId', lines: [ownId], found, harm, elsewhere };
  } else {
    if (isOn && layout.conf)
      yield* groupMismatches(layout.conf.properties, broker, hasEntries ? dledger?.selfId : undefined);
    yield* folderMismatches(survey, broker, hasEntries);
  }
}

/** DLedger has no defaults for these. */
function* groupMismatches(
  conf: ReadonlyMap<string, string>,
  { release }: Broker,
  ownId: string | undefined,
): Generator<Mismatch> {
  const [group, peers, id] = ['dLegerGroup', 'dLegerPeers', 'dLegerSelfId'].map((key) => conf.get(key)?.trim());
  const found = 'it is to run under DLedger';
  const noAddress = {
    found,
    harm: say('DLedger finds no address of its own in dLegerPeers', 'DLedger 在 dLegerPeers 中找不到自己的地址'),
    isFatal: true,
  };
  if (!id || (id !== conf.get('dLegerSelfId') && !eraOfRelease(release).trimsValues)) {
    const line = ownId === undefined ? "this node's dLegerSelfId" : `dLegerSelfId=${excerpt(ownId)}`;
    yield { key: 'dLegerSelfId', lines: [id ? `${line}, with no space after it,` : line], ...noAddress };
  }
  if (!peers || (id && !peers.split(';').some((peer) => peer.trim().startsWith(`${id}-`))))
    yield { key: 'dLegerPeers', lines: ["the group's dLegerPeers, this node among them,"], ...noAddress };
  if (group === undefined) {
    const unserved = { part: 'log', messages: 0, precision: 'at-least' } as const;
    const harm = say(
      'Takes no message, since DLedger refuses every request.',
      '不接收任何消息，因为 DLedger 会拒绝所有请求。',
    );
    yield { key: 'dLegerGroup', lines: ["the group's dLegerGroup"], found, harm, unserved };
  }
}

function* folderMismatches(survey: Survey, { release, settings }: Broker, hasEntries: boolean): Generator<Mismatch> {
  const { root, conf, log, dledger } = survey.layout;
  const key = hasEntries ? 'storePathDLedgerCommitLog' : 'storePathCommitLog';
  const used = [
    ...new Set(log.segments.flatMap(({ framing, path: file }) => (!framing === !hasEntries ? path.dirname(file) : []))),
  ];
  const named = settings[key] ?? [];
  // The line is for the broker, which may have the store at another path than we do.
  const confRoot = isCopy(survey.layout) ? settings.storePathRootDir : undefined;
  const value = used.map((dir) => (confRoot ? moveWithRoot(dir, root, confRoot) : dir)).join(',');
  const lines = [`${key}=${value}`];
  const found = `its log is in ${listed(used.map((dir) => excerpt(storePath(root, dir))))}`;
  const opening = (dirs: string[]): Elsewhere =>
    hasEntries ? { dledger: { ...dledger!, dataDirs: dirs } } : { logDirs: dirs };
  const { defaultLogFolder, logFolders } = eraOfRelease(release);

  if (!hasEntries && used.length > 0 && named.length + (conf ? 0 : used.length) > 1 && logFolders === 'one') {
    const harm = say('Takes the list of folders for the name of one.', '把目录列表当作一个目录名。');
    yield { key, since: '4.9.2', lines: undefined, found, harm, elsewhere: opening([]) };
  }
  // With no root, a conf may have been written for mqstore, and its paths say nothing of this store.
  if (used.length === 0 || settings.storePathRootDir === undefined) return;
  const isOwnConf = isRootOfConf(root, settings);
  const goesHome = !hasEntries && named.length === 0 && defaultLogFolder === 'home';
  const usual = hasEntries ? path.join(dledger!.dir, 'data') : path.join(root, 'commitlog');
  const byDefault = goesHome ? homeLogFolders(root) : [usual];
  const sought = named.length > 0 ? configuredDirs(root, { ...settings, storePathCommitLog: named }) : byDefault;
  const missed = used.filter((dir) => !isAmong(sought, dir));
  if (missed.length === 0) return;

  const where = goesHome ? '~/store/commitlog' : listed((named.length > 0 ? named : [usual]).map(excerpt));
  const harm = say(
    `Looks for the log in ${where}, and drops the units of what is not there.`,
    `到 ${where} 查找 CommitLog，并丢弃不在那里的消息的队列条目。`,
  );
  if (goesHome) {
    // The broker's home folder may be one that we do not know, and a link may lead from there to anywhere.
    const [mayBeHome, hasRunHere] = [!isAmong(missed, usual), rank(findLikelyRelease(survey).from) <= rank(release)];
    if (mayBeHome || /^(\/root|\/(home|Users)\/[^/]+)\/store\/?$/.test(settings.storePathRootDir)) return;
    if (survey.brokerVersion === undefined) return;
    const isSure = path.basename(settings.storePathRootDir) !== 'store' && (isOwnConf || !hasRunHere);
    if (isSure) yield { key, lines, found, harm, elsewhere: opening([]) };
    else
      yield {
        key,
        lines: undefined,
        found,
        harm,
        toSettle: say(
          `To be safe, set ${key}=${value} in broker.conf.`,
          `为稳妥起见，请在 broker.conf 中设置 ${key}=${value}。`,
        ),
      };
  } else if (isOwnConf) {
    yield { key, lines, found, harm, elsewhere: opening(sought.filter(isDirectory)) };
  } else if (named.length === 0 || named.every((dir) => isInside(settings.storePathRootDir!, dir))) {
    // The log of a copy may have been put anywhere.
    const toSettle = say(
      `Name the broker's log folders with ${key} in broker.conf.`,
      `请在 broker.conf 中用 ${key} 指定 Broker 的 CommitLog 目录。`,
    );
    yield { key, lines: undefined, found, harm, toSettle };
  }
}

export function* queueMismatches({ layout, log }: Survey, { release, settings }: Broker): Generator<Mismatch> {
  const { root, queueDatabase, doubleWrite, queues } = layout;
  const isOfType = isRocksDbType(settings.storeType) && eraOfRelease(release).storeTypeMoves === 'all';
  const isPreferred = settings.rocksdbCQDoubleWriteEnable === true && isRocksDbType(settings.combineCQPreferCQType);
  const folder = databaseFolderBy(settings);
  const existing = storePath(root, databaseFolder(root));
  const found = `its queues are in the RocksDB database in ${existing}`;
  if (queues.size === 0 || log.records === 0) return;

  if (!isOfType && !isPreferred && queueDatabase && !doubleWrite) {
    const harm = say(
      'Opens no queue, and has to build them anew from the log.',
      '不打开任何队列，只能根据 CommitLog 重新构建。',
    );
    const elsewhere = { queueFolder: null };
    yield { key: 'storeType', since: '5.2.0', lines: ['storeType=defaultRocksDB'], found, harm, elsewhere };
  } else if ((isOfType || isPreferred) && !queueDatabase) {
    const harm = say(
      'Opens a RocksDB database that lacks them, and has to build them anew from the log.',
      '打开一个没有这些队列的 RocksDB 数据库，只能根据 CommitLog 重新构建。',
    );
    const [key, elsewhere] = [isOfType ? 'storeType' : 'combineCQPreferCQType', { queueFolder: folder }];
    yield { key, lines: [], found: 'its queues are files', harm, elsewhere };
  } else if (
    (isOfType || settings.rocksdbCQDoubleWriteEnable) &&
    isDatabase(databaseFolder(root)) &&
    existing !== folder
  ) {
    const key = 'useSeparateStorePathForRocksdbCQ';
    const lines = settings[key] ? [] : [`${key}=true`];
    if (readsKey(release, key))
      yield {
        key,
        lines,
        found,
        harm: say(`it expects the database in ${folder}`, `它要求数据库位于 ${folder}`),
        isFatal: true,
      };
    else if (queueDatabase)
      yield {
        key,
        lines,
        found,
        harm: say(`Opens an empty database in ${folder}.`, `在 ${folder} 打开一个空数据库。`),
        elsewhere: { queueFolder: folder },
      };
  }
}

/** A size that is given in a spelling that the release does not read. A wrong size has its own finding. */
export function* spellingMismatches({ layout }: Survey, { release, settings }: Broker): Generator<Mismatch> {
  for (const { old, key, byDefault } of OLD_KEYS) {
    const size = layout.settings[key];
    if (!layout.conf || size === undefined || size === (settings[key] ?? byDefault)) continue;
    const read = readsKey(release, key) ? key : old;
    const harm = say(
      `Ignores ${read === key ? old : key}, and expects ${number(byDefault)} bytes.`,
      `忽略 ${read === key ? old : key}，并要求文件为 ${number(byDefault)} 字节。`,
    );
    yield { key: read, lines: [`${read}=${size}`], found: `its files have ${number(size)} bytes`, harm };
  }
}

/** As `storeType=defaultRocksDB` leaves a store. */
export function hasDatabaseOnly({ queueDatabase, doubleWrite }: StoreLayout): boolean {
  return queueDatabase !== undefined && !doubleWrite;
}

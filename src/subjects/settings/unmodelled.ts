// The settings and folders that change what a broker serves, and that no check understands.
// `test/broker/settings.test.ts` holds every field of the broker's two config classes to this list.

import path from 'node:path';
import { possibleEras } from '../../broker/possible-releases.js';
import type { Era } from '../../releases/eras.js';
import { readsKey } from '../../releases/settings.js';
import { rank } from '../../releases/spans.js';
import { isInside, isRootOfConf } from '../../store/conf.js';
import { findConfigHome } from '../../store/config/home.js';
import { ifPossible } from '../../store/errors.js';
import type { StoreLayout } from '../../store/layout.js';
import { isDirectory, listNames } from '../../store/read.js';
import type { Survey } from '../../survey/survey.js';
import { joinWithAnd } from '../../text/wording.js';
import { say } from '../../formats/voice.js';
import type { Doubt } from '../../findings/finding.js';

/** The newest release whose source and brokers the model was held to. */
export const NEWEST_RELEASE = '5.5.1';

/** `recovers` marks those that have a recovery of their own after a crash. */
export const UNMODELLED: Record<string, { byDefault: string; effect: string; recovers?: true }> = {
  messageStorePlugIn: { byDefault: '', effect: 'A plug-in stands between the broker and its store', recovers: true },
  timerRocksDBEnable: { byDefault: 'false', effect: 'RocksDB runs the timers', recovers: true },
  timerWheelSnapshotFlush: { byDefault: 'false', effect: 'The timer wheel is kept in snapshots', recovers: true },
  timerStopEnqueue: { byDefault: 'false', effect: 'New timers do not get into the wheel' },
  transRocksDBEnable: { byDefault: 'false', effect: 'RocksDB tracks the transactions', recovers: true },
  indexRocksDBEnable: { byDefault: 'false', effect: 'RocksDB has a key index of its own' },
  popConsumerKVServiceEnable: { byDefault: 'false', effect: 'RocksDB has the revive of POP messages in flight' },
  enablePopBufferMerge: { byDefault: 'false', effect: 'POP messages in flight are tracked in memory' },
  enableRetryTopicV2: { byDefault: 'false', effect: "POP's retry topics have other names" },
  useSeparateRetryQueue: { byDefault: 'false', effect: "POP's retry topics have several queues" },
  rejectPullConsumerEnable: { byDefault: 'false', effect: 'Pull consumers are turned away' },
  disableConsumeIfConsumerReadSlowly: { byDefault: 'false', effect: 'A group that lags far behind is turned off' },
  retrieveMessageFromPopRetryTopicV1: { byDefault: 'true', effect: "POP's older retry topics are not read" },
  timerRocksDBStopScan: { byDefault: 'false', effect: 'RocksDB takes no new timers' },
  indexFileReadEnable: { byDefault: 'true', effect: 'The index files answer no query' },
  readUnCommitted: { byDefault: 'false', effect: 'Consumers get records that no replica has confirmed' },
  syncFromLastFile: { byDefault: 'false', effect: "An empty replica copies only its master's last file" },
  asyncLearner: { byDefault: 'false', effect: 'This replica is never waited for' },
  syncMasterFlushOffsetWhenStartup: {
    byDefault: 'false',
    effect: 'A master fetches its tail from a slave',
    recovers: true,
  },
  enableBuildConsumeQueueConcurrently: { byDefault: 'false', effect: 'Several threads make the units', recovers: true },
  enableAcceleratedRecovery: { byDefault: 'false', effect: 'Recovery takes short cuts', recovers: true },
  combineCQLoadingCQTypes: {
    byDefault: 'default;defaultRocksDB',
    effect: 'Not both kinds of queue are written',
    recovers: true,
  },
  combineAssignOffsetCQType: { byDefault: 'default', effect: 'RocksDB gives out the queue offsets', recovers: true },
  rocksdbCQSelectiveDoubleWriteEnable: {
    byDefault: 'false',
    effect: 'Only some topics are written twice',
    recovers: true,
  },
  replicasPerDiskPartition: { byDefault: '1', effect: 'The log is cut back to a share of its disk' },
};

/** Those that the conf sets, and that some possible release reads. */
export function unmodelledSettings(survey: Survey) {
  const newest = possibleEras(survey).at(-1)!.span.from;
  return Object.entries(UNMODELLED).flatMap(([key, entry]) => {
    const value = survey.layout.conf?.properties.get(key)?.trim() ?? entry.byDefault;
    const isSet =
      value.toLowerCase() !== entry.byDefault.toLowerCase() && (entry.byDefault !== 'false' || /^true$/i.test(value));
    const isTier = key === 'messageStorePlugIn' && /^[\w.]+\.TieredMessageStore$/.test(value);
    return isSet && !isTier && readsKey(newest, key) ? { key, ...entry } : [];
  });
}

const KNOWN_FOLDERS =
  /^(commitlog|(batch)?consumequeue(_ext|_rocksdb)?|config|index|timerlog|compaction|tiered_index_file|dledger-.*|rocksdbstore|kvStore|\.mqstore.*|lost\+found)$/;

/** Folders with content, at the top of the store, that no release of RocketMQ makes. */
export function foreignFolders({ root, logDirs, conf }: StoreLayout): string[] {
  const named = [...(conf?.properties.values() ?? [])];
  return listNames(root).filter((name) => {
    const dir = path.join(root, name);
    if (KNOWN_FOLDERS.test(name) || !isDirectory(dir) || logDirs.some((each) => isInside(dir, each))) return false;
    return (
      !named.some((value) => value.split(/[\\/]/).includes(name)) && (ifPossible(() => listNames(dir).length) ?? 1) > 0
    );
  });
}

export function* unmodelledUnknowns(survey: Survey): Generator<Doubt> {
  const { layout, broker, brokerVersion } = survey;
  if (brokerVersion !== undefined && Math.floor(rank(brokerVersion) / 100) > Math.floor(rank(NEWEST_RELEASE) / 100)) {
    const what = `What ${brokerVersion} does otherwise than ${NEWEST_RELEASE}, the newest release that mqstore knows.`;
    yield {
      what,
      toSettle: say(
        'Try the start on a copy of the store, or update mqstore.',
        '请在存储的拷贝上试着启动一次，或更新 mqstore。',
      ),
    };
  }
  const keys = unmodelledSettings(survey).flatMap(({ key, recovers }) => (recovers ? key : []));
  if (layout.aborted && !broker && keys.length > 0) {
    const what = `What crash recovery does with ${joinWithAnd(keys)}.`;
    yield {
      what,
      toSettle: say(
        'Keep a copy of the store before the start, and run verify on both afterwards.',
        '启动之前请保留一份存储的拷贝，之后对两份都运行 verify。',
      ),
    };
  }
  if (layout.configInRocksDb && !findConfigHome(layout)) {
    const what = 'Whether the broker finds its topics, groups and offsets: config/ has them in more than one form.';
    yield {
      what,
      toSettle: say('Give --conf, which says which is in use.', '请加上 --conf，它会表明使用的是哪一种。'),
    };
  }
  const root = layout.conf?.properties.get('storePathRootDir');
  const isTrimmed = ({ trimsValues }: Era) => trimsValues;
  if (
    root?.trimEnd() !== root &&
    isRootOfConf(layout.root, layout.settings) &&
    !possibleEras(survey).every(isTrimmed)
  ) {
    const what =
      'Whether the broker opens this store: before 5.2.0, the space after storePathRootDir names another folder.';
    yield { what, toSettle: say('Remove that space.', '请删掉这个空格。') };
  }
}

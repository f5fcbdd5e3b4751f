import { say } from '../../../formats/voice.js';
import type { Rules } from '../rule.js';
import { NO_MORE_STARTS } from './common.js';

const WHY = say(
  "Its exception, or the database's own file LOG, says why. Delete no file of the database.",
  '原因见其异常，或数据库自己的 LOG 文件。不要删除数据库的任何文件。',
);

/** The databases of the queues, the config, the index and POP. */
export const ROCKSDB_RULES: Rules = {
  'database-damaged': {
    lines: `RocksDBException: *checksum mismatch | RocksDBException: *Corruption | RocksDBException: Bad table magic
      RocksDBException: *.sst: No such file | RocksDBException: *MANIFEST | RocksDBException: CURRENT file
      scheduleReloadRocksdb. *Corruption`,
    verdict: 'needs-action',
    meaning: say('A file of a RocksDB database is damaged or absent.', 'RocksDB 数据库的某个文件已损坏或缺失。'),
    advice: say(
      "Stop the supervisor, and delete nothing. Give verify the broker's --conf: it says how to restore that database.",
      '请停掉守护程序，什么都不要删。运行 verify 时用 --conf 指定 Broker 的配置：它会说明如何恢复该数据库。',
    ),
  },
  'database-locked': {
    lines: 'While lock file: | lock hold by current process | Failed to create lock file:',
    verdict: 'needs-action',
    meaning: say(
      'A RocksDB database is already open in another process, such as a broker that runs on this store.',
      'RocksDB 数据库已被另一个进程打开，例如使用这份存储的 Broker。',
    ),
    advice: say(
      'Only one may open it at a time. Do not delete the file LOCK.',
      '同一时间只能有一个进程打开它。不要删除 LOCK 文件。',
    ),
  },
  'database-not-opened': {
    lines: `^postLoad Failed | Failed to start config storage | POOLED_ALLOCATOR cannot work
      RocksDBConfigManager loadData failed | Failed to load RocksDB config | Failed to load data version
      ^loadDataVersion error | ^loadForbidden exception | PopConsumerRocksdbStore init error
      PopConsumerStore init error | MessageRocksDBStorage init error | ^open rocksdb null | ^reload rocksdb Failed
      ^reload rocksdb Error | Failed to maximum consume queue offset | LiteLifecycleManager-init error`,
    verdict: 'needs-action',
    caution: NO_MORE_STARTS,
    meaning: say('The broker could not open or load a RocksDB database.', 'Broker 无法打开或加载 RocksDB 数据库。'),
    advice: say(`${WHY} Give verify the broker's --conf.`, `${WHY}运行 verify 时用 --conf 指定 Broker 的配置。`),
  },
  'config-import-failed': {
    lines: `startup will exit | ^load * dataVersion failed | to rocksdb failed, group
      ^Failed to * from separate RocksDB | Error during migration from separate
      Failed to initialize separate RocksDB | ^Error importing consumer offset | ^Error importing subscription group
      ^Error importing forbidden | ^Error importing topic config`,
    verdict: 'needs-action',
    caution: NO_MORE_STARTS,
    meaning: say(
      'The broker could not carry topics, groups or offsets over into RocksDB, from JSON or an older database.',
      'Broker 无法把 Topic、消费组或位点从 JSON 或旧数据库迁移到 RocksDB。',
    ),
    advice: say(
      "Keep both forms. Give verify the broker's --conf.",
      '两种形式都请保留。运行 verify 时用 --conf 指定 Broker 的配置。',
    ),
  },
  'queue-stores-disagree': {
    lines: `CombineConsumeQueueStore checkAssign | CombineConsumeQueueStore choose | CombineConsumeQueue choose
      CombineConsumeQueueStore*started before | CombineConsumeQueueStore loadingCQTypes
      not a CombineConsumeQueueStore | CombineConsumeQueueStore maybe incorrect | rocksdbCQ is not ready for LMQ
      not satisfied readable conditions | find RocksDBConsumeQueue in * path
      CheckRocksdbCqWriteProgressCommand error | ^[topic: *file : *kv : | enableRocksdbCqWrite error`,
    verdict: 'needs-action',
    meaning: say(
      'The queues in files and those in RocksDB differ, or do not fit the settings that choose between them.',
      '文件中的队列与 RocksDB 中的不一致，或与选择两者的配置不符。',
    ),
    advice: say(
      "Do not switch to the other kind, and delete neither. Give verify the broker's --conf.",
      '不要切换到另一种，也不要删除任何一种。运行 verify 时用 --conf 指定 Broker 的配置。',
    ),
    cases: [
      {
        has: 'started before',
        verdict: 'depends',
        meaning: say(
          'One of the two kinds of queue has no units yet, so recovery goes by the other.',
          '两种队列中有一种还没有条目，所以恢复过程以另一种为准。',
        ),
        advice: say(
          'Harmless when double write has just been turned on. Check both before you switch.',
          '刚开启双写时没有影响。切换之前请检查两者。',
        ),
      },
    ],
  },
  'database-write-failed': {
    lines: `^put Failed. | ^batchPut Failed. | ^delete Failed. | ^rangeDelete Failed. | ^flush Failed.
      ^scheduleReloadRocksdb. | ^manualCompaction Failed | kv flush WAL Failed | ^Failed to flush WAL
      Failed to flush RocksDB | flush-and-sync WAL | wal failed when shutdown | rocksdb db closeE failed
      RocksDB shutdown failed | ^shutdown Failed. | shutdown MessageRocksDBStorage error | ^updateCqOffset(*failed
      ^destroy cq Failed | ^kv deleteTopic | ^cleanUnusedTopic Failed | correctMaxPyhOffset Failed
      ConfigStorage service has exception | Failed to truncate maximum offset of consume queue
      initializeWithOffset Failed | FlushSyncService service has exception | RocksGroupCommit*service has exception
      ^Write record error | ^Delete record error | is open as read-only`,
    verdict: 'needs-action',
    meaning: say('A write to a RocksDB database failed.', '写入 RocksDB 数据库失败。'),
    advice: say(
      `${WHY} Check the disk, and then the store before any restart.`,
      `${WHY}请检查磁盘，并在重启之前检查存储。`,
    ),
  },
  'config-database-not-saved': {
    lines: `^kv put sub | ^kv put topic | ^kv delete sub | ^kv remove | consumer offset persist Failed
      has been stopped, persist fail | ^update * dataVersion error | ^set * config dataVersion error
      ^Failed to commit consumer offset | Failed to commit pull offset | Failed to removeConsumerOffset
      Failed to consumer offsets by group | update subscription group config error
      Failed to remove subscription group config | ^Failed to update topic config | Failed to delete topic config by`,
    verdict: 'needs-action',
    meaning: say(
      'A change to a topic, a group or an offset did not reach RocksDB. A restart can bring back the old value.',
      '对 Topic、消费组或位点的修改没有写入 RocksDB。重启后可能回到旧值。',
    ),
    advice: WHY,
  },
  'database-read-failed': {
    lines: `^get Failed. | ^multiGet Failed. | rocksdb bug, multiGet | ^getMessage Failed. cid
      getMaxOffsetInQueue Failed | getMinOffsetInQueue Failed | getOffsetInQueueByTime Failed
      getMessageTotalInQueue Failed | getUnitAndStoreTime Failed | getEarliestUnitAndStoreTime Failed
      getLatestUnit Failed | ^EstimateLag error | ] iterateFrom error | RocksDB reusable iterator search error
      get cq from rocksdb failed | Failed to queryPullOffset | iterateOffsetTable2MarkDirtyCQ Failed
      Failed to scan queueIds for topic | binarySearchInCQByTimeStamp Failed | Malformed Key/Value pair
      ^forEachLiteTopic error | Failed to get max offset | Failed to get max consume offset | Failed tp get max offset`,
    verdict: 'needs-action',
    meaning: say(
      'A read from a RocksDB database failed, so a request got an error or a wrong offset.',
      '读取 RocksDB 数据库失败，请求得到了错误或不正确的位点。',
    ),
    advice: WHY,
  },
  'database-closed': {
    lines: 'hold rocksdb Failed | ^rocksDB:* is not ready | RocksDBKvStore[*has been shut down',
    verdict: 'depends',
    meaning: say('A RocksDB database was used while it was not open.', 'RocksDB 数据库在未打开时被使用。'),
    advice: say(
      'Harmless during a stop. Otherwise look above for why it was closed, or did not open.',
      '停机期间没有影响。否则请在前面的日志中查找它被关闭或未能打开的原因。',
    ),
  },
  'database-queue-out-of-step': {
    lines: `Max offset of consume-queue[*regressed | ^cqOffset invalid | correctMaxCqOffset error
      ^truncateDirtyLogicFile topic | ^correct error. | probably recover a lmq which was already deleted`,
    verdict: 'depends',
    meaning: say(
      'The end of a queue in RocksDB went back, or did not fit the log.',
      'RocksDB 中某个队列的末尾回退了，或与 CommitLog 不符。',
    ),
    advice: say(
      'Expected while a start replays the log after a crash. Check the queues against the log.',
      '崩溃后启动、重放 CommitLog 期间属于正常现象。请对照 CommitLog 检查队列。',
    ),
  },
  'database-index-failed': {
    lines: `^IndexRocksDBStore *error | ^IndexRocksDBStore queryOffset | MessageRocksDBStorage *ForIndex *error
      MessageRocksDBStorage lastKeyToBytes`,
    verdict: 'depends',
    meaning: say(
      'The key index in RocksDB could not store or answer something. A query by key may miss messages.',
      'RocksDB 中的 Key 索引写入或查询失败。按 Key 查询可能漏掉消息。',
    ),
    advice: say(
      'Consumers are not affected. mqstore trace finds a message without the index.',
      '消费者不受影响。mqstore trace 不依赖索引也能查找消息。',
    ),
    next: null,
  },
  'database-timer-failed': {
    lines: `MessageRocksDBStorage *ForTimer *error | MessageRocksDBStorage flush timer wal failed
      ^TimerMessageRocksDBStore *error | ^TimerRocksDBRecord *error | ^Timeline *error | ^Timeline *failed
      ^recallToTimeline | ^scanSysTimerTopic | Unknown error in scan the system topic @Timer
      ^TimerMessageReputService *error | ^putRealTopicMessage | ^convertMessage error | ^convertMessage msgExt
      ^getDelayTime | ^isNeedRoll error | ^doPut message is null | ^getMessageByCommitOffset param error`,
    verdict: 'needs-action',
    meaning: say(
      'With timerRocksDBEnable, a timer could not be read, stored or delivered. Timers may fire late or not at all.',
      '在 timerRocksDBEnable 下，某条定时消息无法读取、保存或投递。定时消息可能迟到，或不会投递。',
    ),
    advice: say(
      'mqstore does not check that database. The messages stay in the log until retention removes them: see how long that is.',
      'mqstore 不检查该数据库。被过期清理删除之前，消息仍在 CommitLog 中：请查看还能保留多久。',
    ),
    next: ['info'],
  },
  'database-transaction-failed': {
    lines: `MessageRocksDBStorage *ForTrans *error | ^TransMessageRocksDBStore *error | ^TransRocksDBRecord *error
      ^TransMessageRocksDBStore * is null | ^TransMessageRocksDBStore *failed
      ^TransactionalMessageRocksDBService *error | TransactionalMessageRocksDBService checkTransRecordsStatus,
      checkTranStatusTaskExecutor not init | MessageRocksDBStorage getLastOffsetPy
      CommitLogDispatcherBuildTransIndex dispatch error | ^parse immunityTimesStr error`,
    verdict: 'depends',
    meaning: say(
      'With transRocksDBEnable, a transaction could not be recorded or checked back.',
      '在 transRocksDBEnable 下，某个事务无法记录或回查。',
    ),
    advice: say(
      'If it repeats, open transactions stay undecided or are asked about again. mqstore does not check that database.',
      '如果反复出现，未结束的事务会一直悬而未决，或被再次回查。mqstore 不检查该数据库。',
    ),
    next: null,
  },
  'database-debug': {
    lines: `^updateMaxOffsetInQueue. | ^updateMinOffsetInQueue. | getMinOffsetInQueue miss heap
      ^updateCqOffset(*). topic | ^binarySearchInCQ. | iterateFrom0 - find nothing`,
    verdict: 'harmless',
    meaning: say(
      'With enableRocksDBLog, the broker traces its work on the queues.',
      '开启 enableRocksDBLog 后，Broker 会记录它对队列的操作。',
    ),
  },
  'database-filter-absent': {
    lines: `[CqCompactionFilterJni] Failed | [CqCompactionFilterJni] *not found
      CqCompactionFilterJni native library not loaded`,
    verdict: 'depends',
    meaning: say(
      'The native filter that drops expired units from RocksDB was not loaded.',
      '用于从 RocksDB 清除过期条目的本地过滤器没有加载。',
    ),
    advice: say(
      'No message is lost, but the database of the queues keeps growing.',
      '没有消息丢失，但队列数据库会不断变大。',
    ),
    next: ['info'],
  },
};

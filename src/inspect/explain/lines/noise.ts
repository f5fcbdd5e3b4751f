import { say } from '../../../formats/voice.js';
import type { Rules } from '../rule.js';

/** Warnings that healthy brokers log. They are known so that they do not bury the lines that are not. */
export const NOISE_RULES: Rules = {
  'start-up-notice': {
    lines: `Load default discard message hook service | Load default transaction message hook service
      Load default HA Service | Load AutoSwitch HA Service | No resource file with name [META-INF/service
      Failed to find a usable hardware address | Unknown channel option | ^Use default implementation.
      Broker DLedger mode is deprecated | ^No snapshot exists | ^The broker[*] boot success | VM warning: *deprecated
      VM warning: Option | VM warning: ignoring option | INFO in org.apache.rocketmq.*logging | INFO in ch.qos.logback
      <level> element is deprecated`,
    verdict: 'harmless',
    meaning: say(
      'A starting broker, or its JVM or logger, says how it is set up.',
      '正在启动的 Broker，或其 JVM、日志组件，在打印自己的配置。',
    ),
  },
  'shutdown-notice': {
    lines: `has shutdown, so get | has shutdown, so appendTo | RuntimeException: message store has shutdown
      Event loop shut down? | interrupted, possibly by shutdown | this may caused by shutdown
      unregisterBroker Exception | ^Interrupted @Service> | ^Interrupted @InterruptedException
      GroupCommitService Exception, | GroupCheckService Exception, | ScheduledExecutorService was Interrupted
      deliverExecutorService awaitTermination | handleExecutorService awaitTermination | ^deliverPendingTable level:
      HandlePutResultTask shutdown | compactionSchedule was abruptly | wait compaction schedule shutdown
      Interrupted while waiting for scheduler | ^closeMaster exception | Close the selector of
      AcceptSocketService shutdown exception | ^release file lock error | ^lock file close error
      Failed to properly close the channel | ^Failed to close file channel`,
    verdict: 'harmless',
    meaning: say(
      'A thread was interrupted or a handle was closed while in use, as happens when the broker or a connection stops.',
      '线程被中断，或句柄在使用中被关闭。Broker 停机或连接断开时会这样。',
    ),
  },
  'index-file-full': {
    lines: 'is full, trying to create another one | Over index file capacity',
    verdict: 'harmless',
    meaning: say(
      'An index file filled up, and the broker began the next.',
      '一个 IndexFile 写满了，Broker 开始写下一个。',
    ),
  },
  'file-creation-time': {
    lines: 'create mappedFile spent time',
    verdict: 'harmless',
    meaning: say(
      'Creating a log file took over 10 ms. The broker creates them ahead of need.',
      '创建 CommitLog 文件耗时超过 10 ms。Broker 会提前创建这些文件。',
    ),
  },
  'routine-warning': {
    lines: `maybe ConsumeQueue was created just now | queryMessage hash duplicate | The max pull size is too large
      get bulk data size out of range | Should not set confirm offset | haServer is null or duplication
      No uniqueKey for msg | No uniqkey for msg | Trying do put delete timer msg | ^compactionLog state is
      remove lmq entry that was never | Skip update committed index | [SystemConfigFileHelper] update
      Query data version from name server * OK`,
    verdict: 'harmless',
    meaning: say(
      'The broker met a normal case that it logs as a warning, and went on.',
      'Broker 遇到一种正常情况，把它记为警告，然后继续运行。',
    ),
  },
  'statistics-failed': {
    lines: `schedule record error | failed to record broker stats | printWaterMark error
      failed to print broker watermark | schedule dispatchBehindBytes error | Failed to print dispatchBehindBytes
      printMasterAndSlaveDiff error | Failed to print diff of master | failed to clean unused timer metrics
      error in adding metric | removeTimingCount error | [CheckAndReviseMetrics]Un
      [CheckAndReviseMetrics]Metric hash collision | parse account stat key failed
      [BrokerStatsManager#cleanAllResource] clean | StoreStatsService service has exception | ^The key is full
      [BUG]. Raw should NOT be 0 | Failed to get revive behind | Failed to collect lite consumer lag
      calculateFileSizeInPath error | will not export metrics | metrics label is not valid
      metricsGrpcExporterHeader is not valid | Error occurred in TransactionFlushService`,
    verdict: 'harmless',
    meaning: say(
      'The broker could not keep or print a statistic. Messages are not affected.',
      'Broker 无法记录或打印某项统计。消息不受影响。',
    ),
  },
};

import { say } from '../../../formats/voice.js';
import { pattern, type Case, type Rules } from '../rule.js';
import { AT_POSITION, IN_LOG, NO_MORE_STARTS, OF_TOPIC, SEE_EXCEPTION } from './common.js';

const STOPS = { verdict: 'needs-action', caution: NO_MORE_STARTS } as const;

const LOAD_CAUSE = new RegExp(
  [
    String.raw`NumberFormatException: For input string: "?(?<name>[^"\n]{1,255})`,
    String.raw`The queue type of topic: (?<topic>\S{1,255}) should be (?<found>\w{1,20}), but is (?<set>\w{1,20})`,
  ].join('|'),
);

const CONFIG_FILE = { by: ['path'], tie: (line, store) => store.configFile(line.text('path')) } satisfies Case;

/** What keeps a broker from starting, and what it says about its last stop. */
export const START_RULES: Rules = {
  'config-rejected': {
    lines: `failed, and try to load backup file | ^load * failed, and try to load backup file
      ^load * failed, and delete invalid file`,
    ...STOPS,
    meaning: say(
      'The broker rejected a config file. It falls back on the .bak, and does not start if that is bad too.',
      'Broker 无法解析某个配置文件。它会改用 .bak；如果 .bak 也有问题，就无法启动。',
    ),
    advice: say('Read the plan, then run it without --dry-run.', '请先阅读计划，再去掉 --dry-run 执行。'),
    next: ['repair', '--dry-run'],
    pattern: /load \[?(?<path>.{1,500}?)\]? failed, and /,
    cases: [
      {
        ...CONFIG_FILE,
        meaning: say(
          'The broker rejected <:path>. It falls back on the .bak, and does not start if that is bad too.',
          'Broker 无法解析 <:path>。它会改用 .bak；如果 .bak 也有问题，就无法启动。',
        ),
      },
    ],
  },
  'config-backup-rejected': {
    lines: '^load */config/* failed | ^load *\\config\\* failed',
    ...STOPS,
    meaning: say(
      'The broker could not load the .bak of a config file either{, for <:path>}, and does not start.',
      'Broker 也无法加载配置文件{ <:path> }的 .bak，无法启动。',
    ),
    advice: say(
      'Do not delete the files. verify says whether a repair or a replica can restore them.',
      '不要删除这些文件。verify 会说明能否通过修复或副本恢复它们。',
    ),
    pattern: /load \[?(?<path>.{1,500}?)\]? failed/i,
    ...CONFIG_FILE,
  },
  'segment-size-mismatch': {
    lines: 'length not matched message store config value',
    ...STOPS,
    meaning: say(
      'A log or queue folder holds a stray or cut file, or the file size in broker.conf is not that of the files.',
      'CommitLog 或队列目录中有多余的或被截短的文件，或 broker.conf 中的文件大小与实际不符。',
    ),
    advice: say(
      'With --conf, verify tells a wrong file from a wrong setting.',
      '加上 --conf，verify 就能分辨是文件有误还是配置有误。',
    ),
    pattern: pattern`^(?<path>.{1,500}?)\s<#size> length not matched message store config value`,
    by: ['path'],
    tie: (line, store) => store.segmentFile(line.text('path')),
    cases: [
      {
        has: ', ignore it',
        when: () => true,
        meaning: say(
          '<:path> has <#size> bytes, which is not the configured size. The broker goes on without it and every file after it.',
          '<:path> 有 <#size> 字节，与配置的大小不符。Broker 会忽略它和它之后的所有文件，继续启动。',
        ),
      },
      {
        meaning: say(
          '<:path> has <#size> bytes, which is not the configured size. The broker does not start.',
          '<:path> 有 <#size> 字节，与配置的大小不符。Broker 无法启动。',
        ),
      },
    ],
  },
  'timer-wheel-size': {
    lines: 'Timer wheel length',
    ...STOPS,
    meaning: say(
      'The file timerwheel has the wrong size{: <#actual> bytes instead of <#expected>}, so the broker does not start.',
      'timerwheel 文件的大小不对{：应为 <#expected> 字节，实为 <#actual>}，Broker 无法启动。',
    ),
    advice: say(
      'An older copy of the file would lose timers. verify says how to rebuild it.',
      '换用该文件的旧拷贝会丢失定时消息。verify 会说明如何重建它。',
    ),
    pattern: pattern`length:<#actual> != expected:<#expected>`,
    place: () => ({ file: 'timerwheel' }),
  },
  'second-broker': {
    lines: 'MQ already started',
    verdict: 'needs-action',
    meaning: say(
      'A second broker was started on a store that is in use. It ran its recovery on those files before it met the lock.',
      '有第二个 Broker 在正被使用的存储上启动。它在碰到锁之前，已对这些文件执行了恢复。',
    ),
    advice: say(
      'Stop whatever starts the second one, then check what its recovery did. Do not delete the file lock.',
      '请停掉拉起第二个 Broker 的程序，再检查它的恢复过程做了什么。不要删除 lock 文件。',
    ),
  },
  'start-failed': {
    lines: `^load exception | BrokerController#initialize: unexpected error occurs | ^Failed to initialize @<main>
      ^Failed to initialize @BrokerController.initialize | Exception occurs while recover consume queue concurrently
      The queue type of topic: * should be | ^queue type * is not supported
      ^MessageStoreState transition from * failed | Initialize plugin's class:
      ^loadAndStartConsumerServiceOnly error | ^load consume queue failed | CombineConsumeQueueStore load fail
      logicsPhysicalOffset is invalid`,
    ...STOPS,
    meaning: say(
      'The broker could not open its store, and did not start{: <:exception>}.',
      'Broker 无法打开存储，启动失败{：<:exception>}。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Give verify the broker's --conf.`,
      `${SEE_EXCEPTION}运行 verify 时用 --conf 指定 Broker 的配置。`,
    ),
    pattern: LOAD_CAUSE,
    cases: [
      {
        when: (line) => line.has('name'),
        by: ['name'],
        meaning: say(
          'The broker did not start, since "<:name>" is no number. It takes the name of each file in a log or queue folder for an offset, so look there for a stray file of that name.',
          'Broker 启动失败，因为 "<:name>" 不是数字。它把 CommitLog 和队列目录中的每个文件名都当作偏移量，请在那里查找叫这个名字的多余文件。',
        ),
        advice: say(
          'verify reports such a file as segment-stray-file. Do not delete it: it may be a copy that is needed.',
          'verify 会把这样的文件报告为 segment-stray-file。不要删除它：它可能是有用的拷贝。',
        ),
        tie: (line, store) => store.strayFile(line.text('name')),
      },
      {
        ...OF_TOPIC,
        meaning: say(
          'The broker did not start: the queue files of <:topic> are of type <:found>, but its table of topics has <:set> for it, or lacks it.',
          'Broker 启动失败：<:topic> 的队列文件类型是 <:found>，但 Topic 表中是 <:set>，或没有该 Topic。',
        ),
        advice: say("Give verify the broker's --conf.", '运行 verify 时用 --conf 指定 Broker 的配置。'),
      },
      {
        has: 'IllegalArgumentException*ConsumeQueue.correctMinOffset',
        meaning: say(
          "The broker did not start: recovery threw as it looked for the start of a queue. That happens after a crash, when the queue's last file has no units.",
          'Broker 启动失败：恢复过程在查找队列起点时抛出异常。崩溃后，如果队列的最后一个文件没有条目，就会这样。',
        ),
        advice: say(
          "Do not delete the queues. Give verify the broker's --conf.",
          '不要删除队列。运行 verify 时用 --conf 指定 Broker 的配置。',
        ),
      },
      {
        has: '/lock (Is a directory)',
        meaning: say(
          'The broker did not start, since lock is a folder. A repair makes it one, to keep brokers out until it has finished.',
          'Broker 启动失败，因为 lock 是一个目录。修复会把它变成目录，以便在完成之前阻止 Broker 启动。',
        ),
        advice: say(
          'If no repair is running, one was cut off. verify says how to finish it or take it back.',
          '如果没有修复在运行，说明有一次修复被中断了。verify 会说明如何完成或撤销它。',
        ),
      },
    ],
    by: ['exception'],
  },
  'start-given-up': {
    lines: `~Try to shutdown service thread:AllocateMappedFileService @<main> | ~^load commit log Failed
      ~Try to shutdown service thread:PullRequestHoldService @<main> | ~^load consume queue * Failed
      ~^Load batch consume queue * Failed | ~^load rocksdb consume queue Failed`,
    ...STOPS,
    meaning: say(
      'The broker could not load its store or its config, and gave up its start. This line does not say why.',
      'Broker 无法加载存储或配置，放弃了启动。这一行没有说明原因。',
    ),
    advice: say(
      "The reason is above it, or in store.log or storeerror.log. Give verify the broker's --conf.",
      '原因在它前面，或在 store.log、storeerror.log 中。运行 verify 时用 --conf 指定 Broker 的配置。',
    ),
  },
  'start-failed-early': {
    lines: `NullPointerException @ScheduleMessageService.configFilePath | BrokerController.getMessageStore()*is null
      ^Failed to persist @ScheduleMessageService.configFilePath`,
    ...STOPS,
    meaning: say(
      'A 5.x start failed before the store was built, and this exception came as it cleaned up. The usual causes are a damaged config file and a store that it may not write.',
      '5.x 在存储初始化之前就启动失败，清理时抛出了该异常。常见原因是配置文件损坏，或对存储没有写权限。',
    ),
    advice: say(
      "Do not delete the store. The reason is in broker.log. Give verify the broker's --conf.",
      '不要删除存储。原因在 broker.log 中。运行 verify 时用 --conf 指定 Broker 的配置。',
    ),
  },
  'file-not-loaded': {
    lines: '^load file * error',
    ...STOPS,
    meaning: say(
      'The broker could not open a file{: <:exception>}. Without one of its log or queue files, it does not start.',
      'Broker 无法打开文件{：<:exception>}。缺少任何一个 CommitLog 或队列文件，它都无法启动。',
    ),
    advice: SEE_EXCEPTION,
    pattern: LOAD_CAUSE,
    cases: [
      {
        // Only the index catches this exception.
        when: (line) => line.has('name'),
        by: ['name'],
        verdict: 'harmless',
        meaning: say(
          'index/<:name> is no index file, and the broker goes on without it.',
          'index/<:name> 不是 IndexFile，Broker 会忽略它并继续。',
        ),
      },
    ],
  },
  'setting-refused': {
    lines: `Slave's brokerId must be > 0 | The Name Server Address[*illegal | variable in your environment
      enableDLegerCommitLog cannot both be true | of ControllerConfig is null or empty | Fail to parse serverId
      Fail to parse initConf | Fail to parse peerId | fail to init self address | parseDelayLevel exception
      parse message delay level failed | HAService is null, maybe broker config is wrong`,
    verdict: 'needs-action',
    meaning: say(
      'A setting or an environment variable is absent or wrong, so the process does not come up.',
      '某个配置项或环境变量缺失或有误，进程无法启动。',
    ),
    advice: say(
      'Correct the one that the line names. That is no fault of the store.',
      '请改正该行指出的那一项。这不是存储的问题。',
    ),
    next: null,
    cases: [
      {
        has: 'delay',
        advice: say(
          'Correct messageDelayLevel: numbers with s, m, h or d, parted by single spaces.',
          '请改正 messageDelayLevel：数字后跟 s、m、h 或 d，用单个空格分隔。',
        ),
      },
    ],
  },
  'jvm-not-started': {
    lines: `Could not create the Java Virtual Machine | Error occurred during initialization of VM
      A fatal exception has occurred. Program will exit`,
    verdict: 'needs-action',
    meaning: say('The JVM did not start, so nothing touched the store.', 'JVM 没有启动，存储没有被改动。'),
    advice: say(
      'The lines next to this one name the option or the memory that it lacked.',
      '相邻的日志行指出了有问题的参数或缺少的内存。',
    ),
    next: null,
  },
  'unclean-stop': {
    lines: '~last shutdown abnormally',
    verdict: 'depends',
    meaning: say(
      'The broker had been killed, or its machine had stopped, so this start ran crash recovery.',
      'Broker 之前被杀死，或机器停机，所以这次启动执行了崩溃恢复。',
    ),
    advice: say(
      'After a kill, expect only a few repeated messages. After a power cut, the log may have lost its tail.',
      '进程被杀之后，只会有少量消息重复。断电之后，CommitLog 可能丢了尾部。',
    ),
  },
  'stop-incomplete': {
    lines: `so shutdown abnormally, and keep abort file | have not finish to be dispatched | ^shutdown Exception,
      Failed to flush all consume queues | flush error when shutdown | Shutdown error in timer
      ^shutdown */index/* exception | ^shutdown exception @IndexService | Timer scheduler did not terminate`,
    verdict: 'depends',
    meaning: say(
      'The broker stopped without finishing its work, so its queues, index or timers may be behind the log.',
      'Broker 没有做完工作就停止了，队列、IndexFile 或定时消息可能落后于 CommitLog。',
    ),
    advice: say(
      'Leave the file abort in place, and see what the next start would do.',
      '请保留 abort 文件，并查看下次启动会发生什么。',
    ),
  },
  'log-files-absent': {
    lines: 'The commitlog files are deleted',
    verdict: 'depends',
    meaning: say(
      'The broker started without log files, and so deleted every queue.',
      'Broker 启动时没有 CommitLog 文件，于是删除了所有队列。',
    ),
    advice: say(
      'Harmless at the first start of a new store. Otherwise stop the broker, and check its path and that the volume is mounted.',
      '新存储首次启动时没有影响。否则请停掉 Broker，检查存储路径，以及磁盘是否已挂载。',
    ),
    ...IN_LOG,
  },
  'dispatch-from-log-start': {
    lines: 'TooSmallCqOffset',
    verdict: 'depends',
    meaning: say(
      "No queue points into the log that is left{: the queues end <#offset-queues> bytes before it begins}. The broker builds units from the log's start.",
      '没有队列指向现存的 CommitLog{：队列在它起点之前 <#offset-queues> 字节处结束}。Broker 会从 CommitLog 起点构建队列条目。',
    ),
    advice: say(
      'Harmless on a new slave, or if the queues were removed on purpose. Otherwise they were lost.',
      '对于新的 Slave，或有意删除了队列，没有影响。否则说明队列丢了。',
    ),
    pattern: pattern`maxPhysicalPosInLogicQueue=<#queues> clMinOffset=<#offset>`,
    ...AT_POSITION,
  },
  'empty-file-removed': {
    lines: 'size is 0, auto delete',
    verdict: 'depends',
    meaning: say(
      'The last file of the log or of a queue had no bytes, so the broker deleted it and went on.',
      'CommitLog 或队列的最后一个文件长度为 0，Broker 删除它后继续运行。',
    ),
    advice: say(
      'Harmless if a crash came just as it was created. Check that nothing points into it.',
      '如果恰好在创建它时崩溃，没有影响。请确认没有内容指向它。',
    ),
  },
  'table-not-saved': {
    lines: `^persist file * exception | ^Persist file Exception | ^Failed to persist | failed to persist config file
      ^schedule persist consumer | scheduleAtFixedRate flush exception`,
    verdict: 'needs-action',
    meaning: say(
      'The broker could not save a table in config/. After a restart it would go by an older copy.',
      'Broker 无法保存 config/ 中的某张表。重启后它会使用较旧的内容。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Remove the cause before you stop the broker.`,
      `${SEE_EXCEPTION}请在停掉 Broker 之前消除原因。`,
    ),
  },
};

import { say } from '../../../formats/voice.js';
import { pattern, type Rules } from '../rule.js';
import { FREE_SPACE, SEE_EXCEPTION } from './common.js';

/** The bits of `RunningFlags`. */
const FLAGS = [
  [2n, say('writing is switched off', '写入已被关闭')],
  [4n, say('a write to a queue failed', '写队列失败')],
  [8n, say('a write to the index failed', '写 IndexFile 失败')],
  [16n, say('the disk is full', '磁盘已满')],
  [32n, say('the broker is fenced', 'Broker 已被隔离')],
  [64n, say("the queues' disk is full", '队列所在的磁盘已满')],
] as const;

const NO_FOLDER = {
  verdict: 'depends',
  advice: say(
    'Harmless until a new broker gets its first message, and for commitlog/ under DLedger. Otherwise check the path, and that the volume is mounted.',
    '新 Broker 收到第一条消息之前，以及 DLedger 下的 commitlog/，都没有影响。否则请检查路径，以及磁盘是否已挂载。',
  ),
  next: ['verify'],
  absorbs: 'disk-not-reclaimed',
} as const;
const DISK_FULL = { verdict: 'needs-action', advice: FREE_SPACE, next: ['info'] } as const;
const SLOW = {
  verdict: 'depends',
  advice: say(
    'Harmless if rare. Otherwise look for a slow disk, memory pressure, long collections, or a burst of writes.',
    '偶尔出现没有影响。否则请排查磁盘过慢、内存紧张、长时间 GC 或突发写入。',
  ),
  next: ['traffic'],
} as const;

/** Sends that are refused or slow. */
export const WRITE_RULES: Rules = {
  'disk-nearly-full': {
    lines: '~maybe full soon | ~Logical disk usage * exceeds',
    ...DISK_FULL,
    meaning: say(
      'The disk is nearly full. The broker deletes log files early, read or not, and then refuses sends.',
      '磁盘快满了。Broker 会提前删除 CommitLog 文件，不论是否已消费，随后还会拒绝发送。',
    ),
    pattern:
      /(?:full soon(?:(?<reclaims>, so reclaim space,)|, used)?|(?<share>disk usage)) (?<ratio>-?[01](?:\.\d{1,20})?)\b/,
    worst: 'ratio',
    cases: [
      {
        when: (line) => Number(line.text('ratio')) < 0,
        ...NO_FOLDER,
        meaning: say(
          'The ratio is -1: the broker could not measure the disk, because a folder of the store is absent. It takes that for a full disk.',
          '使用率为 -1：存储的某个目录不存在，Broker 无法测量磁盘，于是当作磁盘已满。',
        ),
      },
      {
        has: 'exceeds clean threshold',
        verdict: 'depends',
        meaning: say(
          'The store nears its share of the disk. The broker deletes expired log files now.',
          '存储快用完分给它的磁盘份额。Broker 会立即删除过期的 CommitLog 文件。',
        ),
        advice: say(
          'Above logicalDiskSpaceCleanForciblyThreshold it deletes unexpired ones too. See what fills it.',
          '超过 logicalDiskSpaceCleanForciblyThreshold 后，未过期的也会被删除。请查看空间被什么占用。',
        ),
      },
      {
        when: (line) => line.has('share'),
        meaning: say(
          'The store takes <%ratio> of its share of the disk. The broker deletes its oldest log files, read or not.',
          '存储已用掉其磁盘份额的 <%ratio>。Broker 会删除最早的 CommitLog 文件，不论是否已消费。',
        ),
      },
      {
        when: (line) => line.has('reclaims') && Number(line.text('ratio')) <= 0.85,
        verdict: 'depends',
        meaning: say(
          'The disk is <%ratio> full. The broker deletes expired log files now, instead of at its usual hour.',
          '磁盘使用率为 <%ratio>。Broker 会立即删除过期的 CommitLog 文件，不再等到平常的时间点。',
        ),
        advice: say(
          'By default it deletes unexpired ones too above 85%, and refuses sends above 90%. See what fills the disk.',
          '默认超过 85% 时未过期的也会被删除，超过 90% 时拒绝发送。请查看磁盘被什么占用。',
        ),
      },
      {
        when: (line) => line.has('reclaims'),
        meaning: say(
          'The disk is <%ratio> full. The broker deletes its oldest log files early, whether or not they were read.',
          '磁盘使用率为 <%ratio>。Broker 会提前删除最早的 CommitLog 文件，不论是否已消费。',
        ),
      },
      {
        meaning: say(
          'The disk is <%ratio> full. The broker refuses sends, and deletes its oldest log files, read or not.',
          '磁盘使用率为 <%ratio>。Broker 拒绝发送，并删除最早的 CommitLog 文件，不论是否已消费。',
        ),
      },
    ],
  },
  'unexpired-files-deleted': {
    lines: '~^begin to delete before * cleanAtOnce: true',
    ...DISK_FULL,
    meaning: say(
      'The disk is so full that the broker deletes its oldest log files before they expire, read or not.',
      '磁盘太满，Broker 会在过期之前删除最早的 CommitLog 文件，不论是否已消费。',
    ),
  },
  'disk-not-measured': {
    lines: 'Error when measuring disk space usage',
    ...NO_FOLDER,
    meaning: say(
      'The broker could not measure the disk{, because <:path> does not exist}.',
      'Broker 无法测量磁盘{，因为 <:path> 不存在}。',
    ),
    pattern: /exist on this path: (?<path>.{1,500})/,
    by: ['path'],
  },
  'disk-not-reclaimed': {
    lines: 'disk space will be full soon, but delete file failed',
    verdict: 'depends',
    meaning: say(
      'The broker found no log file that it could delete. The disk is fuller than diskMaxUsedSpaceRatio, or a folder of the store is absent, so that it cannot be measured.',
      'Broker 找不到可以删除的 CommitLog 文件。磁盘使用率超过了 diskMaxUsedSpaceRatio，或存储的某个目录不存在而无法测量。',
    ),
    advice: say(
      'Harmless on a broker that has had no message, or below 85%, where unexpired files begin to go. See what fills it.',
      '如果 Broker 还没收到过消息，或使用率低于 85%（超过后会删除未过期的文件），没有影响。请查看空间被什么占用。',
    ),
    next: ['info'],
  },
  'store-refuses-writes': {
    lines: 'store is not writeable | store is not writable | DefaultMessageStore is not writable',
    verdict: 'needs-action',
    meaning: say(
      'The broker refuses sends: its disk is full, or a write to a queue or to the index failed.',
      'Broker 拒绝发送：磁盘已满，或写队列、写 IndexFile 失败。',
    ),
    advice: say(
      'A full disk clears once there is room. A failed write needs a restart, so check the store first.',
      '磁盘满时，腾出空间即可恢复。写入失败则需要重启，请先检查存储。',
    ),
    pattern: pattern`is forbidden <#bits>`,
    cases: [
      {
        when: (line) => line.int('bits') > 0n && (line.int('bits') & ~(16n | 64n)) === 0n,
        ...DISK_FULL,
        meaning: say(
          'The broker refuses sends, because its disk is full. It logs one refusal in 50,000.',
          'Broker 因磁盘已满而拒绝发送。每 50,000 次拒绝才打印一行。',
        ),
      },
      {
        when: (line) => line.int('bits') === 32n,
        verdict: 'depends',
        meaning: say(
          'The broker refuses sends, because it is fenced: the controller has not yet given it a role.',
          'Broker 因被隔离而拒绝发送：Controller 还没有给它分配角色。',
        ),
        advice: say(
          'Harmless during a start. If it goes on, check that the broker reaches its controller.',
          '启动期间没有影响。如果持续出现，请确认 Broker 能连上 Controller。',
        ),
        next: null,
      },
      {
        when: (line) => FLAGS.some(([bit]) => line.int('bits') & bit),
        by: ['bits'],
        meaning: (line) => {
          const causes = FLAGS.filter(([bit]) => line.int('bits') & bit).map(([, cause]) => cause);
          return say(
            `The broker refuses sends, because ${causes.join(' and ')}. It logs one refusal in 50,000.`,
            `Broker 拒绝发送，因为${causes.join('，且')}。每 50,000 次拒绝才打印一行。`,
          );
        },
      },
    ],
  },
  'send-refused': {
    lines: 'service not available now',
    verdict: 'depends',
    meaning: say(
      'The broker refused a send{, with its disk <%ratio> full}. It does so when a disk is over 90% full, as a slave, while it stops, and after a failed write.',
      'Broker 拒绝了一次发送{，当时磁盘使用率为 <%ratio>}。磁盘使用率超过 90%、身为 Slave、正在停机或写入失败之后，它都会这样。',
    ),
    advice: say(
      'Its store.log says which. Delete no store file: first see what is still needed.',
      '具体原因见 store.log。不要删除任何存储文件：请先查看哪些仍然需要。',
    ),
    next: ['info'],
    pattern: /CL: {1,3}(?<ratio>[01]\.\d{1,20})/,
    worst: 'ratio',
    cases: [
      {
        when: (line) => Number(line.text('ratio')) >= 0.9,
        ...DISK_FULL,
        meaning: say(
          'The broker refused a send, since its disk is <%ratio> full. It also deletes its oldest log files, read or not.',
          'Broker 因磁盘使用率为 <%ratio> 而拒绝了一次发送。它还会删除最早的 CommitLog 文件，不论是否已消费。',
        ),
      },
    ],
  },
  'send-after-shutdown': {
    lines: 'has shutdown, so putMessage',
    verdict: 'depends',
    meaning: say('The broker refused a send, saying that it has shut down.', 'Broker 拒绝了一次发送，称自己已关闭。'),
    advice: say(
      'Harmless during a stop. On a running broker, 4.7.x says this for a full disk or a failed write.',
      '停机期间没有影响。对于运行中的 Broker，4.7.x 在磁盘已满或写入失败时也这样提示。',
    ),
    next: ['info'],
  },
  'write-to-slave': {
    lines: `slave mode, so putMessage | role is slave, so putMessage | slave mode, so end transaction is forbidden
      ^Put message failed, enableSlaveActingMaster | ^Put message to specific queue failed, enableSlave`,
    verdict: 'depends',
    meaning: say('A write came to a broker that is a slave, and was refused.', '写入请求发到了 Slave，被拒绝。'),
    advice: say(
      'Harmless just after a change of role. If it goes on, check brokerRole and brokerId, and who the master is.',
      '刚切换角色时没有影响。如果持续出现，请检查 brokerRole、brokerId，以及谁是 Master。',
    ),
    next: null,
  },
  'log-file-not-created': {
    lines: `create mapped file1 error | create mapped file2 error | create mapped file failed | create maped file
      appendData getLastMappedFile error | ^getLastMappedFile error | CREATE_MAPED_FILE_FAILED`,
    verdict: 'needs-action',
    meaning: say(
      'The broker could not create its next log file, and the write failed.',
      'Broker 无法创建下一个 CommitLog 文件，写入失败。',
    ),
    advice: say(
      "Check the disk's free space, the limits on memory and mappings, and the owner of the store, which verify checks.",
      '请检查磁盘剩余空间、内存和映射数的上限，以及存储的属主（verify 会检查属主）。',
    ),
  },
  'message-refused': {
    lines: `message size exceeded | message body size exceeded | topic length too long | properties length too long
      PutMessages body length too long | Properties size of messageExtBatch exceeded | msgContentCheck: message
      ^putMessage message topic[ | the message is illegal, maybe msg body | message body size over max value
      but is not an inner batch | is an inner batch but cq type is not`,
    verdict: 'depends',
    meaning: say(
      'A message was refused and not stored: its body, topic or properties are too long, or it is malformed.',
      '消息被拒绝，没有写入：消息体、Topic 或属性过长，或格式有误。',
    ),
    advice: say(
      'The producer gets an error, and must change it. If the broker itself was delivering a delayed message, check what is blocked.',
      '生产者会收到错误，需要修改消息。如果是 Broker 自己在投递延迟消息，请检查哪些消息被阻塞。',
    ),
  },
  'timer-refused': {
    lines: 'timer message illegal | timer message is under flow control | accurate timer message is not enabled',
    verdict: 'depends',
    meaning: say('The broker refused a timer message, and did not store it.', 'Broker 拒绝了一条定时消息，没有写入。'),
    advice: say(
      'The text names the limit: timerMaxDelaySec, timerCongestNumEachSlot or timerWheelEnable. Send it again within that.',
      '日志中写明了是哪项限制：timerMaxDelaySec、timerCongestNumEachSlot 或 timerWheelEnable。请在限制之内重新发送。',
    ),
    next: null,
  },
  'light-queue-limit': {
    lines: 'lmq consumeQueue num exceed',
    verdict: 'needs-action',
    meaning: say(
      'The broker has as many light queues as maxLmqConsumeQueueNum allows, and refused a request for one.',
      '轻量队列（LMQ）的数量已达到 maxLmqConsumeQueueNum，Broker 拒绝再创建。',
    ),
    advice: say('Raise that setting.', '请调高该配置。'),
    next: ['info'],
  },
  'send-failed': {
    lines: `^Put message error | process SendMessage error | Failed to wrap multi-dispatch
      ^rebuild msgInner for multiDispatch | usually it will never timeout, putMessageTimeout
      Failed to get dledger append result | store putMessage return null`,
    verdict: 'depends',
    meaning: say(
      'A write to the log failed or did not return in time{: <:exception>}. Its message may or may not be stored.',
      '写入 CommitLog 失败或没有及时返回{：<:exception>}。消息是否已写入无法确定。',
    ),
    advice: say(`${SEE_EXCEPTION} Sending it again can make a duplicate.`, `${SEE_EXCEPTION}重新发送可能造成重复。`),
  },
  'flush-timeout': {
    lines: 'do groupcommit, wait for flush failed | FLUSH_DISK_TIMEOUT',
    ...SLOW,
    meaning: say(
      'With SYNC_FLUSH, a send was answered with FLUSH_DISK_TIMEOUT. The message is stored, but was not yet on the disk. Sending it again makes a duplicate.',
      '在 SYNC_FLUSH 下，一次发送返回了 FLUSH_DISK_TIMEOUT。消息已写入，只是尚未刷盘。重新发送会造成重复。',
    ),
  },
  'slow-append': {
    lines: 'in lock cost time',
    ...SLOW,
    meaning: say(
      'An append{ of <#bytes> bytes} held the lock of the log for {<#ms> ms, which is }over 500 ms. Every other send waited.',
      '一次追加{（<#bytes> 字节）}持有 CommitLog 的锁超过了 500 ms{，达 <#ms> ms}。其他发送都在等待。',
    ),
    pattern: pattern`time\W?ms\W?=<#ms>, bodyLength=<#bytes>`,
    worst: 'ms',
  },
  'slow-send': {
    lines: 'not in lock elapsed time | not in lock eclipse time | CommitLog#putMessage cost',
    ...SLOW,
    meaning: say(
      'Storing a message took {<#ms> ms, which is }over 500 ms. That includes waiting for the lock, the disk and the slave.',
      '写入一条消息耗时超过了 500 ms{，达 <#ms> ms}。其中包括等锁、等磁盘和等 Slave 的时间。',
    ),
    pattern: pattern`(?:time\W?ms\W?=|cost )<#ms>`,
    worst: 'ms',
  },
  'broker-busy': {
    lines: `TIMEOUT_CLEAN_QUEUE | PCBUSY_CLEAN_QUEUE | busy, start flow control for a while | OS page cache busy
      too many requests and system thread pool busy`,
    verdict: 'depends',
    meaning: say(
      'The broker was overloaded and turned a request away. A message in it was not stored.',
      'Broker 过载，拒绝了一个请求。其中的消息没有写入。',
    ),
    advice: say(
      'Harmless if rare and the producer sends again. Otherwise look for a burst of writes or a slow disk.',
      '如果只是偶尔出现且生产者会重发，没有影响。否则请排查突发写入或磁盘过慢。',
    ),
    next: ['traffic'],
    pattern: pattern`period in queue: <#ms>ms, size of queue: <#size>`,
    worst: 'ms',
    cases: [
      {
        has: 'PCBUSY | PC_SYNCHRONIZED | page cache',
        meaning: say(
          'The broker turned a request away{ after <#ms> ms, with <#size> more waiting}, because an append was stuck. A message in it was not stored.',
          '因为一次追加卡住，Broker 拒绝了一个请求{（已等待 <#ms> ms，另有 <#size> 个在排队）}。其中的消息没有写入。',
        ),
      },
      {
        has: 'REJECTREQUEST',
        meaning: say(
          'The broker turned a request away: an append was stuck, its transient store pool was empty, or it is a 5.x slave. A message in it was not stored.',
          'Broker 拒绝了一个请求：一次追加卡住了、TransientStorePool 已用完，或它是 5.x 的 Slave。其中的消息没有写入。',
        ),
      },
      {
        meaning: say(
          'The broker turned a request away after <#ms> ms, with <#size> more waiting. A message in it was not stored.',
          'Broker 拒绝了一个已等待 <#ms> ms 的请求，另有 <#size> 个在排队。其中的消息没有写入。',
        ),
      },
    ],
  },
};

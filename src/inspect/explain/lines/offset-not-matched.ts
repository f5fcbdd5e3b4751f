import { SCHEDULE_TOPIC } from '../../../formats/commit-log/layout.js';
import { QUEUE_UNIT_SIZE } from '../../../formats/queue-unit.js';
import { say } from '../../../formats/voice.js';
import { number } from '../../../text/wording.js';
import { pattern, type Rule, type Sighting } from '../rule.js';
import type { StoreFacts, Tie } from '../store-facts.js';
import { COMPARE, KEEP_REPLICA, WHOLE_LINE } from './common.js';

const UNIT = BigInt(QUEUE_UNIT_SIZE);
const TIMER_THREAD = 'ScheduleMessageTimerThread';

const cursorOf = (line: Sighting) => line.int('request') / UNIT;
const isAbove = (line: Sighting) => !line.has('last') || line.int('request') > line.int('last');
/** The line does not say whose files they are. A queue's numbers divide by 20, and no usual size of log file does. */
const isOfQueue = (line: Sighting) => ['request', 'last', 'size'].every((name) => line.int(name) % UNIT === 0n);

function asCursor(line: Sighting): string {
  const room = line.has('last')
    ? say(
        `in a queue with room for ${number(line.int('last') / UNIT)}`,
        `而该队列只能容纳 ${number(line.int('last') / UNIT)} 条`,
      )
    : say('and a queue file of the default size has room for 300,000', '而默认大小的队列文件只能容纳 300,000 条');
  return say(
    `Byte ${number(line.int('request'))} of a queue is cursor ${number(cursorOf(line))}, ${room}.`,
    `队列的第 ${number(line.int('request'))} 字节对应位点 ${number(cursorOf(line))}，${room}。`,
  );
}

const STALLED = {
  verdict: 'needs-action',
  advice: say(
    'They are still in the log. Do not delete delayOffset.json or the schedule queues, and do not upgrade: each abandons them. Read the plan, stop the broker, then run it without --dry-run.',
    '它们仍在 CommitLog 中。不要删除 delayOffset.json 或延迟队列，也不要升级：这些做法都会丢掉它们。请先阅读计划，停掉 Broker，再去掉 --dry-run 执行。',
  ),
  next: ['repair-delay', '--dry-run'],
} as const;

const EXPIRED = {
  advice: say(
    'Harmless for a query. From a consumer or a delay level, a message expired before its turn. See who lags.',
    '如果来自查询，没有影响。如果来自消费者或延迟级别，说明有消息还没轮到就过期了。请查看谁在堆积。',
  ),
  next: ['info'],
} as const;

function levelWithCursor(line: Sighting, store: StoreFacts): Tie {
  if (!store.cursors)
    return {
      inStore: say('It has no config/delayOffset.json that can be read.', '它没有可读的 config/delayOffset.json。'),
    };
  const levels = [...store.cursors].filter(([, cursor]) => cursor === cursorOf(line)).map(([level]) => level);
  const ties = levels.slice(0, 18).map((level) => store.level(level));
  if (ties.length > 0) {
    const isStalled = levels.some(
      (level) => cursorOf(line) > (store.bounds(SCHEDULE_TOPIC, level - 1)?.max ?? Infinity),
    );
    const inStore = ties.map((tie) => tie.inStore).join(' ');
    return { ...ties[0], inStore, instead: isStalled ? STALLED : undefined };
  }
  return {
    inStore: say(
      `No level has cursor ${number(cursorOf(line))} now.`,
      `现在没有哪个级别的投递位点是 ${number(cursorOf(line))}。`,
    ),
    instead: {
      verdict: 'depends',
      advice: say(
        "It has been repaired, moved or deleted since, or the line is another broker's. Check that nothing was skipped.",
        '该位点此后已被修复、修改或删除，或这一行来自另一个 Broker。请确认没有消息被跳过。',
      ),
    },
  };
}

export const OFFSET_NOT_MATCHED: Rule = {
  lines: 'Offset not matched | not matched. Request offset | ^Request offset:',
  verdict: 'depends',
  meaning: say(
    `The broker looked for a byte that no file of a queue or of the log holds. That is harmless if the request equals lastOffset. Far above it, on ${TIMER_THREAD}, a delay level has stalled.`,
    `Broker 查找的字节不在队列或 CommitLog 的任何文件中。请求值等于 lastOffset 时没有影响。如果远大于它，且线程是 ${TIMER_THREAD}，说明某个延迟级别卡住了。`,
  ),
  advice: WHOLE_LINE,
  pattern: pattern`Request offset: <#request>(?:, firstOffset: <#first>, lastOffset: <#last>(?:, mappedFileSize: <#size>)?|, index: <#index>, mapp?edFileSize: <#bytes>, mapp?edFiles count: <#files>)?`,
  absorbs: 'file-lookup-failed',
  cases: [
    {
      has: 'WriteSocketService>',
      when: (line) => line.int('index') < 0n || (line.has('first') && line.int('request') < line.int('first')),
      verdict: 'needs-action',
      meaning: say(
        'A slave needs the log from physical offset <#request>, which has expired on this master. It copies nothing.',
        'Slave 需要从物理偏移量 <#request> 开始的 CommitLog，而它在这个 Master 上已过期。Slave 不会同步任何数据。',
      ),
      advice: KEEP_REPLICA,
      next: COMPARE,
    },
    // Through 4.2.0 the line has the index of the wanted file in place of the files' bounds.
    {
      when: (line) =>
        line.has('index') &&
        line.int('index') === line.int('files') &&
        line.int('bytes') > 0n &&
        line.int('request') % line.int('bytes') === 0n,
      verdict: 'harmless',
      meaning: say(
        'A file is exactly full, at byte <#request>, and the next has not been created yet.',
        '某个文件恰好在第 <#request> 字节写满，下一个文件还没创建。',
      ),
    },
    {
      when: (line) => line.has('index') && line.int('index') < 0n && line.isOn('ReputMessageService') === true,
      verdict: 'needs-action',
      meaning: say(
        'Dispatch is at physical offset <#request>, before the first log file. It builds no units from there, so new messages reach no consumer.',
        '分发位置在物理偏移量 <#request>，位于第一个 CommitLog 文件之前。从那里无法构建队列条目，所以消费者收不到新消息。',
      ),
      advice: say(
        'Log files were removed before they were dispatched, or the log has a gap. A replica can restore them, with repair --peer.',
        'CommitLog 文件还没分发就被删除了，或中间有缺口。可用 repair --peer 从副本恢复。',
      ),
      tie: (_, store) => store.logSpan(),
    },
    {
      when: (line) => line.has('index') && line.int('index') < 0n,
      ...EXPIRED,
      meaning: say(
        'Something asked for byte <#request>, before the oldest file. What it wanted has expired.',
        '有请求读取第 <#request> 字节，位于最早的文件之前。它要的内容已过期。',
      ),
    },
    {
      when: (line) => line.has('index') && (line.int('bytes') % UNIT !== 0n || line.isOn(TIMER_THREAD) === false),
      meaning: say(
        'Something asked for byte <#request>, beyond the last file of the log or of a queue.',
        '有请求读取第 <#request> 字节，超出了 CommitLog 或队列的最后一个文件。',
      ),
      advice: say(
        'Check for a unit, a cursor or a consumer offset beyond the data.',
        '请检查是否有队列条目、投递位点或消费位点超出了数据范围。',
      ),
    },
    {
      when: (line) => line.has('last') && line.int('request') === line.int('last'),
      verdict: 'harmless',
      meaning: say(
        'A file is exactly full, at byte <#last>, and the next has not been created yet.',
        '某个文件恰好在第 <#last> 字节写满，下一个文件还没创建。',
      ),
    },
    {
      when: (line) => line.int('request') === 0n && /^(Flush|Commit|GroupCommit)/.test(line.line.thread ?? ''),
      verdict: 'harmless',
      meaning: say(
        'The first flush began at byte 0, and the files begin at <#first>, as on a new slave.',
        '首次刷盘从第 0 字节开始，而文件从 <#first> 开始。新的 Slave 会这样。',
      ),
    },
    {
      when: (line) => line.has('first') && line.int('request') < line.int('first'),
      meaning: say(
        'Something asked for byte <#request>, but the oldest file begins at <#first>. What it wanted has expired.',
        '有请求读取第 <#request> 字节，但最早的文件从 <#first> 开始。它要的内容已过期。',
      ),
      ...EXPIRED,
    },
    {
      when: (line) => line.has('last') && isAbove(line) && isOfQueue(line) && line.isOn(TIMER_THREAD) !== false,
      by: ['request'],
      ...STALLED,
      meaning: (line) =>
        say(
          `${asCursor(line)} A delay level with that cursor delivers nothing, so its delayed messages and retries are stuck.`,
          `${asCursor(line)}投递位点为该值的延迟级别不会投递，其延迟消息和重试消息都卡住了。`,
        ),
      place: (line) => ({ queueOffset: cursorOf(line) }),
      tie: levelWithCursor,
    },
    {
      when: (line) => !line.has('last') && isOfQueue(line),
      by: ['request'],
      meaning: (line) =>
        say(
          `${asCursor(line)} If that is far above lastOffset, a delay level has stalled.`,
          `${asCursor(line)}如果它远大于 lastOffset，说明某个延迟级别卡住了。`,
        ),
      place: (line) => ({ queueOffset: cursorOf(line) }),
      tie: levelWithCursor,
    },
    {
      when: (line) => line.has('last') && isAbove(line) && isOfQueue(line),
      meaning: (line) =>
        say(
          `${asCursor(line)} The thread is not the one that delivers delayed messages.`,
          `${asCursor(line)}该线程不是投递延迟消息的线程。`,
        ),
      advice: say(
        'Check for a cursor or a consumer offset beyond its queue.',
        '请检查是否有投递位点或消费位点超出了队列。',
      ),
    },
    {
      when: (line) => line.has('last') && isAbove(line),
      meaning: say(
        "Something asked for physical offset <#request>, but the log's files end at <#last>.",
        '有请求读取物理偏移量 <#request>，但 CommitLog 文件只到 <#last>。',
      ),
      advice: say(
        "Harmless for a query by another broker's message id. Otherwise a queue or the index points past the log.",
        '如果是用另一个 Broker 的消息 id 查询，没有影响。否则说明队列或 IndexFile 指向了 CommitLog 之外。',
      ),
      tie: (line, store) => store.position(line.int('request')),
    },
  ],
};

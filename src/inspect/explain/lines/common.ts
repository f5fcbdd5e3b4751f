import { say } from '../../../formats/voice.js';
import type { Case, Rule } from '../rule.js';

export const WHOLE_LINE = say('Give the whole line, or check the store.', '请提供完整的日志行，或检查存储。');
export const SEE_EXCEPTION = say('The exception after the line says why.', '原因见该行之后的异常。');
export const NO_MORE_STARTS = say(
  'Stop the supervisor: a start that fails can empty the offset tables.',
  '请先停掉守护程序：启动失败可能清空位点表。',
);
export const FREE_SPACE = say(
  'Make room outside the store, or grow the disk. Delete no store file. A lower fileReservedTime deletes messages that are unread or still to be delivered too, so first see what is still needed.',
  '请在存储目录之外腾出空间，或扩容磁盘。不要删除任何存储文件。调低 fileReservedTime 也会删掉未消费或待投递的消息，所以请先查看哪些文件仍然需要。',
);
export const KEEP_REPLICA = say(
  'Do not empty this replica or promote it: first see what only one of the two has.',
  '不要清空这个副本，也不要把它提升为 Master：先查看哪些消息只在其中一方存在。',
);

export const COMPARE = ['compare', '/path/to/other/store'] as const;

/** For a pattern with the physical offset `offset`. */
export const AT_POSITION = {
  place: (line) => ({ physicalOffset: line.int('offset') }),
  tie: (line, store) => store.position(line.int('offset')),
} satisfies Case;

export const IN_LOG = { tie: (_, store) => store.logSpan() } satisfies Case;

/** For a pattern with `topic`. */
export const OF_TOPIC = { by: ['topic'], place: (line) => ({ topic: line.text('topic') }) } satisfies Case;

/** For a pattern with `topic` and `queue`. */
export const OF_QUEUE = {
  by: ['topic', 'queue'],
  place: (line) => ({ topic: line.text('topic'), queueId: Number(line.int('queue')) }),
  tie: (line, store) => store.queue(line.text('topic'), Number(line.int('queue'))),
} satisfies Case;

/** For lines that name a record by the id that holds its physical offset. */
export const TRACE_BY_ID = {
  pattern: /(?:msgId|messageId is|offsetId\))(?:[= ]|: )(?<id>[0-9A-F]{32}|[0-9A-F]{56})\b/,
  next: ['trace', '<:id>'],
  tie: (line, store) => store.position(BigInt(`0x${line.text('id').slice(-16)}`)),
} satisfies Partial<Rule>;

/** For lines that print a message with its properties. */
export const TRACE_BY_KEY = {
  pattern: /\bUNIQ_KEY=(?<key>\w{1,64})/,
  next: ['trace', '<:key>'],
} satisfies Partial<Rule>;

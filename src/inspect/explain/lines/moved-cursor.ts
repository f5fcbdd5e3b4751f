import { say } from '../../../formats/voice.js';
import { number } from '../../../text/wording.js';
import { pattern, type Case, type Rule, type Sighting } from '../rule.js';
import { WHOLE_LINE } from './common.js';

// A start logs each move twice: once with the level and the new cursor, once with the queue and its bounds.
const levelOf = (line: Sighting) => Number(line.has('level') ? line.int('level') : line.int('queue') + 1n);
const cursorOf = (line: Sighting) => line.int(line.has('from') ? 'from' : 'offset');

function targetOf(line: Sighting): bigint {
  if (line.has('to')) return line.int('to');
  return line.int(line.has('max') && (!line.has('min') || cursorOf(line) > line.int('max')) ? 'max' : 'min');
}

const moved = (line: Sighting) =>
  say(
    `The broker moved the cursor of level ${levelOf(line)} from ${number(cursorOf(line))} to ${number(targetOf(line))}`,
    `Broker 把延迟级别 ${levelOf(line)} 的投递位点从 ${number(cursorOf(line))} 改到了 ${number(targetOf(line))}`,
  );

const OF_LEVEL: Case = {
  by: (line) => `${levelOf(line)} ${cursorOf(line)}`,
  place: (line) => ({ level: levelOf(line), queueOffset: cursorOf(line) }),
  tie: (line, store) => store.level(levelOf(line)),
};

export const MOVED_CURSOR: Rule = {
  lines: 'correct delay offset | schedule CQ offset invalid',
  verdict: 'depends',
  meaning: say(
    "A delay level's cursor lay outside its queue, and the broker moved it. Moved down on a master, it skips the level's backlog.",
    '某个延迟级别的投递位点在队列范围之外，Broker 已修正它。在 Master 上往小调，会跳过该级别堆积的消息。',
  ),
  advice: WHOLE_LINE,
  pattern: pattern`delayLevel <#level> \] from <#from> to <#to>|offset=<#offset>(?=, cqM)(?:, cqMinOffset=<#min>)?(?:, cqMaxOffset=<#max>)?, queueId=<#queue>`,
  cases: [
    {
      // Only a slave loads cursors on this thread, each time that it has copied its master's.
      when: (line) => line.isSlave || line.isOn('BrokerControllerScheduledThread') === true,
      verdict: 'harmless',
      meaning: say(
        "A slave fitted its master's delay cursors to its own queues. A slave delivers nothing.",
        'Slave 按自己的队列调整了来自 Master 的延迟投递位点。Slave 不投递延迟消息。',
      ),
    },
    {
      ...OF_LEVEL,
      when: (line) => targetOf(line) === 0n,
      meaning: (line) => say(`${moved(line)}, because its queue is empty.`, `${moved(line)}，因为它的队列是空的。`),
      advice: say(
        'Harmless if nothing was waiting at that level. If its queue was deleted, what waited is in the log only.',
        '如果该级别没有待投递的消息，没有影响。如果队列被删除过，待投递的消息只剩在 CommitLog 中。',
      ),
    },
    {
      ...OF_LEVEL,
      when: (line) => targetOf(line) < cursorOf(line),
      verdict: 'needs-action',
      meaning: (line) =>
        say(
          `${moved(line)}, the end of its queue. Whatever was waiting there has been skipped.`,
          `${moved(line)}，即队列末尾。原先待投递的消息都被跳过了。`,
        ),
      advice: say(
        'Skipped messages can be recovered until retention removes them. Read the plan, stop the broker, then run it without --dry-run. On a slave, nothing is needed.',
        '被过期清理删除之前，跳过的消息可以找回。请先阅读计划，停掉 Broker，再去掉 --dry-run 执行。Slave 上无需处理。',
      ),
      next: ['repair-delay', '--recover-skipped', '--dry-run'],
      tie: (line, store) => {
        const [tie, recovery] = [store.level(levelOf(line)), store.recovery()];
        if (recovery === undefined) return tie;
        const advice = say(
          'If that repair came after this line, nothing more is needed. Check that none is still skipped.',
          '如果那次修复在这一行之后，就无需再处理。请确认已没有被跳过的消息。',
        );
        return { ...tie, inStore: `${tie.inStore} ${recovery}`, instead: { verdict: 'depends', advice } };
      },
    },
    {
      ...OF_LEVEL,
      meaning: (line) =>
        say(
          `${moved(line)}, the start of its queue, past ${number(targetOf(line) - cursorOf(line))} queue offsets whose records are no longer in the log.`,
          `${moved(line)}，即队列起点，越过了 ${number(targetOf(line) - cursorOf(line))} 个位点，它们的记录已不在 CommitLog 中。`,
        ),
      advice: say(
        'If they were waiting, they expired undelivered. If the cursor had been lost, the rest are delivered again.',
        '如果这些消息当时还在等待，它们未投递就过期了。如果是投递位点丢了，其余消息会被重复投递。',
      ),
    },
  ],
};

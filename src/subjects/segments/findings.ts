import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'segment-stray-file': {
    severity: 'error',
    meaning: say(
      'A log or queue folder holds something that is not one of its files.',
      'CommitLog 或队列目录中有不属于它的内容。',
    ),
    consequence: say('The broker takes every entry there for a segment.', 'Broker 会把那里的每一项都当作数据文件。'),
    remedy: say('Take it into quarantine.', '把它移入隔离区。'),
  },
  'segment-wrong-size': {
    severity: 'error',
    meaning: say(
      'A log or queue file differs in size from the others, or its name does not fit that size.',
      '某个 CommitLog 或队列文件的大小与其他文件不同，或文件名与该大小不符。',
    ),
    consequence: say('The broker does not load it.', 'Broker 不会加载它。'),
    remedy: say(
      'Take it into quarantine if it holds nothing, and otherwise bring it to its size.',
      '如果它没有内容，就移入隔离区；否则把它调整到正确的大小。',
    ),
  },
  'segment-unused': {
    severity: 'error',
    meaning: say(
      "A queue's last file has no unit, and the log has no record for it.",
      '某个队列的最后一个文件没有条目，CommitLog 中也没有对应的记录。',
    ),
    consequence: say(
      'The broker takes its zeros for a unit. 5.x then skips the whole queue if a log file has expired, or does not start.',
      'Broker 会把其中的全零当作条目。如果已有 CommitLog 文件过期，5.x 会跳过整个队列，或无法启动。',
    ),
    remedy: say(
      'Take it into quarantine before the next start. Nothing is lost.',
      '在下次启动之前把它移入隔离区。不会丢失任何内容。',
    ),
  },
  'segment-duplicate': {
    severity: 'error',
    meaning: say('Two log folders hold a file of the same name.', '两个 CommitLog 目录中有同名文件。'),
    consequence: say(
      'The broker loads both. It may read from the wrong one, write to it, or cut the log there as it starts.',
      'Broker 会把两个都加载。它可能读写错误的那个，或在启动时把 CommitLog 截断在那里。',
    ),
    remedy: say(
      'Check that both folders belong to this store, then move the copy that is stale or all zeros away.',
      '确认两个目录都属于这份存储，再把过时的或全为零的那份移走。',
    ),
  },
  'segment-size-setting': {
    severity: 'error',
    meaning: say('The file size in broker.conf is not that of the files.', 'broker.conf 中的文件大小与实际文件不符。'),
    consequence: say('The broker does not load them.', 'Broker 不会加载这些文件。'),
    remedy: say('Correct the setting. Leave the files as they are.', '请改正配置。文件保持原样。'),
  },
});

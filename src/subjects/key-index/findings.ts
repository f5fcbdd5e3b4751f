import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

const REBUILD = say(
  'Stop the broker, and rebuild that part of the index from the log.',
  '停掉 Broker，根据 CommitLog 重建这部分 IndexFile。',
);
const NOT_FOUND = say(
  'A query by key or message id misses those messages. Consumers are not affected.',
  '按 Key 或消息 id 查询时找不到这些消息。消费者不受影响。',
);

export const { FINDINGS, finding } = defineFindings({
  'index-beyond-log': {
    severity: 'warning',
    meaning: say('An index file ends beyond the end of the log.', '某个 IndexFile 的末尾超出了 CommitLog 末尾。'),
    consequence: say(
      'The broker indexes no new message until the log has grown past that offset, so no query finds them.',
      'CommitLog 增长到该偏移量之前，Broker 不会为新消息建索引，所以查询不到它们。',
    ),
    remedy: say('Stop the broker, and trim the index to the log.', '停掉 Broker，按 CommitLog 截断 IndexFile。'),
  },
  'index-file-missing': {
    severity: 'warning',
    meaning: say(
      'An index file is absent, although the store shows that one covered that part of the log.',
      '某个 IndexFile 不见了，而存储表明这段 CommitLog 曾有索引。',
    ),
    consequence: NOT_FOUND,
    remedy: REBUILD,
  },
  'index-incomplete': {
    severity: 'info',
    meaning: say(
      'Part of the log is in no index file, as after a crash, or a time with messageIndexEnable=false.',
      '部分 CommitLog 不在任何 IndexFile 中。崩溃之后，或曾设置 messageIndexEnable=false，就会这样。',
    ),
    consequence: NOT_FOUND,
    remedy: say('None is needed, unless you want to look those messages up.', '无需处理，除非你要查询这些消息。'),
  },
  'index-damaged': {
    severity: 'warning',
    meaning: say(
      'An index file has the wrong size, a bad header, a broken chain, or entries that match no record.',
      '某个 IndexFile 大小不对、文件头有误、哈希链断裂，或有条目对不上任何记录。',
    ),
    consequence: say(
      'A query by key or message id can miss messages, or fail. Consumers are not affected.',
      '按 Key 或消息 id 查询可能漏掉消息或失败。消费者不受影响。',
    ),
    remedy: REBUILD,
  },
  'index-stray-file': {
    severity: 'error',
    meaning: say('Something in index/ is not an index file.', 'index/ 中有不是 IndexFile 的内容。'),
    consequence: say(
      'The broker takes whatever has a number for a name for an index file. A folder can stop its start.',
      'Broker 把所有以数字命名的内容都当作 IndexFile。如果是目录，可能导致启动失败。',
    ),
    remedy: say('Move it out of the folder.', '把它移出该目录。'),
  },
  'index-size-setting': {
    severity: 'warning',
    meaning: say(
      'broker.conf gives another maxHashSlotNum than the index files were written with.',
      'broker.conf 中的 maxHashSlotNum 与写入 IndexFile 时的不同。',
    ),
    consequence: say(
      'The broker misreads the files without complaint, and writes new keys over old ones.',
      'Broker 会错误地读取这些文件且不报错，并用新的 Key 覆盖旧的。',
    ),
    remedy: say('Set the value that the files have.', '改成这些文件实际使用的值。'),
  },
});

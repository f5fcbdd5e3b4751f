import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

const WRITE = say(
  'Stop the broker, and write a true checkpoint. The rest of the store must be sound for that.',
  '停掉 Broker，写入正确的 checkpoint。前提是存储的其余部分完好。',
);

export const { FINDINGS, finding } = defineFindings({
  'checkpoint-lost': {
    severity: 'warning',
    meaning: say('The checkpoint is missing, cut short or holds zeros.', 'checkpoint 缺失、被截短或全为零。'),
    consequence: say(
      'After a crash, recovery reads the whole log, and drops everything after the first bad record in it.',
      '崩溃之后，恢复过程会读取整个 CommitLog，并丢弃第一条坏记录之后的全部内容。',
    ),
    remedy: WRITE,
  },
  'checkpoint-beyond-log': {
    severity: 'warning',
    meaning: say(
      "The checkpoint holds a time well after that of the log's last record.",
      'checkpoint 中的时间远晚于 CommitLog 的最后一条记录。',
    ),
    consequence: say(
      'After a crash, recovery trusts queues and index files that may not have reached the disk.',
      '崩溃之后，恢复过程会信任可能尚未落盘的队列和 IndexFile。',
    ),
    remedy: say(
      `If the log is an old copy, restore the newer one. Otherwise: ${WRITE}`,
      `如果 CommitLog 是旧的拷贝，请恢复较新的那份。否则：${WRITE}`,
    ),
  },
});

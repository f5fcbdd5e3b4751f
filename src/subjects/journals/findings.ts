import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'repair-interrupted': {
    severity: 'error',
    meaning: say('A repair or an undo was cut off, or is still running.', '某次修复或撤销被中断了，或仍在运行。'),
    consequence: say(
      'The store may be half changed. A folder or a link in place of the lock file keeps the broker from starting.',
      '存储可能只改了一半。lock 文件被换成了目录或链接，以阻止 Broker 启动。',
    ),
    remedy: say('Run the repair again to finish it, or undo it.', '再次运行该修复以完成它，或者撤销它。'),
  },
  'repair-journal-unreadable': {
    severity: 'warning',
    meaning: say(
      'The journal of an earlier repair is damaged, or from a newer mqstore.',
      '之前某次修复的修复日志已损坏，或来自更新版本的 mqstore。',
    ),
    consequence: say(
      'The broker is not affected, but no repair or undo runs until it is dealt with.',
      'Broker 不受影响，但处理之前无法再执行修复或撤销。',
    ),
    remedy: say(
      "The repair's folder still holds the original files, under before/.",
      '该修复的目录中仍保存着原始文件，位于 before/ 下。',
    ),
  },
  'lock-is-a-folder': {
    severity: 'error',
    meaning: say('The lock is a folder, and no repair accounts for it.', 'lock 是一个目录，且与任何修复都无关。'),
    consequence: say('The broker does not start.', 'Broker 无法启动。'),
    remedy: say(
      'Once nobody is working on the store, move that folder out of the store.',
      '确认没有人在操作这份存储之后，把该目录移出存储目录。',
    ),
  },
});

import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'file-unreadable': {
    severity: 'error',
    meaning: say(
      'mqstore may not read a file or folder of the store. That is no sign of damage.',
      'mqstore 无权读取存储中的某个文件或目录。这并不表示它已损坏。',
    ),
    consequence: say(
      'It is not checked, nor is anything that depends on it. A broker that may not read it either can fail to start.',
      '它和依赖它的内容都未经检查。如果 Broker 同样无权读取，可能无法启动。',
    ),
    remedy: say(
      'Get access as the finding says, or run verify as root.',
      '请用 Broker 的用户或 root 运行 verify；如果是属主不对，请执行细节行给出的 chown。',
    ),
  },
  'store-not-writable': {
    severity: 'error',
    meaning: say("The broker's user may not write to part of the store.", 'Broker 的用户对存储的一部分没有写权限。'),
    consequence: say(
      'The broker opens every file for writing. It does not start, or fails when it next needs a new file.',
      'Broker 以写方式打开每个文件。它会无法启动，或在下次需要新文件时出错。',
    ),
    remedy: say(
      "Stop the broker, and run the command as root, before any repair. mqstore changes no file's owner or mode.",
      '停掉 Broker，在任何修复之前以 root 执行该命令。mqstore 不会修改文件的属主或权限。',
    ),
  },
});

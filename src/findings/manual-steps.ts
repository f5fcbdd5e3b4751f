// Manual steps that several findings share. Every replica of a group may be given the same one at the same time, so
// each must be safe when it is taken on all of them.

import path from 'node:path';
import type { Obstacle, Remedy } from './finding.js';
import { say } from '../formats/voice.js';

export const ASK_THE_GROUP = say(
  'Do not start this broker. Run `mqstore compare` with the stores of all replicas: it prints what to run on each, with --peer.',
  '不要启动这个 Broker。把所有副本的存储交给 `mqstore compare`：它会给出每个副本要执行的命令（带 --peer）。',
);

export const EMPTY_IT = say(
  'The last resort is repair --empty, with each other replica as a --peer: the broker then copies all anew.',
  '最后的办法是 repair --empty，并把其他每个副本都用 --peer 指定：之后 Broker 会重新全量同步。',
);

export const RAISE_SIZE_LIMIT = say(
  'If it has outgrown maxMessageSize, raise that in the broker.conf of every replica, and keep it so.',
  '如果它超过了 maxMessageSize，请在每个副本的 broker.conf 中调高该值，并一直保持。',
);

const SEND_SKIPPED_AGAIN = say(
  'Export them from one replica to a file, and send that to the running broker with `mqstore resend FILE --namesrv HOST:PORT`.',
  '从一个副本把它们导出到文件，再用 `mqstore resend FILE --namesrv HOST:PORT` 发给运行中的 Broker。',
);

/** A slave copies its master's tables within seconds of a start, also the empty ones. */
export const FROM_REPLICA = say(
  'Before the master starts, copy a sound file of that name from a replica or a backup over the file and its .bak.',
  '在 Master 启动之前，从副本或备份复制一份完好的同名文件，覆盖该文件及其 .bak。',
);

export const BACKUP_OR_REPLICA = say(
  `Copy the .bak over the file, if that still has the entries. Otherwise: ${FROM_REPLICA}`,
  `如果 .bak 中还有这些条目，用它覆盖该文件。否则：${FROM_REPLICA}`,
);

export const BEFORE_A_STEP = say(
  'Work with the broker stopped, and keep a copy of what you change.',
  '操作时 Broker 必须已停止，并为要改动的内容保留一份拷贝。',
);

/** For a finding that a repair puts right on other stores. */
export function byHand(step: string): Remedy {
  return {
    remedy: say(
      `mqstore cannot repair that on this store as it is. ${BEFORE_A_STEP} ${step}`,
      `按这份存储的现状，mqstore 无法修复该问题。${BEFORE_A_STEP}${step}`,
    ),
  };
}

/** No broker lists the store's top folder. The prefix keeps a file named `abort` from counting as one. */
export function moveStray(root: string, file: string): Remedy {
  const paths = [path.resolve(root, file), path.join(root, `stray-${file.replaceAll(/[/\\:]/g, '-')}`)];
  return { ...byHand(say('Move it out of its folder.', '把它移出所在的目录。')), shell: [['mv', '-i', ...paths]] };
}

/** Damage can hide a delivery, and the message would then be sent twice. */
export const EXPORT_SKIPPED = {
  instead: {
    remedy: SEND_SKIPPED_AGAIN,
    run: { command: 'dump', flags: ['--undelivered', '--fate', 'skipped', '--json'] },
  },
  needsLog: true,
} satisfies Partial<Obstacle>;

export const NAME_OTHER_FOLDER = say(
  'If the files are in another folder, name it with --conf or --log-dir.',
  '如果文件在其他目录，请用 --conf 或 --log-dir 指定。',
);

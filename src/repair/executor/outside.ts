// A repair writes outside the store only where the user has said that the folder is this store's.

import path from 'node:path';
import { refusal, RefusalError } from '../../plan/refusal.js';
import type { StoreLayout } from '../../store/layout.js';
import { foldersOutside, isOfOtherSystem, unnamedFolders, type Writes } from '../../store/outside.js';
import { realPath } from '../../store/platform.js';
import { commandLine, shellWord } from '../../text/commands.js';
import { excerpt } from '../../text/wording.js';
import { say, type Said } from '../../formats/voice.js';

const IF_A_COPY = say(
  "if this is a copy, that would change the original's log or other files",
  '如果这是一份拷贝，就会改动原件的 CommitLog 或其他文件',
);

/** `reason` ends where the command line begins, so that the CLI can give the one that was typed. */
export class OutsideRefusal extends RefusalError {
  constructor(
    readonly reason: Said,
    readonly flags: readonly string[],
    readonly line: string,
  ) {
    super('log-dir-not-named', `${reason} ${line}`);
  }
}

export const flagsNaming = (dirs: readonly string[]) => dirs.flatMap((dir) => ['--log-dir', dir]);

const listed = (dirs: readonly string[]) => dirs.map(shellWord).join(' and ');

export function requireNamedDirs(layout: StoreLayout, writes: Writes, command: string): void {
  const { root, confFile, namedDirs } = layout;
  const { repair } = writes;
  const subject = repair ? say(`Repair ${repair.id}`, `修复 ${repair.id} `) : say('This', '这');
  const foreign = writes.changes.find((change) => isOfOtherSystem(change.path));
  if (foreign) {
    const message = say(
      `${subject} changes files outside the store, in ${excerpt(path.win32.dirname(foreign.path))}, which is a path of another system. Finish or undo it on the host where it was made.`,
      `${subject}会改动存储目录之外 ${excerpt(path.win32.dirname(foreign.path))} 中的文件，而这是另一种系统的路径。请在执行它的那台主机上完成或撤销它。`,
    );
    throw refusal('log-dir-not-named', message);
  }
  const unnamed = unnamedFolders(layout, writes);
  if (unnamed.length === 0) return;
  const { store = realPath(root) } = repair?.journal ?? {};
  const origin =
    store === realPath(root)
      ? say('Nothing shows whose they are', '无法判断它们属于谁')
      : say(`It was made on ${excerpt(store)}`, `它是在 ${excerpt(store)} 上执行的`);
  const reason = say(
    `${subject} changes files outside the store, in ${listed(unnamed)}. ${origin}: ${IF_A_COPY}. A copy needs folders of its own, as \`cp -aL\` makes of links. If they are this store's, say so:`,
    `${subject}会改动存储目录之外 ${listed(unnamed)} 中的文件。${origin}：${IF_A_COPY}。拷贝需要有自己的目录，\`cp -aL\` 会把链接复制成目录。如果它们确实属于这份存储，请这样声明：`,
  );
  const flags = flagsNaming(unnamed);
  // Any writing command finishes a repair, and `reset-offsets` would want its flags again.
  const name = repair && command === 'reset-offsets' ? 'repair' : command;
  throw new OutsideRefusal(reason, flags, commandLine(name, root, { conf: confFile, logDirs: namedDirs }, ...flags));
}

/** Every folder outside the store that is written to, for a plan to print. */
export function notesOnOutside(layout: StoreLayout, writes: Writes): string[] {
  return foldersOutside(layout, writes).map(({ dir, isNamed }) => {
    const note = say(`This writes outside the store, in ${shellWord(dir)}`, `这会写入存储目录之外的 ${shellWord(dir)}`);
    return isNamed
      ? `${note}.`
      : say(
          `${note}: ${IF_A_COPY}. If that folder is this store's, name it with --log-dir.`,
          `${note}：${IF_A_COPY}。如果该目录属于这份存储，请用 --log-dir 指定它。`,
        );
  });
}

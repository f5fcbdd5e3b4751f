import path from 'node:path';
import { posixWord } from '../formats/safe-text.js';
import type { StoreLayout, StoreOptions } from '../store/layout.js';
import { isWindows } from '../store/platform.js';
import type { Role } from '../store/replication.js';
import { say } from '../formats/voice.js';

/** The options that told us about a store. A command that we suggest repeats them, since it will need them too. */
export interface Given extends StoreOptions {
  role?: Role;
}

/** A store, as the user named it. */
export interface Named {
  layout: Pick<StoreLayout, 'root'>;
  given: Given;
}

export function commandFor({ layout, given }: Named, command: string, ...rest: string[]): string {
  return commandLine(command, layout.root, given, ...rest);
}

export function commandLine(command: string, root: string, given: Given, ...rest: string[]): string {
  const { conf, logDirs = [] } = given;
  const role = command === 'undo' ? undefined : given.role;
  return [
    'mqstore',
    command,
    root,
    ...(conf === undefined ? [] : ['--conf', path.resolve(conf)]),
    ...logDirs.flatMap((dir) => ['--log-dir', path.resolve(dir)]),
    ...(role === undefined ? [] : ['--role', role]),
    ...rest,
  ]
    .map(shellWord)
    .join(' ');
}

/** For a store that is taken for a copy. It may be the true one at another path, with an old log left in it. */
export function whyPassedOver({ passedOver }: StoreLayout): string {
  const dirs = passedOver.map(shellWord);
  const flags = dirs.map((dir) => `--log-dir ${dir}`).join(' ');
  return say(
    `The conf has log files in ${dirs.join(' and ')}, but its root is not this store, which has its own. If this is no copy and its broker uses those, add ${flags}.`,
    `配置文件把 CommitLog 文件放在 ${dirs.join(' 和 ')}，但其根目录不是这份存储，而这份存储有自己的 CommitLog。如果这不是拷贝，且它的 Broker 使用那些目录，请加上 ${flags}。`,
  );
}

/** Quotes an argument of a suggested command, where it needs it. It may be text from a store, and must stay text. */
export function shellWord(word: string): string {
  return isWindows() ? windowsWord(word) : posixWord(word);
}

/** What cmd.exe or PowerShell acts on between double quotes. PowerShell takes curly quotes for straight ones. */
const LIVE_IN_QUOTES = /["\u201c-\u201e`%\p{Cc}]|\$(?![\\/]|$)/gu;

/** The broker's own prefixes name no variable, and at its prompt cmd.exe leaves such a name as it is. */
const BROKERS_PREFIX = /^([^%]*)(%(?:RETRY|DLQ|LMQ)%[\w|\\/.+@-]*)$/;

/** We cannot tell into which of the two shells it will be pasted, so it must be harmless in both. */
function windowsWord(word: string): string {
  if (/^[\w+:\\./-]+$/.test(word)) return word;
  const [, head = word, tail = ''] = BROKERS_PREFIX.exec(word) ?? [];
  const tamed = head.replace(LIVE_IN_QUOTES, '?');
  // Only PowerShell reads single quotes. To cmd.exe this is some other name, and nothing more.
  if (tamed !== head && !/["%&|<>^\p{Cc}]/u.test(word)) return `'${word.replace(/['\u2018-\u201b]/g, '$&$&')}'`;
  // A program takes a backslash before the closing quote for an escape.
  return `"${(tamed + tail).replace(/\\+$/, '$&$&')}"`;
}

import { Option, type Command } from 'commander';
import type { Role } from '../../analysis/survey.js';
import { MqstoreError } from '../../formats/errors.js';
import type { ExplainInput } from '../../inspect/explain/explain.js';
import { ifPossible } from '../../store/errors.js';
import { statOf } from '../../store/read.js';
import { withProgress } from '../progress.js';
import { renderExplanation } from '../render-explain.js';
import type { CommonFlags, Session } from '../session.js';
import { printJson } from '../terminal.js';

interface Flags extends CommonFlags {
  store?: string;
  conf?: string;
  logDir?: string[];
  role?: Role;
}

const HELP = `
A broker's logs are in ~/logs/rocketmqlogs: give store.log, storeerror.log and broker.log.
What needs action comes first, with the command to run next.

Examples:
  mqstore explain delay-offset-beyond-queue
  mqstore explain 'Offset not matched. Request offset: 509548460, firstOffset: 0, lastOffset: 6000000'
  mqstore explain store.log storeerror.log broker.1.log.gz --store /data/store
  tail -n 100000 store.log | mqstore explain`;

export function addExplain(program: Command, session: Session): void {
  program
    .command('explain')
    .description("say what a finding code or a broker's log means, and what to run next")
    .argument('[what...]', 'a finding code, a log line, or log files, gzipped or not (default, or -: stdin)')
    .option('--json', 'print one JSON document')
    .option('--tz <zone>', 'the zone in which the log was written, such as Asia/Shanghai or +08:00')
    .option('--store <dir>', "the broker's store, to tie lines to its levels, queues and files")
    .option('--conf <file>', "with --store: the broker's broker.conf, for log folders and role")
    .option(
      '--log-dir <dir>',
      "with --store: another folder of the store's log files (repeatable)",
      (dir, dirs?: string[]) => [...(dirs ?? []), dir],
    )
    .addOption(new Option('--role <role>', "the broker's role").choices(['master', 'slave']))
    .addHelpText('after', HELP)
    .action(async (words: string[], { store: given, conf, logDir, role, tz }: Flags) => {
      const input = inputOf(words);
      const store = given === undefined ? undefined : session.openWith(given, conf, false);
      const { explain } = await import('../../inspect/explain/explain.js');
      const report = await withProgress((onProgress) =>
        explain(input, { store, conf, logDirs: logDir, role, timeZone: tz, onProgress }),
      );
      if (session.json) printJson({ ok: true, ...report });
      else renderExplanation(report);
    });
}

/** Words are files if each is one, or looks meant as one. Otherwise they are a line that was pasted without quotes. */
function inputOf(words: string[]): ExplainInput[] {
  if (words.length === 0 && !process.stdin.isTTY) return [process.stdin];
  if (words.every((word) => word.trim() === '')) {
    throw new MqstoreError('usage', 'Give a finding code, a log line or a log file. See mqstore explain --help.');
  }
  const statOfWord = (word: string) => ifPossible(() => statOf(word));
  const looksLikeFile = (word: string) => /^\S*(\/|\.(log|gz|txt|out)\b)\S*$|^[./~].*\.(log|gz)$/.test(word);
  if (!words.every((word) => word === '-' || looksLikeFile(word) || statOfWord(word))) {
    // A mistyped name among files must not turn them all into one line.
    const missing = words.filter((word) => word !== '-' && !statOfWord(word));
    if (missing.length > 1 || words.length === 1) return [words.join(' ')];
  }
  const folder = words.find((word) => word !== '-' && statOfWord(word)?.isDirectory());
  if (folder !== undefined) {
    throw new MqstoreError(
      'not-a-log',
      `${folder} is a folder. Give the log files in it, or if it is a store, put --store before it.`,
    );
  }
  return [...new Set(words)].map((word) => (word === '-' ? process.stdin : { path: word }));
}

import type { Command } from 'commander';
import { MqstoreError } from '../../formats/errors.js';
import { explain, type ExplainOptions } from '../../inspect/explain/explain.js';
import type { ExplainReport } from '../../inspect/explain/report.js';
import { ifPossible } from '../../store/errors.js';
import { statOf } from '../../store/read.js';
import { shellWord } from '../../text/commands.js';
import { namesStore } from '../choose-store.js';
import { collect } from '../numbers.js';
import { renderExplanation } from '../render/explain.js';
import { roleOption, type Session, type StoreFlags } from '../session.js';
import { printJson } from '../terminal.js';
import { withTextInput } from '../text-input.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

interface Flags extends StoreFlags {
  store?: string;
  charset?: string;
}

const WHAT_TO_GIVE = say(
  'Give a finding code, a log line or a log file, or pipe a log in.',
  '请给出诊断码、一行日志或日志文件，或通过管道传入日志。',
);

const HELP = helpOf(
  say(
    `A broker's logs are in ~/logs/rocketmqlogs: give store.log, storeerror.log and broker.log.
What needs action comes first, with the command to run next.`,
    `Broker 的日志在 ~/logs/rocketmqlogs：请给出 store.log、storeerror.log 和 broker.log。
需要处理的排在最前，并附有下一步的命令。`,
  ),
  `
  mqstore explain delay-offset-beyond-queue
  mqstore explain 'Offset not matched. Request offset: 509548460, firstOffset: 0, lastOffset: 6000000'
  mqstore explain store.log storeerror.log broker.1.log.gz --store /data/store
  tail -n 100000 store.log | mqstore explain`,
);

export function addExplain(program: Command, session: Session): void {
  program
    .command('explain')
    .description(
      say(
        "say what a finding code or a broker's log means, and what to run next",
        '说明诊断码或 Broker 日志的含义，以及下一步执行什么',
      ),
    )
    .argument(
      '[what...]',
      say(
        'a finding code, a log line, or log files, gzipped or not (default, or -: stdin)',
        '诊断码、一行日志或日志文件，可以是 gzip 压缩的（默认或 -：标准输入）',
      ),
    )
    .option('--json', say('print one JSON document', '输出一个 JSON 文档'))
    .option(
      '--tz <zone>',
      say(
        'the zone in which the log was written, such as Asia/Shanghai or +08:00',
        '写日志时的时区，例如 Asia/Shanghai 或 +08:00',
      ),
    )
    .option(
      '--charset <name>',
      say("the log's charset, such as gbk (default: detected)", '日志的字符集，例如 gbk（默认：自动识别）'),
    )
    .option(
      '--store <dir>',
      say(
        "the broker's store, to tie lines to its levels, queues and files",
        'Broker 的存储，用于把日志行对应到延迟级别、队列和文件',
      ),
    )
    .option(
      '--conf <file>',
      say(
        "with --store: the broker's broker.conf, for log folders and role",
        '与 --store 同用：Broker 的 broker.conf，用于得知 CommitLog 目录和角色',
      ),
    )
    .option(
      '--log-dir <dir>',
      say(
        "with --store: another folder of the store's log files (repeatable)",
        '与 --store 同用：存储的另一个 CommitLog 目录（可重复）',
      ),
      collect,
    )
    .addOption(roleOption())
    .addHelpText('after', HELP)
    .action(async (args: string[], { store: named, conf, logDir, role, tz, charset }: Flags) => {
      const [words, given] = named === undefined ? takeStore(args) : [args, named];
      const store = given === undefined ? undefined : session.openWith(given, conf);
      const report = await explainWords(words, { store, conf, logDirs: logDir, role, timeZone: tz, charset });
      if (session.json) printJson({ ok: true, ...report });
      else renderExplanation(report);
    });
}

/** Other commands take the store as an argument. A word of a pasted line can name one too, so it must come last or first. */
function takeStore(args: string[]): [words: string[], store: string | undefined] {
  const at = [args.length - 1, 0].find((i) => namesStore(args[i] ?? ''));
  if (at === undefined) return [args, undefined];
  const [store, words] = [args[at]!, args.toSpliced(at, 1)];
  if (words.length === 0) {
    const advice = say(
      `To check it, run \`mqstore verify ${shellWord(store)}\`. To tie a log to it, put --store before it.`,
      `要检查它，请运行 \`mqstore verify ${shellWord(store)}\`。要把日志对应到它，请在它前面加上 --store。`,
    );
    throw new MqstoreError(
      'not-a-log',
      say(`${store} is a store, not a log. ${advice}`, `${store} 是存储，不是日志。${advice}`),
    );
  }
  return words.length === 1 || areFiles(words) ? [words, store] : [args, undefined];
}

function explainWords(words: string[], options: ExplainOptions): Promise<ExplainReport> {
  if (words.length > 0 && words.join('').trim() === '')
    throw new MqstoreError('usage', say(`The text is empty. ${WHAT_TO_GIVE}`, `文本是空的。${WHAT_TO_GIVE}`));
  if (!areFiles(words)) return explain(words.join(' '), options);
  const folder = words.find((word) => statOfWord(word)?.isDirectory());
  if (folder !== undefined) {
    const advice = say(
      'Give the log files in it, or if it is a store, put --store before it.',
      '请给出其中的日志文件；如果它是存储，请在它前面加上 --store。',
    );
    throw new MqstoreError('not-a-log', say(`${folder} is a folder. ${advice}`, `${folder} 是一个目录。${advice}`));
  }
  return withTextInput(words.includes('-') ? '-' : words[0], WHAT_TO_GIVE, (first, { onProgress }) => {
    const sources = [...new Set(words.length > 0 ? words : ['-'])];
    const inputs = sources.map((word) => (word === '-' ? (first as AsyncIterable<Uint8Array>) : { path: word }));
    return explain(inputs, { ...options, onProgress });
  });
}

const statOfWord = (word: string) => ifPossible(() => statOf(word));

/** Otherwise the words are a code, or a line that was pasted. One mistyped name among files leaves them files. */
function areFiles(words: string[]): boolean {
  const looksLikePath = (word: string) => /^\S*(\/|\.(log|gz|txt|out)\b)\S*$|^[./~].*\.(log|gz)$/.test(word);
  const others = words.filter((word) => word !== '-' && !looksLikePath(word) && !statOfWord(word));
  return others.length === 0 || (others.length === 1 && words.some(statOfWord));
}

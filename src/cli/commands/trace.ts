import type { Command } from 'commander';
import { MqstoreError } from '../../formats/errors.js';
import type { TraceReport } from '../../inspect/trace/report.js';
import { trace } from '../../inspect/trace/trace.js';
import { ifPossible } from '../../store/errors.js';
import { statOf } from '../../store/read.js';
import type { SurveyOptions } from '../../survey/survey.js';
import { commandLine, shellWord } from '../../text/commands.js';
import { parseZone } from '../../text/zone.js';
import { isTextLog, namesStore } from '../choose-store.js';
import { parseCount } from '../numbers.js';
import { renderTrace } from '../render/trace.js';
import { addCommand, addStoreFlags, EXIT, scanWith, surveyOptions, type Session, type StoreFlags } from '../session.js';
import { out, printJson } from '../terminal.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

const HELP = helpOf(
  say(
    `An id can be the client's msgId (UNIQ_KEY) or the broker's offsetMsgId. It starts
from the key index, and reads the whole log where that is not enough. It exits
with 1 if it finds no message.`,
    `id 可以是客户端的 msgId（UNIQ_KEY），也可以是 Broker 的 offsetMsgId。
先查 IndexFile，不够时再读取整个 CommitLog。找不到消息时以 1 退出。`,
  ),
  `
  mqstore trace 0A6F160300002A9F000000BACA44720C /data/store
  mqstore trace order-20871 /data/store --tz Asia/Shanghai
  mqstore trace 802,257,400,332 /data/store --json
  mqstore trace -- -key-with-a-dash /data/store`,
);

export function addTrace(program: Command, session: Session): void {
  const command = addCommand(
    program,
    'trace <id-or-key>',
    say('tell what happened to a message, and why it is stuck', '说明一条消息经历了什么，为什么卡住'),
  );
  command.registeredArguments[0]!.description = say(
    'a message id, a key or a physical offset',
    '消息 id、Key 或物理偏移量',
  );
  addStoreFlags(command)
    .option(
      '--limit <n>',
      say(
        'tell of this many messages where several have the key (default: 5, at most 100)',
        '多条消息有该 Key 时最多显示几条（默认：5，最多 100）',
      ),
      parseCount,
    )
    .option(
      '--scan',
      say('read the whole log, even if the key index could answer', '即使 IndexFile 能回答，也读取整个 CommitLog'),
    )
    .addHelpText('after', HELP)
    .action(
      async (first: string, second: string | undefined, flags: StoreFlags & { limit?: number; scan?: boolean }) => {
        const [query, given] = sortArguments(first, second);
        const zone = parseZone(flags.tz);
        const store = session.openWith(given, flags.conf);
        const report = await scanWith(flags, (options) =>
          trace(store, query, { ...options, limit: flags.limit, scan: flags.scan }),
        );
        session.exitCode = report.found ? EXIT.ok : EXIT.errors;
        if (session.json) printJson({ ok: report.found, ...report });
        else renderTrace(report, zone);
        if (!session.json && !report.found && report.givenUp.length === 0) suggestQueries(report, surveyOptions(flags));
      },
    );
}

const IDS_SUGGESTED = 10;

/** Every other command takes the store first, so that order is taken too where it can mean nothing else. */
function sortArguments(first: string, second: string | undefined): [query: string, store: string | undefined] {
  if (!namesStore(first)) return [first, second];
  if (second !== undefined) return ifPossible(() => statOf(second)) ? [first, second] : [second, first];
  // Without a slash it may well be a key, such as `store`.
  if (!first.includes('/')) return [first, undefined];
  throw new MqstoreError('usage', `${first} is a store. Give the id or key of a message before it.`);
}

/** A key can hold any character, so what was pasted along with it is dropped only in a suggestion. */
function suggestQueries({ query, store }: TraceReport, options: SurveyOptions): void {
  if (isTextLog(query)) {
    out.line('That is the name of a text log. To read it:');
    out.command(`mqstore explain ${shellWord(query)} --store ${shellWord(store)}`);
    return;
  }
  const ids = query.match(/(?<![\da-z])[\da-f]{32,56}(?![\da-z])/gi);
  const bare = query.replace(/^[\s"'`“‘[({<]+|[\s"'`”’\])}>,;.，。]+$/g, '');
  const likely = [...new Set(ids ?? [bare])].filter((each) => each !== query && /^[^-]/.test(each));
  if (likely.length === 0) return;
  out.line('Other text may have been pasted along with the id or key. Without it:');
  for (const each of likely.slice(0, IDS_SUGGESTED)) out.command(commandLine('trace', each, options, store));
}

import { Command, CommanderError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { MqstoreError } from '../formats/errors.js';
import { RefusalError } from '../plan/refusal.js';
import { OutsideRefusal } from '../repair/executor/outside.js';
import { explain } from '../store/errors.js';
import { shellWord } from '../text/commands.js';
import { addCompare } from './commands/compare.js';
import { addDump } from './commands/dump.js';
import { addExplain } from './commands/explain.js';
import { addInfo } from './commands/info.js';
import { addKafkaLatency } from './commands/kafka-latency.js';
import { addRepairDelay } from './commands/repair-delay.js';
import { addRepair } from './commands/repair.js';
import { addResetOffsets } from './commands/reset-offsets.js';
import { addTrace } from './commands/trace.js';
import { addTraffic } from './commands/traffic.js';
import { addUndo } from './commands/undo.js';
import { addVerify } from './commands/verify.js';
import { EXIT, INTERRUPTED, Session } from './session.js';
import { Lines, printJson } from './terminal.js';
import { addResend } from './commands/resend.js';
import { LANGUAGES, say } from '../formats/voice.js';
import { helpOf, SHOW_HELP, HELP_STYLE } from './help.js';
import { addCompletion } from './commands/completion.js';

/** Runs one command line, and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  for (const stream of [process.stdout, process.stderr]) stream.on('error', onOutputError);

  const session = new Session(args.includes('--json'));
  const program = createProgram(session);
  try {
    await program.parseAsync(args, { from: 'user' });
    return session.exitCode;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.ok;
    const command = program.commands.find((each) => each.name() === args[0]);
    const help = command ? `mqstore ${command.name()} --help` : 'mqstore --help';
    return report(asTyped(explain(error), args), session, help);
  }
}

/** A reader that has gone away is no failure. Output that cannot be written is, but must not stop a repair midway. */
function onOutputError(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') process.once('exit', () => (process.exitCode = EXIT.couldNotRun));
}

/** The library knows only the flags that tell it about the store. The command that would do has all the others too. */
function asTyped(error: unknown, [name = '', ...rest]: string[]): unknown {
  if (!(error instanceof OutsideRefusal)) return error;
  const typed = rest.filter((word) => word !== '--json');
  const end = typed.includes('--') ? typed.indexOf('--') : typed.length;
  const words = ['mqstore', name, ...typed.toSpliced(end, 0, ...error.flags)];
  return new OutsideRefusal(error.reason, error.flags, words.map(shellWord).join(' '));
}

function report(error: unknown, session: Session, help: string): number {
  const { code, message } = describe(error, help);
  const isRefusal = error instanceof RefusalError;
  const unfinished = error instanceof Error && 'unfinished' in error ? true : undefined;
  const errors = new Lines(process.stderr);
  const document = { ...session.known, ok: false, error: { code, message, unfinished } };
  if (session.json) printJson(document, session.printsLines ? '' : undefined);
  else if (error instanceof OutsideRefusal) {
    errors.paragraph(say('Refused: ', '已拒绝：'), error.reason);
    errors.line(`  ${error.line}`);
  } else errors.paragraph(isRefusal ? say('Refused: ', '已拒绝：') : 'mqstore: ', message);
  return isRefusal ? EXIT.refused : error === INTERRUPTED ? EXIT.interrupted : EXIT.couldNotRun;
}

function describe(error: unknown, help: string): { code: string; message: string } {
  if (error instanceof MqstoreError) return error;
  if (error instanceof CommanderError) {
    const cause =
      error.code === 'commander.help'
        ? say('Give a command', '请给出一个命令')
        : error.message.replace(/^error: |\.$/g, '');
    return {
      code: 'usage',
      message: say(`${cause.replaceAll('\n', ' ')}. See ${help}.`, `${cause.replaceAll('\n', ' ')}。请参见 ${help}。`),
    };
  }
  const cause = error instanceof Error ? error.message : String(error);
  return {
    code: 'internal-error',
    message: say(
      `Unexpected failure: ${cause}. This is a bug in mqstore; please report it.`,
      `意外的失败：${cause}。这是 mqstore 的缺陷，请向我们报告。`,
    ),
  };
}

const HELP = helpOf(
  say(
    `Before a repair, stop whatever restarts the broker, then the broker.
Exit codes: 0 fine, 1 errors found or left, 2 could not run, 3 refused.`,
    `修复之前，先停掉会自动拉起 Broker 的守护程序，再停掉 Broker。
退出码：0 正常，1 发现或遗留了错误，2 无法运行，3 已拒绝。`,
  ),
  `
  mqstore verify /data/store
  mqstore repair /data/store --dry-run
  mqstore repair /data/store
  mqstore undo /data/store`,
);

/** The parser, with every command. It throws instead of exiting. */
export function createProgram(session: Session): Command {
  const program = new Command('mqstore')
    .description(
      say(
        "Verify and repair an Apache RocketMQ broker's store directory, offline.",
        '离线校验和修复 Apache RocketMQ Broker 的存储目录。',
      ),
    )
    .version(manifest.version, '-V, --version', say('output the version number', '显示版本号'))
    .addOption(
      new Option(
        '--lang <language>',
        say('the language of the text (default: from the locale)', '输出所用的语言（默认：取自 locale）'),
      ).choices(LANGUAGES),
    )
    .helpOption('-h, --help', SHOW_HELP)
    .helpCommand('help [command]', SHOW_HELP)
    .configureHelp(HELP_STYLE)
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .addHelpText('after', HELP);
  for (const add of [
    addVerify,
    addRepair,
    addRepairDelay,
    addResetOffsets,
    addUndo,
    addInfo,
    addDump,
    addResend,
    addTrace,
    addTraffic,
    addCompare,
    addExplain,
    addKafkaLatency,
    addCompletion,
  ])
    add(program, session);
  return program;
}

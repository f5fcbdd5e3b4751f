import { Command, CommanderError } from 'commander';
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
    errors.paragraph('Refused: ', error.reason);
    errors.line(`  ${error.line}`);
  } else errors.paragraph(isRefusal ? 'Refused: ' : 'mqstore: ', message);
  return isRefusal ? EXIT.refused : error === INTERRUPTED ? EXIT.interrupted : EXIT.couldNotRun;
}

function describe(error: unknown, help: string): { code: string; message: string } {
  if (error instanceof MqstoreError) return error;
  if (error instanceof CommanderError) {
    const cause = error.code === 'commander.help' ? 'Give a command' : error.message.replace(/^error: |\.$/g, '');
    return { code: 'usage', message: `${cause.replaceAll('\n', ' ')}. See ${help}.` };
  }
  const cause = error instanceof Error ? error.message : String(error);
  return {
    code: 'internal-error',
    message: `Unexpected failure: ${cause}. This is a bug in mqstore; please report it.`,
  };
}

const HELP = `
Before a repair, stop whatever restarts the broker, then the broker.
Exit codes: 0 fine, 1 errors found or left, 2 could not run, 3 refused.

Examples:
  mqstore verify /data/store
  mqstore repair /data/store --dry-run
  mqstore repair /data/store
  mqstore undo /data/store`;

/** The parser, with every command. It throws instead of exiting. */
export function createProgram(session: Session): Command {
  const program = new Command('mqstore')
    .description("Verify and repair an Apache RocketMQ broker's store directory, offline.")
    .version(manifest.version)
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
  ])
    add(program, session);
  return program;
}

import { Option, type Command } from 'commander';
import { MqstoreError } from '../formats/errors.js';
import type { SurveyOptions } from '../survey/survey.js';
import { chooseStore, describeChoice } from './choose-store.js';
import { collect, parseCount, parseRate } from './numbers.js';
import { withProgress } from './progress.js';
import { out } from './terminal.js';
import { say } from '../formats/voice.js';

export const EXIT = { ok: 0, errors: 1, couldNotRun: 2, refused: 3, interrupted: 130 } as const;

export const INTERRUPTED = new MqstoreError('interrupted', say('Interrupted.', '已中断。'));

/** One run of the program. */
export class Session {
  exitCode: number = EXIT.ok;
  /** What a failure's JSON says besides the error: as much as was known by then. */
  known: object = {};
  /** The command prints JSON lines, so a failure is one line too. */
  printsLines = false;

  private readonly interrupt = new AbortController();

  constructor(readonly json: boolean) {}

  /**
   * Ctrl-C ends the process at once while it only reads. From this call on it is a signal instead, so that a repair
   * can clear up, or run to its end if it has begun to change the store. So are a lost terminal and Ctrl-Break.
   */
  deferInterrupts(): AbortSignal {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK'])
      process.on(signal, () => this.interrupt.abort(INTERRUPTED));
    return this.interrupt.signal;
  }

  /** Settles which store is meant, and says so in the first line of output. */
  openWith(given: string | undefined, conf: string | undefined, willWrite = false): string {
    const chosen = chooseStore(given, conf, willWrite);
    this.known = { store: chosen.path, ...this.known };
    if (!this.json) out.line(say(`Store: ${describeChoice(chosen)}`, `存储：${describeChoice(chosen)}`), 'bold');
    return chosen.path;
  }
}

export const NO_COST = { recovered: 0, skipped: 0, duplicated: 0 };

export interface StoreFlags extends Pick<SurveyOptions, 'conf' | 'role' | 'brokerVersion' | 'jobs' | 'maxRate'> {
  logDir?: string[];
  tz?: string;
}

export function addCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .argument(
      '[store]',
      say('the store folder (default: here, ./store or ~/store)', '存储目录（默认：当前目录、./store 或 ~/store）'),
    )
    .option('--json', say('print one JSON document', '输出一个 JSON 文档'))
    .option(
      '--tz <zone>',
      say(
        'the zone of the times shown and typed, such as Asia/Shanghai or +08:00',
        '显示和输入时间所用的时区，例如 Asia/Shanghai 或 +08:00',
      ),
    );
}

export function addStoreFlags(command: Command): Command {
  command
    .option(
      '--conf <file>',
      say(
        "the broker's broker.conf, for log folders, delay levels and role",
        'Broker 的 broker.conf，用于得知 CommitLog 目录、延迟级别和角色',
      ),
    )
    .addOption(logDirOption())
    .addOption(roleOption())
    .option(
      '--broker-version <release>',
      say('the release that will run on the store, such as 4.9.7', '将在这份存储上运行的版本，例如 4.9.7'),
    );
  return addScanFlags(command);
}

export function logDirOption(): Option {
  const description = say(
    'another folder of log files, or a linked one to write to (repeatable)',
    '另一个 CommitLog 目录，或允许写入的链接目录（可重复）',
  );
  return new Option('--log-dir <dir>', description).argParser(collect);
}

export function roleOption(flag = '--role', description = say("the broker's role", 'Broker 的角色')): Option {
  return new Option(`${flag} <role>`, description).choices(['master', 'slave']);
}

export function addScanFlags(command: Command): Command {
  return command
    .option(
      '--jobs <n>',
      say('threads that read the log (default: the usable cores)', '读取 CommitLog 的线程数（默认：可用的核数）'),
      parseCount,
    )
    .option(
      '--max-rate <rate>',
      say('read at most this much a second, such as 50M', '每秒最多读取多少，例如 50M'),
      parseRate,
    );
}

export function addWritingFlags(command: Command): Command {
  return command
    .option('--dry-run', say('show what would be done, and write nothing', '试运行：只显示要做什么，不写入任何内容'))
    .option(
      '--broker-is-stopped',
      say('promise that no broker runs, where nothing can tell', '在无法检测时，由你保证没有 Broker 在运行'),
    );
}

export function surveyOptions({ conf, logDir, role, brokerVersion, jobs, maxRate }: StoreFlags): SurveyOptions {
  return { conf, logDirs: logDir, role, brokerVersion, jobs, maxRate };
}

/** Runs a scan with the options that the flags give, and shows its progress. */
export function scanWith<T>(flags: StoreFlags, scan: (options: SurveyOptions) => Promise<T>): Promise<T> {
  return withProgress((onProgress) => scan({ ...surveyOptions(flags), onProgress }));
}

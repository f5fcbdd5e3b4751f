import { Option, type Command } from 'commander';
import type { Role, SurveyOptions } from '../analysis/survey.js';
import { chooseStore } from './choose-store.js';
import { out } from './terminal.js';

export const EXIT = { ok: 0, errors: 1, couldNotRun: 2, refused: 3, interrupted: 130 } as const;

/** One run of the program. */
export class Session {
  exitCode: number = EXIT.ok;
  /** What a failure's JSON says besides the error: as much as was known by then. */
  known: Record<string, unknown> = {};

  constructor(
    readonly json: boolean,
    readonly signal: AbortSignal,
  ) {}

  /** Settles which store is meant, and says so in the first line of output. */
  openWith(given: string | undefined, conf: string | undefined, willWrite: boolean): string {
    const { path, origin } = chooseStore(given, conf, willWrite);
    this.known = { store: path, ...this.known };
    if (!this.json) out.line(`Store: ${path}${origin === undefined ? '' : ` (${origin})`}`, 'bold');
    return path;
  }
}

export const NO_COST = { recovered: 0, skipped: 0, duplicated: 0 };

export interface CommonFlags {
  tz?: string;
}

export interface StoreFlags extends CommonFlags {
  conf?: string;
  logDir?: string[];
  role?: Role;
  brokerVersion?: string;
}

export function addCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .argument('[store]', 'the store folder (default: here, ./store or ~/store)')
    .option('--json', 'print one JSON document')
    .option('--tz <zone>', 'the zone of the times shown and typed, such as Asia/Shanghai or +08:00');
}

export function addStoreFlags(command: Command): Command {
  return command
    .option('--conf <file>', "the broker's broker.conf, for log folders, delay levels and role")
    .option('--log-dir <dir>', 'another folder of log files (repeatable)', (dir, dirs?: string[]) => [
      ...(dirs ?? []),
      dir,
    ])
    .addOption(new Option('--role <role>', "the broker's role").choices(['master', 'slave']))
    .option('--broker-version <release>', 'the release that will run on the store, such as 4.9.7');
}

export function addWritingFlags(command: Command): Command {
  return command
    .option('--dry-run', 'show what would be done, and write nothing')
    .option('--broker-is-stopped', 'vouch that no broker runs, where its lock cannot be tested');
}

export function surveyOptions({ conf, logDir, role, brokerVersion }: StoreFlags): SurveyOptions {
  return { conf, logDirs: logDir, role, brokerVersion };
}

import { InvalidArgumentError, Option, type Command } from 'commander';
import { MqstoreError } from '../../formats/errors.js';
import { compare, compareGroup, digest } from '../../inspect/compare/compare.js';
import type { CompareReport, GroupReport } from '../../inspect/compare/report.js';
import type { CompareSide } from '../../inspect/compare/sides.js';
import type { Role } from '../../survey/survey.js';
import { shellWord } from '../../text/commands.js';
import { size } from '../../text/wording.js';
import { parseZone } from '../../text/zone.js';
import { collect, parseWhole } from '../numbers.js';
import { OutputFile } from '../output-file.js';
import { withProgress } from '../progress.js';
import { renderCompare, renderGroup } from '../render/compare.js';
import { addScanFlags, EXIT, roleOption, scanWith, surveyOptions, type Session, type StoreFlags } from '../session.js';
import { out, printJson } from '../terminal.js';

interface Flags extends StoreFlags {
  otherConf?: string[];
  otherLogDir?: string[];
  otherRole?: Role;
  digest?: string;
  focus?: { from: bigint; until: bigint };
  failOn: 'error' | 'warning';
}

const HELP = `
Any side may be a digest: a small file that stands for a store on another host. It has the names of topics
and groups, and no bodies, keys or properties.

Examples:
  mqstore compare /data/store /mnt/slave/store
  mqstore compare /data/store /mnt/slave/store /mnt/third/store --conf conf/broker.conf
  mqstore compare --digest slave.digest /data/store --conf conf/broker.conf
  mqstore compare /data/store slave.digest`;

const DIGEST = { flag: '--digest', noun: 'digest', example: 'slave.digest' };

export function addCompare(program: Command, session: Session): void {
  const command = program
    .command('compare')
    .description('say where replicas part, what to run on each, and how to start them; changes nothing')
    .argument('[store]', 'A: a store folder, or a digest')
    .argument('[other...]', 'B, C and so on: the other replicas')
    .option('--digest <file>', 'write a digest of one store to this file, and compare nothing')
    .option('--focus <from-until>', 'with --digest: be finer between these physical offsets', parseFocus)
    .option('--conf <file>', "A's broker.conf, for log folders and role")
    .option('--log-dir <dir>', "another folder of A's log files (repeatable)", collect)
    .addOption(roleOption('--role', "A's role"))
    .option('--other-conf <file>', "B's broker.conf; repeat it for C's, and so on", collect)
    .option('--other-log-dir <dir>', "another folder of B's log files (repeatable)", collect)
    .addOption(roleOption('--other-role', "B's role"))
    .addOption(
      new Option('--fail-on <severity>', 'exit with 1 from this severity up')
        .choices(['error', 'warning'])
        .default('error'),
    )
    .option('--json', 'print one JSON document')
    .option('--tz <zone>', 'the zone of the times shown, such as Asia/Shanghai or +08:00');
  addScanFlags(command)
    .addHelpText('after', HELP)
    .action((a: string | undefined, others: string[], flags: Flags) =>
      flags.digest === undefined ? runCompare(session, a, others, flags) : writeDigest(session, a, others[0], flags),
    );
}

function parseFocus(text: string): Flags['focus'] {
  const [from, until, ...rest] = text.split('-');
  if (until === undefined || rest.length > 0) throw new InvalidArgumentError('Give two offsets, such as 4096-8192.');
  return { from: parseWhole(from!), until: parseWhole(until) };
}

function misuse(message: string): never {
  throw new MqstoreError('usage', `${message} See mqstore compare --help.`);
}

async function runCompare(session: Session, a: string | undefined, others: string[], flags: Flags) {
  if (a === undefined || others.length === 0) misuse('Give two or more stores or digests, or one store and --digest.');
  if ((flags.otherConf?.length ?? 0) > others.length)
    misuse('Give --other-conf at most once for each store after the first.');
  if (flags.focus) misuse('--focus is for making a digest.');
  const zone = parseZone(flags.tz);
  const { jobs, maxRate } = flags;
  const sides: CompareSide[] = [
    { path: a, conf: flags.conf, logDirs: flags.logDir, role: flags.role },
    ...others.map((path, i) => ({
      path,
      conf: flags.otherConf?.[i],
      ...(i === 0 && { logDirs: flags.otherLogDir, role: flags.otherRole }),
    })),
  ];
  const report = await withProgress<CompareReport | GroupReport>((onProgress) =>
    sides.length > 2
      ? compareGroup(sides, { jobs, maxRate, onProgress })
      : compare(sides[0]!, sides[1]!, { jobs, maxRate, onProgress }),
  );
  const fails = flags.failOn === 'warning' ? report.problems.length > 0 : !report.ok;
  session.exitCode = fails ? EXIT.errors : EXIT.ok;
  if (session.json) printJson(report);
  else if ('nodes' in report) renderGroup(report);
  else renderCompare(report, zone);
}

async function writeDigest(session: Session, given: string | undefined, other: string | undefined, flags: Flags) {
  if ((other ?? flags.otherConf ?? flags.otherLogDir ?? flags.otherRole) !== undefined)
    misuse('--digest writes a digest of one store. To compare with a digest, give it in place of a store.');
  const store = session.openWith(given, flags.conf);
  const file = new OutputFile(DIGEST, flags.digest!, store, surveyOptions(flags));
  const text = await scanWith(flags, (options) => digest(store, { ...options, focus: flags.focus }));
  file.write(text);
  const bytes = Buffer.byteLength(text);
  if (session.json) {
    printJson({ ok: true, store, digest: file.path, bytes });
    return;
  }
  out.line(`Wrote ${file.path} (${size(bytes)}). It has no bodies, keys or properties.`);
  out.text(`Copy it to the other host, and run \`mqstore compare STORE ${shellWord(flags.digest!)}\` there.`);
}

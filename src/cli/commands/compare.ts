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
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

interface Flags extends StoreFlags {
  otherConf?: string[];
  otherLogDir?: string[];
  otherRole?: Role;
  digest?: string;
  focus?: { from: bigint; until: bigint };
  failOn: 'error' | 'warning';
}

const HELP = helpOf(
  say(
    `Any side may be a digest: a small file that stands for a store on another host. It has the names of topics
and groups, and no bodies, keys or properties.`,
    `任何一方都可以是摘要：一个代表其他主机上存储的小文件。
其中有 Topic 和消费组的名字，没有消息体、Key 或属性。`,
  ),
  `
  mqstore compare /data/store /mnt/slave/store
  mqstore compare /data/store /mnt/slave/store /mnt/third/store --conf conf/broker.conf
  mqstore compare --digest slave.digest /data/store --conf conf/broker.conf
  mqstore compare /data/store slave.digest`,
);

const DIGEST = { flag: '--digest', noun: 'digest', example: 'slave.digest' } as const;

export function addCompare(program: Command, session: Session): void {
  const command = program
    .command('compare')
    .description(
      say(
        'say where replicas part, what to run on each, and how to start them; changes nothing',
        '说明各副本从哪里开始不一致、各自要执行什么、按什么顺序启动；不做任何修改',
      ),
    )
    .argument('[store]', say('A: a store folder, or a digest', 'A：存储目录或摘要'))
    .argument('[other...]', say('B, C and so on: the other replicas', 'B、C 等：其他副本'))
    .option(
      '--digest <file>',
      say('write a digest of one store to this file, and compare nothing', '把一份存储的摘要写入该文件，不做对比'),
    )
    .option(
      '--focus <from-until>',
      say('with --digest: be finer between these physical offsets', '与 --digest 同用：在这两个物理偏移量之间更精细'),
      parseFocus,
    )
    .option(
      '--conf <file>',
      say("A's broker.conf, for log folders and role", 'A 的 broker.conf，用于得知 CommitLog 目录和角色'),
    )
    .option(
      '--log-dir <dir>',
      say("another folder of A's log files (repeatable)", 'A 的另一个 CommitLog 目录（可重复）'),
      collect,
    )
    .addOption(roleOption('--role', say("A's role", 'A 的角色')))
    .option(
      '--other-conf <file>',
      say("B's broker.conf; repeat it for C's, and so on", 'B 的 broker.conf；再次给出则是 C 的，依此类推'),
      collect,
    )
    .option(
      '--other-log-dir <dir>',
      say("another folder of B's log files (repeatable)", 'B 的另一个 CommitLog 目录（可重复）'),
      collect,
    )
    .addOption(roleOption('--other-role', say("B's role", 'B 的角色')))
    .addOption(
      new Option('--fail-on <severity>', say('exit with 1 from this severity up', '达到该级别时以 1 退出'))
        .choices(['error', 'warning'])
        .default('error'),
    )
    .option('--json', say('print one JSON document', '输出一个 JSON 文档'))
    .option(
      '--tz <zone>',
      say(
        'the zone of the times shown, such as Asia/Shanghai or +08:00',
        '显示时间所用的时区，例如 Asia/Shanghai 或 +08:00',
      ),
    );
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
  out.line(
    say(
      `Wrote ${file.path} (${size(bytes)}). It has no bodies, keys or properties.`,
      `已写入 ${file.path}（${size(bytes)}）。其中没有消息体、Key 或属性。`,
    ),
  );
  out.text(
    say(
      `Copy it to the other host, and run \`mqstore compare STORE ${shellWord(flags.digest!)}\` there.`,
      `把它复制到另一台主机，在那里运行 \`mqstore compare STORE ${shellWord(flags.digest!)}\`。`,
    ),
  );
}

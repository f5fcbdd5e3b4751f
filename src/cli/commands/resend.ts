import { InvalidArgumentError, type Command } from 'commander';
import type { ResendOptions } from '../../resend/options.js';
import { resend } from '../../resend/resend.js';
import { number } from '../../text/wording.js';
import { readCredentials, readPem } from '../credentials.js';
import { parseCount, parseWhole } from '../numbers.js';
import { clearProgress, progressLine } from '../progress.js';
import { renderResendPlan, renderResendResult } from '../render/resend.js';
import { EXIT, type Session } from '../session.js';
import { printJson } from '../terminal.js';

interface Flags extends Pick<
  ResendOptions,
  'namesrv' | 'group' | 'allGroups' | 'pop' | 'topicMap' | 'openTransactions' | 'rate' | 'dryRun'
> {
  progress?: string;
  wait?: bigint;
  credentials?: string;
  tls?: boolean;
  tlsCa?: string;
  tlsCert?: string;
  tlsKey?: string;
  tlsNoVerify?: boolean;
}

const HELP = `
It checks the whole file before it sends anything. Run again, it sends only what
is left. It connects to the name server and to the brokers that this one names.
With ACL, set ROCKETMQ_ACCESS_KEY and ROCKETMQ_SECRET_KEY, or give --credentials.

Examples:
  mqstore resend billing.jsonl --namesrv 127.0.0.1:9876 --group billing --dry-run
  mqstore resend skipped.jsonl --namesrv 127.0.0.1:9876 --rate 500
  mqstore resend orders.jsonl --namesrv 127.0.0.1:9876 --topic-map orders=orders-v2`;

export function addResend(program: Command, session: Session): void {
  program
    .command('resend')
    .description('send the messages of an export to a running cluster')
    .argument('<file>', "the output of dump --json, or a repair's skipped.jsonl")
    .requiredOption('--namesrv <host:port>', 'the name server; put ; between several')
    .option('--group <name>', 'deliver to this consumer group alone, through its retry topic')
    .option('--all-groups', 'send to the topics, also what only one group is owed')
    .option('--pop', 'the group consumes by POP, as gRPC clients do (default: detected)')
    .option('--no-pop', 'the group does not')
    .option('--topic-map <old=new>', 'send the messages of one topic to another (repeatable)', addMapping)
    .option('--open-transactions', 'also send open transactions, as if they were committed')
    .option('--rate <n>', 'at most this many messages a second', parseCount)
    .option('--dry-run', 'show what would be sent and what stands in the way, and send nothing')
    .option('--progress <file>', 'where to note what was sent (default: beside the export)')
    .option('--wait <seconds>', 'how long to try a busy or absent server (default: 30)', parseWhole)
    .option('--credentials <file>', 'a file with accessKey and secretKey, such as conf/tools.yml')
    .option('--tls', 'use TLS; each of the next four implies it')
    .option('--tls-ca <file>', "the authority of the servers' certificates")
    .option('--tls-cert <file>', 'our certificate, if the servers ask for one')
    .option('--tls-key <file>', 'its private key')
    .option('--tls-no-verify', 'take any certificate, such as the one that a broker makes for itself')
    .option('--json', 'print one JSON document')
    .addHelpText('after', HELP)
    .action(async (file: string, flags: Flags) => {
      const { tlsCa, tlsCert, tlsKey, tlsNoVerify, wait } = flags;
      const hasTls = [flags.tls, tlsCa, tlsCert, tlsKey, tlsNoVerify].some((each) => each !== undefined);
      session.known = { file };
      const draw = progressLine();
      const report = await resend(file, {
        ...flags,
        progressFile: flags.progress,
        waitMs: wait === undefined ? undefined : 1000 * Number(wait),
        credentials: await readCredentials(flags.credentials),
        tls: hasTls
          ? { ca: readPem(tlsCa), cert: readPem(tlsCert), key: readPem(tlsKey), verify: !tlsNoVerify }
          : undefined,
        signal: session.deferInterrupts(),
        onPlan: session.json ? undefined : renderResendPlan,
        onProgress: ({ sent, total }) => draw(() => `Sent ${number(sent)} of ${number(total)}`),
      }).finally(clearProgress);
      if (session.json) printJson(report);
      else renderResendResult(report);
      if (!report.ok) session.exitCode = EXIT.errors;
    });
}

function addMapping(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pairs = text.split(',').map((pair) => pair.split('=').map((name) => name.trim()));
  if (pairs.some(({ length }) => length !== 2)) throw new InvalidArgumentError('Give OLD=NEW.');
  const all = [...Object.entries(earlier), ...(pairs as [string, string][])];
  if (new Map(all).size < all.length) throw new InvalidArgumentError('Give each old topic only once.');
  return Object.fromEntries(all);
}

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
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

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

const HELP = helpOf(
  say(
    `It checks the whole file before it sends anything. Run again, it sends only what
is left. It connects to the name server and to the brokers that this one names.
With ACL, set ROCKETMQ_ACCESS_KEY and ROCKETMQ_SECRET_KEY, or give --credentials.`,
    `发送之前会先检查整个文件。再次运行时只发送剩下的部分。
它只连接给出的 NameServer 及其返回的 Broker。
使用 ACL 时，请设置 ROCKETMQ_ACCESS_KEY 和 ROCKETMQ_SECRET_KEY，或给出 --credentials。`,
  ),
  `
  mqstore resend billing.jsonl --namesrv 127.0.0.1:9876 --group billing --dry-run
  mqstore resend skipped.jsonl --namesrv 127.0.0.1:9876 --rate 500
  mqstore resend orders.jsonl --namesrv 127.0.0.1:9876 --topic-map orders=orders-v2`,
);

export function addResend(program: Command, session: Session): void {
  program
    .command('resend')
    .description(say('send the messages of an export to a running cluster', '把导出的消息发往运行中的集群'))
    .argument(
      '<file>',
      say("the output of dump --json, or a repair's skipped.jsonl", 'dump --json 的输出，或修复生成的 skipped.jsonl'),
    )
    .requiredOption(
      '--namesrv <host:port>',
      say('the name server; put ; between several', 'NameServer 地址；多个用 ; 分隔'),
    )
    .option(
      '--group <name>',
      say('deliver to this consumer group alone, through its retry topic', '通过重试 Topic，只投递给该消费组'),
    )
    .option(
      '--all-groups',
      say('send to the topics, also what only one group is owed', '发往原 Topic，即使只有一个消费组没收到'),
    )
    .option(
      '--pop',
      say(
        'the group consumes by POP, as gRPC clients do (default: detected)',
        '该消费组使用 POP 消费，gRPC 客户端就是如此（默认：自动识别）',
      ),
    )
    .option('--no-pop', say('the group does not', '该消费组不使用 POP'))
    .option(
      '--topic-map <old=new>',
      say('send the messages of one topic to another (repeatable)', '把一个 Topic 的消息发往另一个（可重复）'),
      addMapping,
    )
    .option(
      '--open-transactions',
      say('also send open transactions, as if they were committed', '同时发送未结束的事务消息，视同已提交'),
    )
    .option('--rate <n>', say('at most this many messages a second', '每秒最多发送这么多条'), parseCount)
    .option(
      '--dry-run',
      say(
        'show what would be sent and what stands in the way, and send nothing',
        '试运行：只显示要发送什么、有什么障碍，不发送',
      ),
    )
    .option(
      '--progress <file>',
      say('where to note what was sent (default: beside the export)', '记录发送进度的文件（默认：在导出文件旁边）'),
    )
    .option(
      '--wait <seconds>',
      say('how long to try a busy or absent server (default: 30)', '服务端繁忙或不可达时重试多久（默认：30）'),
      parseWhole,
    )
    .option(
      '--credentials <file>',
      say(
        'a file with accessKey and secretKey, such as conf/tools.yml',
        '含有 accessKey 和 secretKey 的文件，例如 conf/tools.yml',
      ),
    )
    .option('--tls', say('use TLS; each of the next four implies it', '使用 TLS；下面四个参数都隐含它'))
    .option('--tls-ca <file>', say("the authority of the servers' certificates", '签发服务端证书的 CA'))
    .option('--tls-cert <file>', say('our certificate, if the servers ask for one', '服务端要求时出示的证书'))
    .option('--tls-key <file>', say('its private key', '该证书的私钥'))
    .option(
      '--tls-no-verify',
      say(
        'take any certificate, such as the one that a broker makes for itself',
        '接受任何证书，例如 Broker 的自签名证书',
      ),
    )
    .option('--json', say('print one JSON document', '输出一个 JSON 文档'))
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

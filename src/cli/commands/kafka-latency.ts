import type { Command } from 'commander';
import { kafkaLatency } from '../../inspect/kafka-latency/kafka-latency.js';
import { parseCount } from '../numbers.js';
import { renderKafkaLatency } from '../render/kafka-latency.js';
import type { Session } from '../session.js';
import { printJson } from '../terminal.js';
import { withTextInput } from '../text-input.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

interface Flags {
  slowMs?: number;
  charset?: string;
  all?: boolean;
}

const HELP = helpOf(
  say(
    `Kafka writes logs/kafka-request.log while kafka.request.logger is at DEBUG.
Its text and JSON forms are both read, gzipped or not.

The stages of a request, in order:
  Req queue    waiting for an I/O thread
  Local        being handled on that thread
  Remote       parked until followers have the write, or a fetch has data
  Throttle     held back by a quota; since Kafka 2.0, not part of Total
  Resp queue   waiting for a network thread
  Send         writing the response

A wait by design, such as an idle long poll, is expected and not slow.`,
    `kafka.request.logger 的级别为 DEBUG 时，Kafka 会写 logs/kafka-request.log。
文本和 JSON 两种格式都能读取，也可以是 gzip 压缩的。

请求依次经过这些阶段：
  Req queue    等待 I/O 线程
  Local        在该线程上处理
  Remote       挂起，直到 Follower 完成写入，或 fetch 有了数据
  Throttle     被配额限流；从 Kafka 2.0 起不计入 Total
  Resp queue   等待网络线程
  Send         写出响应

设计使然的等待（例如空闲的长轮询）属于正常现象，不算慢请求。`,
  ),
  `
  mqstore kafka-latency logs/kafka-request.log
  mqstore kafka-latency kafka-request.log.gz --slow-ms 20 --all
  grep '2025-03-01 14:3' kafka-request.log | mqstore kafka-latency`,
);

export function addKafkaLatency(program: Command, session: Session): void {
  program
    .command('kafka-latency')
    .description(say("say where a Kafka broker's request time goes", '说明 Kafka Broker 的请求耗时花在哪里'))
    .argument(
      '[file]',
      say("Kafka's request log (default, or -: standard input)", 'Kafka 的请求日志（默认或 -：标准输入）'),
    )
    .option('--json', say('print one JSON document', '输出一个 JSON 文档'))
    .option(
      '--slow-ms <ms>',
      say('a request is slow from this many milliseconds on (default: 100)', '达到这么多毫秒就算慢请求（默认：100）'),
      parseCount,
    )
    .option(
      '--all',
      say(
        'list every API and client, not only the slow and the busiest',
        '列出全部 API 和客户端，而不只是慢的和最忙的',
      ),
    )
    .option(
      '--charset <name>',
      say("the log's charset, such as gbk (default: detected)", '日志的字符集，例如 gbk（默认：自动识别）'),
    )
    .addHelpText('after', HELP)
    .action(async (file: string | undefined, { slowMs, charset, all = false }: Flags) => {
      const report = await withTextInput(file, "Give the path of Kafka's request log, or pipe it in.", (log, options) =>
        kafkaLatency(log, { ...options, slowMs, charset }),
      );
      if (session.json) printJson({ ok: true, ...report });
      else renderKafkaLatency(report, all);
    });
}

import type { Command } from 'commander';
import { info } from '../../inspect/info/info.js';
import { parseZone } from '../../text/zone.js';
import { renderInfo } from '../render/info.js';
import { addCommand, addStoreFlags, scanWith, type Session, type StoreFlags } from '../session.js';
import { printJson } from '../terminal.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';
import { metricsOption, type MetricsFlag, metricsFile, infoMetrics } from '../metrics.js';

const HELP = helpOf(
  say(
    `Lag is what a broker would report: each queue's end less the group's offset. Ages count back from the store's
newest record, not from now. --json has every queue's min and max, and every group's offsets.`,
    `堆积量与 Broker 报告的一致：各队列的末尾减去消费位点。时长从存储中最新的记录算起，
而不是从现在。--json 包含每个队列的最小、最大位点和每个消费组的位点。`,
  ),
  `
  mqstore info /data/store
  mqstore info /data/store --all --tz Asia/Shanghai
  mqstore info /data/store --json | jq '.groups[] | {group, lag, lagMs}'

${say('To see the messages behind a figure:', '查看某个数字背后的消息：')}
  mqstore dump /data/store --unconsumed-by billing
  mqstore dump /data/store --topic %DLQ%billing
  mqstore trace ID-OF-AN-OPEN-TRANSACTION /data/store`,
);

export function addInfo(program: Command, session: Session): void {
  addStoreFlags(
    addCommand(
      program,
      'info',
      say(
        'say what a store holds, who lags, what is pending and what fills the disk',
        '说明存储里有什么、谁在堆积、多少消息待投递、磁盘被什么占用',
      ),
    ),
  )
    .option(
      '--all',
      say(
        'list every topic, group and level, not only what fits on a screen',
        '列出全部 Topic、消费组和延迟级别，而不只是一屏能显示的',
      ),
    )
    .addOption(metricsOption())
    .addHelpText('after', HELP)
    .action(async (given: string | undefined, flags: StoreFlags & MetricsFlag & { all?: boolean }) => {
      const zone = parseZone(flags.tz);
      const store = session.openWith(given, flags.conf);
      const metrics = metricsFile(flags, store);
      const report = await scanWith(flags, (options) => info(store, options));
      metrics?.write(infoMetrics(report));
      if (session.json) printJson({ ok: true, ...report });
      else renderInfo(report, zone, flags.all === true);
    });
}

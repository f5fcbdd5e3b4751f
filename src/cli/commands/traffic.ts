import type { Command } from 'commander';
import { trafficPage } from '../../inspect/traffic/page/page.js';
import { traffic } from '../../inspect/traffic/traffic.js';
import { parseZone } from '../../text/zone.js';
import { OutputFile } from '../output-file.js';
import { renderTraffic } from '../render/traffic.js';
import { addCommand, addStoreFlags, scanWith, surveyOptions, type Session, type StoreFlags } from '../session.js';
import { out, printJson } from '../terminal.js';
import { parseSpan } from '../time.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

interface Flags extends StoreFlags {
  since?: string;
  until?: string;
  group?: string;
  exposed?: boolean;
  html?: string;
}

const HELP = helpOf(
  say(
    `It finds retry storms, and the sends that a storm exposed to a false
FLUSH_SLAVE_TIMEOUT. Whether the broker was open to those depends on its role
and release at the time, which --conf and --broker-version tell.`,
    `它会找出重试风暴，以及可能因风暴而误报 FLUSH_SLAVE_TIMEOUT 的发送。
Broker 是否受影响取决于它当时的角色和版本，请用 --conf 和 --broker-version 给出。`,
  ),
  `
  mqstore traffic /data/store --conf conf/broker.conf --broker-version 4.5.2
  mqstore traffic /data/store --html storm.html --tz Asia/Shanghai
  mqstore traffic /data/store --since 2h --group billing --exposed
  mqstore traffic /data/store --since "2025-03-01 14:00" --until "2025-03-01 15:00"`,
);

export const PAGE = { flag: '--html', noun: 'page', example: 'traffic.html' } as const;

export function addTraffic(program: Command, session: Session): void {
  addStoreFlags(
    addCommand(
      program,
      'traffic',
      say('show writes over time, retries, and retry storms', '显示写入量随时间的变化、重试和重试风暴'),
    ),
  )
    .option(
      '--since <time>',
      say(
        'count from this time on: an age such as 2h, or "2025-03-01 14:30:00"',
        '从该时间开始统计：2h 这样的时长，或 "2025-03-01 14:30:00"',
      ),
    )
    .option('--until <time>', say('count up to this time', '统计到该时间为止'))
    .option('--group <name>', say("only this consumer group's retries and storms", '只看该消费组的重试和重试风暴'))
    .option(
      '--exposed',
      say(
        "list a storm's exposed sends, up to 500, and not just the worst 5",
        '列出风暴中受影响的发送，最多 500 条，而不只是最严重的 5 条',
      ),
    )
    .option(
      '--html <file>',
      say(
        'also write a page of charts that works offline; not inside the store',
        '同时生成可离线查看的图表页面；不能放在存储目录内',
      ),
    )
    .addHelpText('after', HELP)
    .action(async (given: string | undefined, flags: Flags) => {
      const zone = parseZone(flags.tz);
      const span = parseSpan(flags, zone);
      const store = session.openWith(given, flags.conf);
      const page = flags.html === undefined ? undefined : new OutputFile(PAGE, flags.html, store, surveyOptions(flags));
      const report = await scanWith(flags, (options) => traffic(store, { ...options, ...span, group: flags.group }));
      if (!session.json) renderTraffic(report, zone, flags.exposed ?? false);
      page?.write(trafficPage(report, { timeZone: flags.tz }));
      if (session.json) printJson({ ok: true, ...report, page: page?.path ?? null });
      else if (page) out.line(`Wrote the page to ${page.path}`);
    });
}

// Reports as Prometheus text, for node_exporter's textfile collector.

import { Option } from 'commander';
import { mostAtStart } from '../broker/report.js';
import { asText } from '../formats/safe-text.js';
import { say } from '../formats/voice.js';
import type { InfoReport } from '../inspect/info/report.js';
import type { VerifyReport } from '../verify/verify.js';
import { OutputFile } from './output-file.js';
import { countFindings } from './render/findings.js';
import { surveyOptions, type StoreFlags } from './session.js';
import { groupBy } from './render/common.js';

export interface MetricsFlag {
  metrics?: string;
}

export function metricsOption(): Option {
  return new Option(
    '--metrics <file>',
    say(
      'also write Prometheus text to this file; not inside the store',
      '同时把 Prometheus 文本写入该文件；不能放在存储目录内',
    ),
  );
}

export function metricsFile(flags: StoreFlags & MetricsFlag, store: string): OutputFile | undefined {
  const purpose = { flag: '--metrics', noun: 'metrics', example: 'mqstore.prom' } as const;
  return flags.metrics === undefined ? undefined : new OutputFile(purpose, flags.metrics, store, surveyOptions(flags));
}

/** Only the groups that lag most get series of their own. */
const MAX_GROUPS = 100;

const HELP = {
  last_run_timestamp_seconds: 'When the command last ran to its end.',
  broker_running: 'Whether a broker was running on the store.',
  undelivered_messages: 'Delayed messages, timers and POP messages in flight, by what becomes of them.',
  severity_findings: 'Findings of each severity.',
  findings: 'Findings of each code that the store has.',
  start_safe: 'Whether the next start is known to be safe.',
  start_messages: 'Messages that the next start harms, on the release that is worst for them.',
  unread_messages: 'Unread messages of all consumer groups.',
  groups_left_out: 'Consumer groups that have no series of their own.',
  group_unread_messages: 'Unread messages of a consumer group.',
  group_lag_seconds: "How much older a group's oldest unread message is than the store's newest.",
};

type Sample = [name: keyof typeof HELP, value: number | boolean, labels?: Record<string, string>];

export function verifyMetrics(report: VerifyReport): string {
  const { findings, forecast } = report;
  return textOf(report.store, 'verify', [
    ['broker_running', report.live],
    ...undelivered(report),
    ...['error', 'warning', 'info'].map((severity): Sample => [
      'severity_findings',
      countFindings(findings.filter((each) => each.severity === severity)),
      { severity },
    ]),
    ...[...groupBy(findings, ({ code, severity }) => code + severity).values()].map((all): Sample => [
      'findings',
      countFindings(all),
      { code: all[0]!.code, severity: all[0]!.severity },
    ]),
    ['start_safe', forecast.safe],
    ...(['cut', 'skipped', 'unserved', 'stuck', 'repeated'] as const).map((fate): Sample => [
      'start_messages',
      mostAtStart(forecast, fate),
      { fate },
    ]),
  ]);
}

export function infoMetrics(report: InfoReport): string {
  const groups = report.groups.filter(({ system }) => !system);
  // Two damaged names can read alike as text, and one series twice would spoil the whole file.
  const named = [...groupBy(groups.slice(0, MAX_GROUPS), ({ group }) => asText(group.slice(0, 255)))];
  return textOf(report.store, 'info', [
    ...undelivered(report),
    ['unread_messages', groups.reduce((sum, { unread }) => sum + unread, 0)],
    ['groups_left_out', groups.length - named.length],
    ...named.flatMap(([group, [first]]): Sample[] => [
      ['group_unread_messages', first!.unread, { group }],
      ['group_lag_seconds', (first!.lagMs ?? 0) / 1000, { group }],
    ]),
  ]);
}

function undelivered({ delayLevels, timers, pop }: VerifyReport | InfoReport): Sample[] {
  const kinds = { delayed: delayLevels, timer: timers ? [timers] : [], pop: pop?.inFlight ?? [] };
  return Object.entries(kinds).flatMap(([kind, rows]) =>
    (['pending', 'stuck', 'skipped'] as const).map((fate): Sample => [
      'undelivered_messages',
      rows.map((row) => row[fate]).reduce((sum, each) => sum + each, 0),
      { kind, fate },
    ]),
  );
}

/** Every series names its store and command, so that the files of one host never clash. */
function textOf(store: string, command: string, samples: Sample[]): string {
  const all: Sample[] = [['last_run_timestamp_seconds', Math.floor(Date.now() / 1000)], ...samples];
  const lineOf = ([name, value, labels]: Sample) => {
    const pairs = Object.entries({ store: asText(store), command, ...labels }).map(
      ([key, text]) => `${key}="${text.replace(/["\\]/g, '\\$&')}"`,
    );
    return `mqstore_${name}{${pairs.join(',')}} ${Number(value)}\n`;
  };
  return [...groupBy(all, ([name]) => name)]
    .map(
      ([name, each]) =>
        `# HELP mqstore_${name} ${HELP[each[0]![0]]}\n# TYPE mqstore_${name} gauge\n${each.map(lineOf).join('')}`,
    )
    .join('');
}

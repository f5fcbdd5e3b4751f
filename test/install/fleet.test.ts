// The metrics and the alert rules against promtool, and the completions in real shells.
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import YAML from 'yaml';
import { exec, hostFolder, sampleOn, succeed, unpackArchive } from './host.js';

const host = hostFolder();
const unit = fs.readFileSync('deploy/systemd/mqstore-metrics.service', 'utf8');
let home;

beforeAll(() => {
  home = unpackArchive(host);
});

/** Runs the service's commands, and returns what they wrote. */
function metricsOf({ store, conf, dir }) {
  for (const [, line] of unit.replaceAll('\\\n', '').matchAll(/^ExecStart=(.+)/gm)) {
    const moved = (word) =>
      word
        .replace('/opt/mqstore', home)
        .replace('/data/store', store)
        .replace('/etc/rocketmq/broker.conf', conf)
        .replace('/var/lib/node_exporter/textfile', dir);
    expect(exec(line.split(/ +/).map(moved)).status).toBeLessThan(2);
  }
  return ['verify', 'info'].map((name) => fs.readFileSync(path.join(dir, `mqstore-${name}.prom`), 'utf8'));
}

test.each([
  ['healthy-4.9.7', '1m', []],
  ['healthy-4.9.7', '100y', ['MqstoreCheckIsOld']],
  ['stalled-4.5.2', '1m', ['MqstoreErrors', 'MqstoreMessagesStuck', 'MqstoreStartNotSafe']],
  ['hand-fixed-4.5.2', '1m', ['MqstoreMessagesSkipped']],
])('promtool accepts the metrics of %s, which after %s raise %j', (name, after, alerts) => {
  const texts = metricsOf(sampleOn(host, name));
  for (const input of texts) succeed(['promtool', 'check', 'metrics'], { input });
  const series = texts
    .flatMap((text) => [...text.matchAll(/^(mqstore_.*) (\S+)$/gm)])
    .map(([, series, value]) => ({
      series,
      // The clock of a test of rules begins in 1970.
      values: `${series.includes('last_run') ? (after === '1m' ? 0 : -1e6) : value}x2`,
    }));
  const expected = alerts.map((alertname) => ({ labels: `{alertname="${alertname}"}`, value: 1 }));
  const query = { expr: 'group by (alertname) (ALERTS)', eval_time: '1m', exp_samples: expected };
  const file = path.join(host, 'rules-test.yaml');
  const tests = [{ interval: '1m', input_series: series, promql_expr_test: [query] }];
  fs.writeFileSync(file, YAML.stringify({ rule_files: [path.join(home, 'deploy/prometheus/alerts.yaml')], tests }));
  succeed(['promtool', 'test', 'rules', file]);
});

test('promtool accepts the rules, and systemd the service and the timer', () => {
  succeed(['promtool', 'check', 'rules', path.resolve('deploy/prometheus/alerts.yaml')]);
  const [service, timer] = ['service', 'timer'].map((kind) => path.join(host, `mqstore-metrics.${kind}`));
  fs.writeFileSync(service, unit.replaceAll('/opt/mqstore/mqstore', `"${home}/mqstore"`));
  fs.copyFileSync('deploy/systemd/mqstore-metrics.timer', timer);
  expect(exec(['systemd-analyze', 'verify', '--man=no', service, timer])).toEqual({
    status: 0,
    stdout: '',
    stderr: '',
  });
});

const LINES = [
  ['mqstore veri', 'mqstore verify'],
  ['mqstore verify --fail', 'mqstore verify --fail-on'],
  ['mqstore --lang zh verify . --fail-on st', 'mqstore --lang zh verify . --fail-on start'],
  ['mqstore repair --only delay-offset-bey', 'mqstore repair --only delay-offset-beyond-queue'],
  ['mqstore dump --conf package-l', 'mqstore dump --conf package-lock.json'],
  ['mqstore info CHANGEL', 'mqstore info CHANGELOG.md'],
];

test.each([
  ['bash', 'bash --norc -i', 'source <(mqstore completion bash)'],
  ['zsh', 'zsh -f -i', 'autoload compinit; compinit -u -D; source <(mqstore completion zsh --lang zh)'],
])('%s completes commands, flags, values and files', (name, shell, setup) => {
  const log = path.join(host, `${name}.lines`);
  // Each line is completed with Tab and then run, by a function that notes it.
  const keys = [setup, `mqstore() { echo mqstore "$@" >>'${log}'; }`, ...LINES.map(([typed]) => `${typed}\t`), 'exit'];
  const driver = `zmodload zsh/zpty; zpty it ${shell}; for line; zpty -w it "$line"; zpty -r it >/dev/null; true`;
  succeed(['zsh', '-fc', driver, 'driver', ...keys], {
    cwd: process.cwd(),
    env: { ...process.env, TERM: 'xterm', LANG: 'C.UTF-8', PATH: `${home}:${process.env.PATH}` },
  });
  expect(fs.readFileSync(log, 'utf8').trim().split('\n')).toEqual(LINES.map(([, whole]) => whole));
});

// `resend` beside RocketMQ's own producer, on one broker in a network of its own.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { networkOf, OWN_NETWORK, TOOL_ENV } from '../test/broker/harness/tools.js';
import { compileJava } from './java.js';

export const MESSAGES = 1_000_000;

/** Gives `work` the contenders, while the broker runs. */
export function withCluster(dir, bin, work) {
  const java = compileJava(dir, 'Cluster', '5.3.3').slice(OWN_NETWORK.length);
  const home = fs.mkdtempSync(path.join(dir, 'resend-'));
  const [store, conf, ready, progress] = ['store', 'broker.conf', 'ready', 'progress'].map((name) =>
    path.join(home, name),
  );
  const addresses = 'namesrvAddr=127.0.0.1:9876\nbrokerIP1=127.0.0.1\nbrokerIP2=127.0.0.1';
  fs.writeFileSync(conf, `${addresses}\nstorePathRootDir=${store}\nwaitTimeMillsInSendQueue=30000\n`);
  const [first, ...rest] = [...OWN_NETWORK, ...java, 'serve', conf, ready];
  const broker = spawn(first, rest, { env: TOOL_ENV, stdio: 'ignore' });
  try {
    execFileSync('timeout', ['120', 'sh', '-c', 'until [ -e "$0" ]; do sleep 1; done', ready]);
    const inNetwork = (...words) => [...networkOf(broker.pid), ...words];
    const producer = (topic) => inNetwork(...java, 'send', topic, `${MESSAGES}`);
    execFileSync(producer('source')[0], producer('source').slice(1));
    const resend = (count) => {
      const file = path.join(home, `${count}.jsonl`);
      const dump = [bin, 'dump', store, '--topic', 'source', '--limit', `${count}`, '--json'];
      execFileSync(process.execPath, dump, { stdio: ['ignore', fs.openSync(file, 'w'), 'ignore'] });
      const flags = ['--namesrv', '127.0.0.1:9876', '--topic-map', 'source=target', '--progress', progress, '--json'];
      return {
        command: inNetwork(process.execPath, bin, 'resend', file, ...flags),
        before: () => fs.rmSync(progress, { force: true }),
        check: (stdout) => assert.equal(JSON.parse(stdout).sent, count),
      };
    };
    return work({ java: { command: producer('target') }, all: resend(MESSAGES), tenth: resend(MESSAGES / 10) });
  } finally {
    broker.kill('SIGKILL');
    fs.rmSync(home, { recursive: true, maxRetries: 5 });
  }
}

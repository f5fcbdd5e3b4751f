// The commands that answer questions, each with a check of its answer.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';

/** For a store by Stores.java, which gives message n the key `order-n` and delays every twentieth. */
export function storeQuestions(store, records, mqstore) {
  const asking = (args, pick, expected) => ({
    command: mqstore(...args, '--json'),
    check: (stdout) => assert.equal(pick(stdout), expected),
  });
  const lines = (stdout) => stdout.split('\n').length - 1;
  return {
    info: asking(['info', store], (stdout) => JSON.parse(stdout).log.records, records),
    traffic: asking(['traffic', store], (stdout) => JSON.parse(stdout).total.records, records),
    trace: asking(['trace', 'order-1000040', store], (stdout) => JSON.parse(stdout).messages.length, 1),
    'dump --key': asking(['dump', store, '--key', 'order-1000040'], lines, 2),
    'dump --from-offset --limit': asking(['dump', store, '--from-offset', '1500000000', '--limit', '100'], lines, 100),
  };
}

/** A real log, repeated up to 1 GiB. */
export function logQuestions(dir, inProject) {
  const asking = (command, fixture, linesRead) => {
    const bytes = fs.readFileSync(inProject(`test/fixtures/${fixture}`));
    const text = fixture.endsWith('.gz') ? gunzipSync(bytes) : bytes;
    const file = path.join(dir, path.basename(fixture, '.gz'));
    const times = Math.ceil(2 ** 30 / text.length);
    if (fs.statSync(file, { throwIfNoEntry: false })?.size !== times * text.length) {
      const fd = fs.openSync(file, 'w');
      for (let i = 0; i < times; i++) fs.writeSync(fd, text);
      fs.closeSync(fd);
    }
    return {
      command: [process.execPath, inProject('bin/mqstore.js'), command, file, '--json'],
      check: (stdout) => assert.equal(linesRead(JSON.parse(stdout)), times * (text.toString().split('\n').length - 1)),
    };
  };
  return {
    explain: asking('explain', 'broker-lines.log', ({ lines }) => lines.total),
    'kafka-latency': asking('kafka-latency', 'kafka-request-3.9.1.log.gz', ({ requests }) => requests),
  };
}

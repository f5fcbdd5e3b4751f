import fs from 'node:fs';
import { expect, test } from 'vitest';
import { judgeEpochFile } from '../../src/formats/controller.js';
import { info, verify } from '../../src/index.js';
import { overwrite } from '../support/damage/common.js';
import { runInProcess } from '../support/in-process.js';
import { faults, inQueue, open } from '../support/samples.js';

const FILE = 'epochFileCheckpoint';
const recordOf = (copy, key) => copy.records().find(({ properties }) => properties.KEYS === key);
const unconfirmed = (copy) => copy.records().filter(({ properties }) => properties.KEYS?.startsWith('unconfirmed'));
const write = (name, text) => (copy) => fs.writeFileSync(copy.file(name), text);
const edit = (name, from, to) => (copy) =>
  write(name, fs.readFileSync(copy.file(name), 'utf8').replace(from, to))(copy);
const remove = (copy, ...names) => names.forEach((name) => fs.rmSync(copy.file(name)));

test('records past the confirm offset have no units, and that is healthy', async () => {
  const copy = open('controller-5.3.3');
  for (const conf of [undefined, copy.conf]) {
    const report = await verify(copy.store, { conf });
    expect(faults(report)).toEqual([]);
    expect(report.notChecked.map(({ part }) => part)).not.toContain('replication state');
  }
  const [elected, confirmOffset] = [recordOf(copy, 'elected'), unconfirmed(copy)[0]].map((r) =>
    BigInt(r.commitLogOffset),
  );
  expect((await info(copy.store)).controller).toEqual({
    epochs: [
      { epoch: 1, startOffset: 0n },
      { epoch: 2, startOffset: elected },
    ],
    confirmOffset,
    identity: { cluster: 'DefaultCluster', brokerName: 'broker-a', brokerId: 2n },
  });
  expect((await runInProcess(['info', copy.store])).output).toContain(`Epoch 2, from offset ${elected}`);
  expect((await runInProcess(['repair', copy.store, '--json'])).json.changesNeeded).toBe(false);
});

test.each([
  ['a wrong CRC', edit(FILE, '1-0', '1-1'), 'warning epoch-file-unreadable'],
  ['a wrong count', edit(FILE, /^2/, '3'), 'warning epoch-file-unreadable'],
  ['NULs, which the .bak does not help with', write(FILE, Buffer.alloc(30)), 'error epoch-file-unreadable'],
  ['a bad .bak', write(`${FILE}.bak`, '2\n0\n1-0\n'), 'warning epoch-file-unreadable'],
  ['no epoch file', (copy) => remove(copy, FILE, `${FILE}.bak`), 'error epoch-file-unreadable'],
  ['epochs that fall', write(FILE, '2\n0\n2-0\n1-0\n'), 'error epoch-file-inconsistent'],
  ['an epoch beyond the log', write(FILE, '2\n0\n1-0\n2-9000000\n'), 'error epoch-file-inconsistent'],
  ['an epoch inside a record', write(FILE, '2\n0\n1-0\n2-17\n'), 'error epoch-file-inconsistent'],
  ['a line end after the identity', edit('brokerIdentity', /$/, '\n'), 'error broker-identity-invalid'],
  ["another broker's conf", (copy) => fs.appendFileSync(copy.conf, 'brokerName=b\n'), 'error broker-identity-invalid'],
  ['a far confirm offset', (copy) => overwrite(copy.file('checkpoint'), 36, [1]), 'warning confirm-offset-beyond-log'],
  [
    'no unit for the last confirmed record',
    (copy) => {
      const { topic, queueId, queueOffset } = recordOf(copy, 'second-149');
      overwrite(...inQueue(copy, topic, queueId, queueOffset), Buffer.alloc(20));
    },
    'error queue-units-missing',
  ],
])('%s', async (_, damage, expected) => {
  const copy = open('controller-5.3.3');
  damage(copy);
  expect(faults(await verify(copy.store, { conf: copy.conf }))).toEqual([expected]);
});

test('an epoch file that may be elsewhere is no error', async () => {
  const copy = open('controller-5.3.3');
  remove(copy, FILE, `${FILE}.bak`);
  fs.appendFileSync(copy.conf, `storePathEpochFile=${copy.store}-other-disk/epochs\n`);
  for (const conf of [undefined, copy.conf])
    expect(faults(await verify(copy.store, { conf }))).toEqual(['warning epoch-file-unreadable']);
});

test.each([
  ['', ['warning epoch-file-inconsistent']],
  ['enableControllerMode=false', []],
])('files that may be left over are no error: "%s"', async (line, expected) => {
  const copy = open('healthy-5.3.3');
  write(FILE, '2\n0\n1-0\n2-9000000\n')(copy);
  fs.appendFileSync(copy.conf, `${line}\n`);
  expect(faults(await verify(copy.store, { conf: copy.conf }))).toEqual(expected);
});

test('no change to one byte of an epoch file goes unnoticed', () => {
  const bytes = fs.readFileSync(open('controller-5.3.3').file(FILE));
  const { epochs } = judgeEpochFile(bytes);
  for (let at = 0; at < bytes.length; at++) {
    for (let value = 0; value < 256; value++) {
      const result = judgeEpochFile(Uint8Array.from(bytes).fill(value, at, at + 1));
      if (result.state === 'read') expect(result.epochs).toEqual(epochs);
    }
  }
});

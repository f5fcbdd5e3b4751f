// The turns of a life that no sample store has, as a real broker writes them.
import { expect } from 'vitest';
import { sample as sampleAt, scratch } from '../support/fixtures.js';
import { runInProcess } from '../support/in-process.js';
import { startBroker } from './harness/broker.js';
import { RELEASES } from './harness/releases.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { caseIf } from './support/matrix.js';

async function storyOf({ store }, query) {
  const { json } = await runInProcess(['trace', query, store, '--json']);
  expect(json.messages).toHaveLength(1);
  const [{ state, events }] = json.messages;
  return { state, kinds: [...new Set(events.map(({ kind }) => kind))], live: json.live };
}

for (const release of RELEASES) {
  caseIf(release === '4.9.7')(`${release} abandons a transaction that nobody answers for`, async () => {
    const sample = sampleAt(scratch());
    writeConf(sample, { ...SMALL_FILES, flushConsumerOffsetInterval: 200 });
    const settings = { transactionCheckInterval: 500, transactionTimeOut: 200, transactionCheckMax: 2 };
    const broker = await startBroker(release, sample, { settings });
    await broker.createTopic('orders', 1);
    await broker.transact('orders', 'unanswered', 'UNKNOW');
    await until('it is abandoned', async () => (await storyOf(sample, 'unanswered')).state === 'abandoned');
    await broker.kill();
    const kinds = ['half', 'checked-back', 'abandoned'];
    expect(await storyOf(sample, 'unanswered')).toMatchObject({ state: 'abandoned', kinds });
  });
}

for (const release of RELEASES.filter((each) => each.startsWith('5.'))) {
  caseIf(release === '5.5.0')(`${release} rolls one timer and cancels another`, async () => {
    const sample = sampleAt(scratch());
    writeConf(sample, SMALL_FILES);
    const broker = await startBroker(release, sample, { settings: { timerRollWindowSlot: 10 } });
    await broker.createTopic('orders', 1);
    // The first record waits for a log file to be made.
    await broker.put('orders', 0, 'first');
    const target = release === '5.3.3' ? 'orders+b' : 'b';
    const now = Date.now();
    await broker.put('orders', 0, 'rolled', { UNIQ_KEY: 'a', TIMER_DELIVER_MS: now + 14_000 });
    await broker.put('orders', 0, 'unwanted', { UNIQ_KEY: 'b', TIMER_DELIVER_MS: now + 6000 });
    await broker.put('orders', 0, 'cancel', { UNIQ_KEY: 'c', TIMER_DELIVER_MS: now + 6000, TIMER_DEL_UNIQKEY: target });
    await broker.untilServed('orders', ['rolled']);
    expect(await broker.keys('orders')).toEqual(['first', 'rolled']);
    const kinds = ['parked', 'timer-rolled', 'delivered'];
    expect(await storyOf(sample, 'rolled')).toEqual({ state: 'delivered', kinds, live: true });
    expect(await storyOf(sample, 'unwanted')).toMatchObject({ state: 'cancelled', kinds: ['parked', 'cancelled'] });
  });
}

// test/broker/pop.test.ts has what real brokers do with such stores.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { applyRepair, info, planOffsetReset, planRepair, trace, undoRepair, verify } from '../../src/index.js';
import { loseBoth, OFFSETS, offsetsOf, setOffset } from '../support/damage/config.js';
import { removeTimerFiles, setTimerPosition } from '../support/damage/timers.js';
import { CURSOR, PopBuilder } from '../support/pop.js';
import { faults, open } from '../support/samples.js';
import { tree } from '../support/tree.js';
import { repairAll } from '../support/whole-repair.js';

/** Of the first checkpoint two are acked and one is revived. Of the second, one is acked and two are in flight. */
function popped(cursor) {
  const builder = new PopBuilder();
  const messages = [0, 1, 2, 3, 4, 5].map((i) => builder.send(`key-${i}`));
  builder.ack(builder.pop(0, 3), 0, 2);
  builder.revive(messages[1]);
  builder.ack(builder.pop(3, 3), 4);
  return builder.writeWith({
    'orders@popper': { 0: 6 },
    '%RETRY%popper_orders@popper': { 0: 0 },
    [CURSOR]: { 0: cursor },
  });
}

test('messages in flight are no fault, and trace names them', async () => {
  const { store } = popped(0);
  const report = await verify(store);
  expect([faults(report), report.pop.inFlight]).toMatchObject([[], [{ group: 'popper', pending: 2, stuck: 0 }]]);
  const states = [];
  for (const key of ['key-3', 'key-4', 'key-1']) states.push((await trace(store, key)).messages[0].state);
  expect(states).toEqual(['in-flight', 'stored', 'retried']);
});

test.each([
  [undefined, 'warning pop-revive-repeats', 0],
  [4, 'error pop-revive-stuck', 2],
  [900, 'error pop-revive-stuck', 2],
])('a revive cursor at %s goes before the first checkpoint that is needed', async (cursor, fault, recovered) => {
  const copy = popped(cursor);
  const [before, report] = [tree(copy.store), await verify(copy.store)];
  expect([faults(report), report.forecast.safe]).toEqual([[fault], recovered === 0]);
  expect((await repairAll(copy)).cost).toEqual({ recovered, skipped: 0, duplicated: 0 });
  expect(offsetsOf(copy)[CURSOR]).toEqual({ 0: 1 });
  await undoRepair(copy.store);
  expect(tree(copy.store)).toEqual(before);
});

test('the cursor is placed by the queues as the repair leaves them, and their units count as no messages', async () => {
  const copy = popped(900);
  fs.rmSync(copy.file('consumequeue'), { recursive: true });
  const { cost } = await repairAll(copy, { conf: open('healthy-5.3.3').conf });
  expect([offsetsOf(copy)[CURSOR], cost.recovered]).toEqual([{ 0: 1 }, 6 + 1 + 2]);
});

test('offsets that are written anew keep the messages in flight', async () => {
  const copy = popped(0);
  loseBoth(copy, OFFSETS);
  await applyRepair(await planOffsetReset(copy.store, { groups: ['popper'], topics: ['orders'], to: 'start' }));
  expect(offsetsOf(copy)[CURSOR]).toEqual({ 0: 1 });
});

test('a checkpoint that stays due for long is a warning', async () => {
  const builder = new PopBuilder();
  builder.send('key');
  builder.pop(0, 1);
  builder.time += 600_000;
  builder.send('later');
  const { store } = builder.writeWith({ 'orders@popper': { 0: 1 } });
  expect([faults(await verify(store)), (await planRepair(store)).steps]).toEqual([['warning pop-revive-stuck'], []]);
});

test("on a real store, lost cursors would repeat every revive, and POP's records count as no timers", async () => {
  const copy = open('pop-5.3.3');
  const saved = offsetsOf(copy)[CURSOR];
  for (const queueId of Object.keys(saved)) setOffset(copy, CURSOR, queueId, undefined);
  const { findings, timers } = await verify(copy.store);
  const repeats = findings.filter(({ code }) => code === 'pop-revive-repeats');
  const { retries } = (await info(copy.store)).retries[0];
  expect([repeats.reduce((sum, { messages }) => sum + messages, 0), timers.delivered]).toEqual([retries, 3]);
  await repairAll(copy);

  removeTimerFiles(copy);
  setTimerPosition(copy, { queueOffset: 0 });
  const { message, messages } = (await verify(copy.store)).findings.find(
    ({ code }) => code === 'timer-messages-repeated',
  );
  expect(message).toContain(`${messages} timers and 97 POP records`);
});

test('the ack of a pop does not end the checkpoint that a change of the invisible time made in that millisecond', async () => {
  const builder = new PopBuilder();
  builder.send('failed');
  const first = builder.pop(0, 1, { it: 60_000 });
  builder.pop(0, 1, { pt: first.pt, it: 120_000 });
  builder.ack(first, 0);
  const { pop } = await verify(builder.writeWith({ 'orders@popper': { 0: 1 } }).store);
  expect(pop.inFlight).toMatchObject([{ group: 'popper', pending: 1, visibleAt: first.pt + 120_000 }]);
});

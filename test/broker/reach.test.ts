// The tables against the queues. Each pull here goes over the wire, so the broker checks its tables as for a consumer.
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { writeOldOffsets } from '../support/config-databases.js';
import { dropEntry, GROUPS, loseBoth, OFFSETS, setEntry, setOffset, TOPICS } from '../support/damage/config.js';
import { sample, scratch } from '../support/fixtures.js';
import { open } from '../support/samples.js';
import { numbered, startBroker } from './harness/broker.js';
import { mqadminBeside } from './harness/network.js';
import { RELEASES } from './harness/releases.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { CONFIG_DATABASES } from './regenerate/rocksdb-forms.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';
import { copyTree, faultsOf, follow, moveOut, setLine } from './support/steps.js';

const [UPDATE_TOPIC, UPDATE_GROUP, DELETE_GROUP] = [17, 200, 207];

const verified = async (copy) => (await mqstore('verify', copy, '--conf', copy.conf)).json;
/** A kill may leave cursors behind, or a small file between its two renames. Those warnings are true. */
const ofTables = (findings) => findings.filter(({ code }) => /^(topic|group|consum|config-(missing|wiped))/.test(code));
const named = (findings) =>
  ofTables(findings)
    .map(({ severity, code, topic, group }) => [severity, code, topic ?? group ?? []].flat().join(' '))
    .sort();
const answers = (broker, pulls) => Promise.all(pulls.map((pull) => broker.answerTo(...pull)));

async function succeed(command, copy, ...flags) {
  const { status, output } = await mqstore(command, copy, '--conf', copy.conf, ...flags);
  expect(status, output).toBe(0);
}

function newStore(settings = {}) {
  const copy = sample(path.join(scratch(), 'sample'));
  writeConf(copy, { ...SMALL_FILES, ...settings });
  return copy;
}

async function updateTopic(broker, topic, readQueueNums, writeQueueNums, perm = 6) {
  const rest = { defaultTopic: 'TBW102', topicFilterType: 'SINGLE_TAG', topicSysFlag: 0, order: false };
  expect((await broker.request(UPDATE_TOPIC, { topic, readQueueNums, writeQueueNums, perm, ...rest })).code).toBe(0);
}

async function updateGroup(broker, groupName, settings = {}) {
  expect((await broker.request(UPDATE_GROUP, {}, { groupName, ...settings })).code).toBe(0);
}

async function saveAndKill(broker) {
  await broker.untilDispatched();
  await broker.save();
  await broker.kill();
}

for (const release of RELEASES) {
  for (const source of ['the queues', 'a peer']) {
    const isChosen = release === (source === 'a peer' ? '5.3.3' : '4.9.7');
    caseIf(isChosen)(`lost entries are refused on ${release}, and served once restored from ${source}`, async () => {
      const copy = open(`healthy-${release}`);
      setLine(copy, 'autoCreateSubscriptionGroup', false);
      setOffset(copy, 'orders@billing', 3, 100);
      setEntry(copy, TOPICS, 'orders', { readQueueNums: 2, writeQueueNums: 2 });
      const lost = source === 'a peer' ? 'payments' : '%DLQ%auditor';
      dropEntry(copy, TOPICS, lost);
      dropEntry(copy, GROUPS, 'auditor');
      const pulls = [
        ['billing', 'orders', 3, 100],
        ['billing', lost, 0],
        ['auditor', 'audit-log_v2', 0],
      ];
      const { findings, forecast } = await verified(copy);
      expect(named(findings)).toEqual([
        'error group-unlisted auditor',
        'error topic-queues-hidden orders',
        `error topic-unlisted ${lost}`,
      ]);
      expect(forecast.safe).toBe(false);
      const before = await startBroker(release, copy, { clients: false });
      expect(await answers(before, pulls)).toEqual(['no queue', 'no topic', 'no group']);
      await saveAndKill(before);

      await succeed('repair', copy, ...(source === 'a peer' ? ['--peer', open(`healthy-${release}`).store] : []));
      expect(named(await faultsOf(copy))).toEqual([]);
      const after = await startBroker(release, copy, { clients: false });
      expect(await answers(after, pulls)).toEqual(pulls.map(() => 'served'));
    });
  }

  caseIf(false)(`with every table deleted, ${release} refuses its consumers until the repair`, async () => {
    const copy = open(`healthy-${release}`);
    for (const name of [TOPICS, GROUPS, OFFSETS]) loseBoth(copy, name, 'absent');
    const { ok, forecast } = await verified(copy);
    expect([ok, forecast.safe]).toEqual([false, false]);
    const before = await startBroker(release, copy, { clients: false });
    expect(await before.answerTo('billing', 'orders', 0)).toBe('no topic');
    await saveAndKill(before);

    expect((await verified(copy)).forecast.safe).toBe(false);
    await succeed('repair', copy);
    expect(await (await startBroker(release, copy, { clients: false })).answerTo('billing', 'orders', 0)).toBe(
      'served',
    );
  });

  caseIf(false)(`a group gets the retries and messages that ${release} wrote past readQueueNums`, async () => {
    const copy = newStore();
    const first = await startBroker(release, copy);
    await updateTopic(first, 'orders', 1, 2);
    await updateTopic(first, '%RETRY%billing', 1, 1);
    await updateGroup(first, 'billing', { retryQueueNums: 4 });
    await until('clients can find the topic', () =>
      first.send('orders', numbered('order', 40)).then(
        () => true,
        () => false,
      ),
    );
    await first.consume('billing', 'orders', { failures: 1 });
    await first.untilConsumed('billing', 'orders', 20);
    await until('the retries are due', async () => {
      const ends = await Promise.all([0, 1, 2, 3].map((queue) => first.queueEnd('%RETRY%billing', queue)));
      return ends.reduce((sum, end) => sum + end) === 20;
    });
    await first.stopConsumers();
    const got = await first.received('billing');
    await saveAndKill(first);
    expect(new Set(got).size).toBe(20);
    const hidden = ofTables(await faultsOf(copy));
    expect(named(hidden)).toEqual(['error topic-queues-hidden %RETRY%billing', 'error topic-queues-hidden orders']);
    expect(hidden.find(({ topic }) => topic === 'orders').messages).toBe(20);

    await succeed('repair', copy);
    const second = await startBroker(release, copy);
    expect(await second.offsetOf('billing', 'orders', 1)).toBe(0);
    await second.consume('billing', 'orders');
    await until(
      'each message has come, and each retry',
      async () => got.length + (await second.received('billing')).length >= 60,
    );
    expect(new Set([...got, ...(await second.received('billing'))]).size).toBe(40);
  });

  caseIf(false)(`${release} adds a lost retry topic again, as verify says`, async () => {
    const copy = open(`healthy-${release}`);
    setOffset(copy, '%RETRY%auditor@auditor', 0, 5);
    dropEntry(copy, TOPICS, '%RETRY%auditor');
    const { findings, forecast } = await verified(copy);
    expect([named(findings), forecast.safe]).toEqual([['warning topic-unlisted %RETRY%auditor'], true]);
    const broker = await startBroker(release, copy);
    expect(await broker.answerTo('auditor', '%RETRY%auditor', 0, 5)).toBe('no topic');
    await broker.consume('auditor', 'audit-log_v2');
    await until('the retry has come', async () => (await broker.received('auditor')).length > 0);
  });

  caseIf(release === '4.9.7')(`what an operator does on purpose to ${release} is no fault`, async () => {
    const copy = newStore({ autoCreateSubscriptionGroup: false });
    const young = await startBroker(release, copy, { clients: false });
    await young.put('DefaultCluster', 0, 'built-in');
    await young.untilDispatched();
    await young.kill();
    expect(named(await faultsOf(copy))).toEqual([]);

    const first = await startBroker(release, copy, { clients: false });
    for (const group of ['billing', 'paused', 'gone']) await updateGroup(first, group);
    for (const topic of ['dropped', 'drained', 'closed']) {
      await updateTopic(first, topic, 2, 2);
      for (const queue of [0, 1]) await first.put(topic, queue, `${topic}-${queue}`);
      for (const queue of [0, 1]) await first.commit('billing', topic, queue, topic === 'closed' ? 0 : 1);
    }
    for (const group of ['paused', 'gone']) await first.commit(group, 'drained', group === 'gone' ? 1 : 0, 0);
    await first.put('dropped', 0, 'late', { DELAY: 1 });
    await first.untilDispatched();
    await first.deleteTopic('dropped');
    await updateTopic(first, 'drained', 1, 1);
    await updateTopic(first, 'closed', 2, 2, 2);
    await updateGroup(first, 'paused', { consumeEnable: false });
    expect((await first.request(DELETE_GROUP, { groupName: 'gone' })).code).toBe(0);
    await until('the late message has come', async () => (await first.queueEnd('dropped', 0)) > 0);
    await first.save();
    expect(named(await faultsOf(copy))).toEqual([]);
    await first.kill();

    // Crash recovery gives the deleted topic its queues again.
    await saveAndKill(await startBroker(release, copy, { clients: false }));
    const { findings, forecast } = await verified(copy);
    expect(
      named(findings).filter((each) => !/topic-(deleted|unlisted)/.test(each) || !each.startsWith('info')),
    ).toEqual(['info consuming-turned-off closed', 'info consuming-turned-off paused']);
    expect([forecast.unknown, forecast.outcomes.at(-1).effects.filter(({ fate }) => fate === 'unserved')]).toEqual([
      [],
      [],
    ]);
  });

  caseIf(false)(`the steps that turn consuming on again hold on ${release}`, async () => {
    const node = open(`healthy-${release}`);
    setOffset(node, 'orders@billing', 0, 100);
    setOffset(node, 'audit-log_v2@auditor', 0, 0);
    setEntry(node, TOPICS, 'orders', { perm: 2 });
    setEntry(node, GROUPS, 'auditor', { consumeEnable: false });
    setLine(node, 'brokerPermission', 2);
    const pulls = [
      ['billing', 'orders', 0, 100],
      ['auditor', 'audit-log_v2', 0],
      ['billing', 'payments', 0],
    ];
    const found = ofTables((await verified(node)).findings);
    const closed = await startBroker(release, node, { clients: false });
    expect(await answers(closed, pulls)).toEqual(pulls.map(() => 'no permission'));
    await saveAndKill(closed);

    await follow({ node, found: found.find(({ severity }) => severity === 'warning') }, 'allowBroker');
    const broker = await startBroker(release, node);
    expect(await answers(broker, pulls)).toEqual(['no permission', 'no permission', 'served']);
    const mqadmin = mqadminBeside(broker, release < '5' ? '5.3.3' : release);
    await follow({ mqadmin, found: found.find(({ topic }) => topic === 'orders') }, 'allowTopic');
    await follow({ mqadmin, found: found.find(({ group }) => group === 'auditor') }, 'allowGroup');
    expect(await answers(broker, pulls)).toEqual(pulls.map(() => 'served'));
    await saveAndKill(broker);
    expect(named((await verified(node)).findings)).toEqual([]);
  });
}

for (const [release, way] of [
  ['5.3.3', 'repair'],
  ['5.5.0', 'repair'],
  ['5.3.3', 'steps'],
  ['5.5.0', 'steps'],
]) {
  caseIf(false)(`after a failover to older tables in RocksDB, ${release} serves all after the ${way}`, async () => {
    const folders = ['topics', 'subscriptionGroups'];
    const node = newStore({ ...CONFIG_DATABASES.separate, autoCreateSubscriptionGroup: false });
    const first = await startBroker(release, node, { clients: false });
    await updateTopic(first, 'orders', 1, 2);
    await updateGroup(first, 'auditor');
    await first.kill();
    for (const name of folders) copyTree(node.file('config', name), path.join(node.dir, name));

    // The time of a table shows only what is younger by more than a send can take.
    const second = await startBroker(release, node, { clients: false });
    await setTimeout(1000);
    await updateTopic(second, 'payments', 2, 2);
    await updateGroup(second, 'billing');
    for (const topic of ['orders', 'payments']) {
      for (const queue of [0, 1]) await second.put(topic, queue, `${topic}-${queue}`);
      await second.commit('billing', topic, 0, 0);
    }
    await saveAndKill(second);
    for (const name of folders) {
      moveOut(node, `config/${name}`);
      copyTree(path.join(node.dir, name), node.file('config', name));
    }

    const found = ofTables(await faultsOf(node));
    expect(named(found)).toEqual([
      'error group-unlisted billing',
      'error topic-queues-hidden orders',
      'error topic-unlisted payments',
    ]);
    const pulls = [
      ['billing', 'orders', 0],
      ['auditor', 'orders', 1],
      ['auditor', 'payments', 1],
    ];
    const barred = await startBroker(release, node, { clients: false });
    expect(await answers(barred, pulls)).toEqual(['no group', 'no queue', 'no topic']);
    await barred.kill();
    if (way === 'repair') expect((await mqstore('repair', node, '--conf', node.conf)).status).toBe(0);
    else {
      // While an import is pending, `repair` does not write the tables.
      writeOldOffsets(node, 5000, 0);
      const steps = ofTables(await faultsOf(node));
      const broker = await startBroker(release, node);
      const mqadmin = mqadminBeside(broker, release);
      for (const each of steps) await follow({ mqadmin, found: each }, each.group ? 'createGroup' : 'updateTopic');
      expect(await answers(broker, pulls)).toEqual(pulls.map(() => 'served'));
      await follow({ mqadmin, found: steps.find(({ topic }) => topic === 'orders'), time: 1 }, 'resetOnBroker');
      await saveAndKill(broker);
    }
    expect(named(await faultsOf(node))).toEqual([]);
    const last = await startBroker(release, node, { clients: false });
    expect([await last.offsetOf('billing', 'orders', 1), await answers(last, pulls)]).toEqual([
      0,
      pulls.map(() => 'served'),
    ]);
  });
}

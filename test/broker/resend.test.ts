// Exports go back into running clusters. The judges are the consumers' own logs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { randomOf } from '../campaign/faults.js';
import { scratch } from '../support/fixtures.js';
import { forkedStores } from '../support/replicas.js';
import { open } from '../support/samples.js';
import { numbered, startBroker, startClients } from './harness/broker.js';
import { RELEASES } from './harness/releases.js';
import { until } from './harness/until.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';
import { editConfig } from '../support/damage/config.js';
import { exportOf } from '../support/exports.js';
import { newStore, repeatsIn, resend, startResend } from './support/resend.js';

const keysOf = (messages) => messages.map(({ key }) => key);
const LEVELS = { messageDelayLevel: '1s 2s 25s' };

/** A broker and clients in processes of their own. `popper` gets its topic by POP. */
async function cluster(release, settings, jvm) {
  const clients = await startClients(release, jvm);
  const node = newStore(settings);
  const broker = await startBroker(release, node, { beside: clients, jvm });
  await broker.createTopic('orders', 4);
  return { clients, broker, node };
}

async function connect({ clients, broker }, groups, options) {
  for (const group of groups) {
    if (group === 'popper') await broker.usePop(group, 'orders');
    await clients.consume(group, 'orders', { ...options, pop: group === 'popper' });
  }
}

for (const [from, to, groups] of [
  ['5.3.3', '5.5.0', ['billing', 'popper']],
  ['5.5.0', '5.1.4', ['billing', 'popper']],
  ['4.5.2', '5.5.0', ['billing', 'auditor']],
]) {
  caseIf(from === '5.3.3')(`each group gets what a killed ${from} owed it, from ${to}`, async () => {
    const old = await cluster(from, LEVELS);
    const acknowledged = [];
    const send = async (name, count, options) => {
      await old.clients.send('orders', numbered(name, count), options);
      acknowledged.push(...numbered(name, count));
    };
    await send('first', 4);
    await connect(old, groups, { failures: 1, failing: 'bad.*', retryLevel: 3 });
    for (const group of groups) await old.broker.untilConsumed(group, 'orders', 4);
    await old.broker.save();
    await old.clients.transact('orders', 'open', 'UNKNOW');
    await old.clients.transact('orders', 'undone', 'ROLLBACK_MESSAGE');
    await old.clients.transact('orders', 'committed', 'COMMIT_MESSAGE');
    acknowledged.push('open', 'committed');
    const load = (async () => {
      for (let round = 0; ; round++) {
        await send(`plain-${round}`, 8, { size: round % 5 === 0 ? 9000 : 200, tag: 'created' });
        await send(`bad-${round}`, 1);
        await send(`late-${round}`, 2, { level: 1 + (round % 3) });
        await send(`timer-${round}`, 1, { properties: { TIMER_DELAY_MS: 20_000 } });
        await setTimeout(30);
      }
    })().catch(() => undefined);
    await setTimeout(7000);
    await old.broker.kill();
    await setTimeout(500);
    const before = await Promise.all(groups.map(async (group) => keysOf(await old.clients.consumed(group))));
    await old.clients.kill();
    await load;

    const next = await cluster(to, LEVELS);
    const reports = [];
    for (const group of groups) {
      const { file, summary, lines } = await exportOf(old.node, '--owed-to', group, '--conf', old.node.conf);
      expect(summary.kinds[group === 'popper' ? 'in-flight' : 'retry']).toBeGreaterThan(0);
      const known = [...before[groups.indexOf(group)], ...lines.map(({ properties }) => properties.KEYS)];
      expect(
        acknowledged.filter((key) => !known.includes(key)),
        `not exported for ${group}`,
      ).toEqual([]);
      expect(summary.kinds).toMatchObject({ transaction: 1, timer: from < '5' ? 0 : expect.any(Number) });
      // One group is connected before its messages come, and the other is not.
      if (group === 'billing') await connect(next, [group]);
      reports.push({ lines, ...(await resend(next.clients, file, '--group', group, '--open-transactions')) });
    }
    await connect(next, groups.slice(1));
    for (const [i, group] of groups.entries()) {
      const owed = acknowledged.filter((key) => !before[i].includes(key));
      await expect
        .poll(
          async () => {
            const got = new Set(keysOf(await next.clients.consumed(group)));
            return owed.filter((key) => !got.has(key));
          },
          { timeout: 50_000, interval: 500, message: group },
        )
        .toEqual([]);
      const after = await next.clients.consumed(group);
      const { lines, possiblyConsumed, possibleRepeats } = reports[i];
      expect([repeatsIn(keysOf(after)), possibleRepeats, keysOf(after).includes('undone')]).toEqual([0, 0, false]);
      expect(keysOf(after).filter((key) => before[i].includes(key)).length).toBeLessThanOrEqual(possiblyConsumed);
      for (const { key, topic, id, properties, time } of after) {
        const line = lines.find((each) => each.properties.KEYS === key);
        expect([topic, id, properties.TAGS]).toEqual(['orders', line.properties.UNIQ_KEY, line.properties.TAGS]);
        expect(time, key).toBeGreaterThanOrEqual(line.dueAt ?? 0);
      }
    }
  });
}

caseIf(true)('the 113 skipped messages arrive once on the running broker, and verify counts them', async () => {
  const node = open('hand-fixed-4.5.2');
  const broker = await startBroker('4.5.2', node);
  const had = await broker.keys('orders');
  const { file, lines } = await exportOf(node, '--undelivered', '--fate', 'skipped');
  expect(await resend(broker, file)).toMatchObject({ sent: 113, possibleRepeats: 0, possiblyConsumed: 0 });
  expect(await resend(broker, file)).toMatchObject({ sent: 0, sentBefore: 113 });
  await broker.untilDispatched();
  expect((await broker.keys('orders')).sort()).toEqual(
    [...had, ...lines.map(({ properties }) => properties.KEYS)].sort(),
  );
  const { json } = await mqstore('verify', node);
  expect(json.findings.map(({ code }) => code)).not.toContain('delay-messages-skipped');
  expect((await exportOf(node, '--undelivered', '--fate', 'skipped')).lines).toEqual([]);
  const traced = await mqstore('trace', node, lines[0].properties.KEYS);
  expect(traced.json.messages.map(({ state }) => state)).toEqual(['delivered']);
});

caseIf(false)('under DLedger, the way that verify names recovers skipped messages', async () => {
  const node = open('dledger-4.9.7');
  editConfig(node, 'delayOffset.json', (text) =>
    text.replace(/,?18:0/, '').replace('"offsetTable":{', '"offsetTable":{18:9,'),
  );
  const [{ remedy, command }] = (await mqstore('verify', node)).json.findings;
  expect(`${remedy} ${command}`).toMatch(/mqstore resend .* --undelivered --fate skipped --json/);
  const broker = await startBroker('4.9.7', node);
  await broker.untilMaster();
  const { file, lines } = await exportOf(node, '--undelivered', '--fate', 'skipped');
  expect(await resend(broker, file)).toMatchObject({ sent: 9 });
  await broker.untilServed(
    'payments',
    lines.map(({ properties }) => properties.KEYS),
  );
  await until(
    'none is skipped',
    async () => (await exportOf(node, '--undelivered', '--fate', 'skipped')).lines.length === 0,
  );
});

caseIf(false)('messages that the broker will still deliver are not sent to it', async () => {
  const node = open('healthy-5.3.3');
  const { clients, broker } = await cluster('5.3.3').then(async ({ clients, broker }) => {
    await broker.kill();
    return { clients, broker: await startBroker('5.3.3', node, { beside: clients }) };
  });
  await clients.send('payments', numbered('waits', 3), { level: 18 });
  await broker.untilDispatched();
  const { file, lines } = await exportOf(node, '--undelivered', '--key', 'waits-1');
  expect(await resend(clients, file)).toMatchObject({
    sent: 0,
    leftOut: [{ reason: 'still-parked', messages: lines.length }],
  });
});

caseIf(false)("a fork's export gives the new master what only the old one had", async () => {
  const { slave, master } = forkedStores();
  const { json } = await mqstore('repair', slave, '--role', 'slave', '--peer', master.store, '--accept-loss');
  const file = json.exportFile;
  const keys = fs
    .readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).properties.KEYS);
  const broker = await startBroker('4.9.7', master);
  const had = await broker.keys('orders');
  const { sent, possiblyConsumed } = await resend(broker, file);
  await broker.untilServed('orders', keys);
  expect(sent).toBe(new Set(keys).size);
  expect(repeatsIn(await broker.keys('orders')) - repeatsIn(had)).toBeLessThanOrEqual(possiblyConsumed);
  expect((await mqstore('undo', slave)).status).toBe(0);
});

for (const release of RELEASES.filter((each) => each >= '4.5')) {
  caseIf(release === '4.9.7')(`dead letters run again for their group alone on ${release}`, async () => {
    const { clients, broker, node } = await cluster(release, LEVELS);
    await clients.send('orders', ['small'], { tag: 'paid', properties: { 地区: '上海' } });
    await clients.send('orders', ['large'], { size: 20_000 });
    await clients.consume('auditor', 'orders');
    await clients.consume('billing', 'orders', { failures: 99, maxRetries: 0 });
    await until('both are dead letters', async () => (await broker.queueEnd('%DLQ%billing', 0)) === 2);
    await broker.untilConsumed('auditor', 'orders', 2);
    await clients.stopConsumers();
    const { file } = await exportOf(node, '--topic', '%DLQ%billing');
    expect(await resend(clients, file)).toMatchObject({ sent: 2, topics: [{ topic: 'orders', group: 'billing' }] });
    for (const group of ['billing', 'auditor']) await clients.consume(group, 'orders');
    await until('billing has both', async () => (await clients.consumed('billing')).length === 2);
    const essence = async (group) =>
      (await clients.consumed(group))
        .map(({ key, topic, id, bodyHash, properties }) => [key, topic, id, bodyHash, properties.TAGS, properties.地区])
        .sort();
    expect(await essence('billing')).toEqual(await essence('auditor'));
  });
}

caseIf(false)('a group that consumes in order is not sent dead letters', async () => {
  const { clients, broker, node } = await cluster('5.5.0');
  await clients.send('orders', numbered('locked', 20));
  await clients.consume('billing', 'orders', { orderly: true });
  await broker.untilConsumed('billing', 'orders', 20);
  const { file } = await exportOf(node, '--topic', 'orders');
  const { json } = await startResend(clients, file, ['--group', 'billing']).ended;
  expect([json.error.code, await broker.queueEnd('%DLQ%billing', 0)]).toEqual(['group-unreachable', 1]);
  expect(await resend(clients, file, '--all-groups')).toMatchObject({ sent: 20 });
});

for (const release of ['4.5.2', '5.5.0']) {
  caseIf(release === '5.5.0')(
    `kills of resend and of ${release} under it lose nothing, and keep the order`,
    async () => {
      const random = randomOf(Number(process.env.SEED ?? 1));
      const source = open('healthy-4.9.7');
      const { file, lines } = await exportOf(source, '--topic', 'orders');
      const { clients, node, ...first } = await cluster(release);
      let { broker } = first;
      for (let round = 0; round < 6; round++) {
        const { child, ended } = startResend(clients, file, [
          '--rate',
          round % 3 === 1 ? '20' : '100',
          '--wait',
          '120',
        ]);
        const had = await broker.logEnd();
        await until('it sends', async () => (await broker.logEnd()) > had);
        await setTimeout(random.below(200));
        if (round % 3 === 1) {
          await broker.kill();
          broker = await startBroker(release, node, { beside: clients });
          const restarted = await broker.logEnd();
          await until('it goes on', async () => child.exitCode !== null || (await broker.logEnd()) > restarted);
        }
        child.kill('SIGKILL');
        const { status, output } = await ended;
        expect(status, output).toBeNull();
      }
      const { possibleRepeats, sent, sentBefore } = await resend(clients, file);
      await broker.untilDispatched();
      const queues = await Promise.all([0, 1, 2, 3].map(async (id) => (await broker.pull('orders', id)).messages));
      const name = ({ properties }) => `${properties.UNIQ_KEY} ${properties.KEYS}`;
      for (const [id, messages] of queues.entries())
        expect([...new Set(messages.map(name))]).toEqual(lines.filter(({ queueId }) => queueId === id).map(name));
      expect([sent > 0, sent + sentBefore]).toEqual([true, lines.length]);
      expect(queues.flat().length - lines.length).toBeLessThanOrEqual(possibleRepeats);
    },
  );
}

const ACCOUNT = { ROCKETMQ_ACCESS_KEY: 'operator', ROCKETMQ_SECRET_KEY: 'secret-12345678' };

function withAcl(release, home) {
  const { ROCKETMQ_ACCESS_KEY: username, ROCKETMQ_SECRET_KEY: password } = ACCOUNT;
  if (release >= '5.3') {
    const provider = 'org.apache.rocketmq.auth.authentication.provider.LocalAuthenticationMetadataProvider';
    const user = JSON.stringify({ username, password });
    return { authenticationEnabled: true, authenticationMetadataProvider: provider, initAuthenticationUser: user };
  }
  const account = `accessKey: ${username}\n  secretKey: ${password}\n  admin: false\n  defaultTopicPerm: PUB`;
  fs.writeFileSync(path.join(home, 'acl.yml'), `accounts:\n- ${account}\n`);
  return { aclEnable: true };
}

for (const release of ['4.5.2', '4.9.7', '5.1.4', '5.3.3', '5.5.0']) {
  caseIf(release === '5.5.0')(`${release} takes messages with ACL and TLS`, async () => {
    const home = scratch();
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => path.join(home, name));
    const subject = ['-subj', '/CN=broker', '-addext', 'subjectAltName=IP:127.0.0.1'];
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject],
      { stdio: 'ignore' },
    );
    const system = {
      ...{
        'tls.server.mode': 'permissive',
        'tls.test.mode.enable': false,
        'tls.server.keyPath': key,
        'tls.server.certPath': cert,
      },
      'rocketmq.acl.plain.file': '/acl.yml',
    };
    const broker = await startBroker(release, newStore(withAcl(release, home)), { jvm: { home, system } });
    await broker.createTopic('orders', 4);
    const { file } = await exportOf(open('healthy-4.9.7'), '--topic', 'orders', '--limit', '10');
    const attempt = async (flags, env) => {
      const { json, output } = await startResend(broker, file, flags, env).ended;
      expect(output).not.toContain('secret-');
      return json.error?.code ?? json.sent;
    };
    expect(await attempt(['--tls'], ACCOUNT)).toBe('tls-failed');
    expect(await attempt(['--tls-ca', cert])).toBe('send-denied');
    expect(await attempt(['--tls-no-verify'], { ...ACCOUNT, ROCKETMQ_SECRET_KEY: 'secret-wrong' })).toBe('send-denied');
    expect(await attempt(['--tls-ca', cert], ACCOUNT)).toBe(10);
    await broker.untilDispatched();
    expect(await broker.keys('orders')).toHaveLength(10);
  });
}

// A slave whose master lost its tail: it serves wrong messages until it is cut back, and the master's afterwards.
import path from 'node:path';
import { expect } from 'vitest';
import { run } from '../support/cli.js';
import { sample, scratch, unpack } from '../support/fixtures.js';
import { wordsOf } from '../support/printed-commands.js';
import { numbered, startBroker } from './harness/broker.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';
import { copyTree } from './support/steps.js';

const FOLLOWER = { haListenPort: 10922 };

async function follow(release, copy, master) {
  const slave = await startBroker(release, copy, { beside: master, settings: FOLLOWER });
  await until('the slave has caught up', async () => (await slave.logEnd()) === (await master.logEnd()));
  return slave;
}

for (const release of ['4.5.2', '4.9.7', '5.5.0']) {
  // One that ran on has copied several more log files, behind its own messages.
  for (const ranOn of [false, true]) {
    const title = `a forked slave that ${ranOn ? 'ran on' : 'was stopped'} replicates again after the cut, on ${release}`;
    caseIf(release === '4.9.7' && ranOn)(title, async () => {
      const copy = unpack('forked-slave-4.9.7');
      const origin = sample(path.join(copy.dir, 'master'));
      // Its recovery left the lost tail's units in the schedule queues, and at the next start they would block level 1.
      expect((await mqstore('repair', origin)).status).toBe(0);
      const master = await startBroker(release, origin);
      const compare = async () => (await mqstore('compare', origin, copy.store)).json;
      if (ranOn) {
        await master.send('orders', numbered('meanwhile', 40), { size: 8000 });
        const forked = await follow(release, copy, master);
        expect(await forked.keys('orders')).toContain('lost-0');
        expect(await forked.keys('orders')).not.toContain('new-0');
        await forked.stop();
      }
      expect(await compare()).toMatchObject({ verdict: 'forked', keep: 0, fork: { exact: true } });

      const repair = await mqstore('repair', copy, '--conf', copy.conf, '--peer', origin.store, '--accept-loss');
      expect(repair.status, repair.output).toBe(0);
      expect(await compare()).toMatchObject({ ok: true, verdict: 'lagging' });

      const slave = await follow(release, copy, master);
      await master.send('orders', numbered('after', 10), { level: 1 });
      await slave.untilServed('orders', numbered('after', 10));
      for (const queue of [0, 1]) expect(await slave.pull('orders', queue)).toEqual(await master.pull('orders', queue));
      expect(await slave.query('orders', 'new-0')).toHaveLength(1);
      expect(await slave.query('orders', 'lost-0')).toEqual([]);
      await slave.kill();
      expect(await compare()).toMatchObject({ ok: true, verdict: 'same' });
      expect((await mqstore('verify', copy, '--conf', copy.conf)).json).toMatchObject({ ok: true });
    });
  }
}

caseIf(false)('a consumer that has read past a fork skips messages, until the printed reset', async () => {
  // The consumer and the name server outlive both masters in a process of their own.
  const host = await startBroker('4.9.7', unpack('ext-ipv6-4.9.7'), { settings: { brokerName: 'host' } });
  const [old, next] = [sample(scratch()), sample(scratch())];
  const start = (node) => startBroker('4.9.7', node, { beside: host });
  async function write(node, keys) {
    writeConf(node, { ...SMALL_FILES, listenPort: 10921 });
    const broker = await start(node);
    await broker.createTopic('news', 1);
    for (const key of keys) await broker.put('news', 0, key);
    await broker.untilDispatched();
    await broker.stop();
  }
  const [own, fresh] = [numbered('own', 17), numbered('new', 30)];
  await write(old, numbered('common', 10));
  copyTree(old.store, next.store);
  await write(old, own);
  await write(next, fresh);

  for (const [node, end] of [
    [old, 27],
    [next, 40],
  ]) {
    const broker = await start(node);
    if (node === old) await host.consume('readers', 'news');
    await until('all is read', async () => (await broker.offsetOf('readers', 'news', 0)) === end, { seconds: 120 });
    await broker.save();
    await broker.kill();
  }
  const newOnes = async () => (await host.received('readers')).filter((key) => fresh.includes(key));
  expect((await newOnes()).sort()).toEqual(fresh.slice(17).sort());
  await host.stopConsumers();

  const { problems, next: steps } = (await mqstore('compare', old, next.store)).json;
  expect(problems).toContainEqual(expect.objectContaining({ code: 'read-past-fork', messages: 17 }));
  for (const command of steps[0].commands)
    expect((await run([...wordsOf(command).slice(1, -1), '--accept-loss'])).status).toBe(0);
  await start(next);
  await host.consume('readers', 'news');
  await until('the skipped ones come', async () => new Set(await newOnes()).size === fresh.length);
});

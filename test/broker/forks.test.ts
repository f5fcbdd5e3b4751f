// A slave whose master lost its tail: it serves wrong messages until it is cut back, and the master's afterwards.
import path from 'node:path';
import { expect } from 'vitest';
import { sample, unpack } from '../support/fixtures.js';
import { numbered, startBroker } from './harness/broker.js';
import { until } from './harness/until.js';
import { mqstore } from './support/cli.js';
import { caseIf } from './support/matrix.js';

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

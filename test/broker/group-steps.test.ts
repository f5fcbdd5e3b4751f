// A controller's pair, and a slave: what is printed for each fault is followed, and no acknowledged message is lost.
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { readCheckpoint } from '../../src/store/checkpoint.js';
import { randomOf } from '../campaign/faults.js';
import { run } from '../support/cli.js';
import { overwrite } from '../support/damage/common.js';
import { entriesOf, harmNodes, hasKey, holds, OF_LOG } from '../support/damage/nodes.js';
import { sample as sampleAt, scratch } from '../support/fixtures.js';
import { wordsOf } from '../support/printed-commands.js';
import { open } from '../support/samples.js';
import { startBroker } from './harness/broker.js';
import { CONTROLLED, startController } from './harness/controller.js';
import { mqadminBeside } from './harness/network.js';
import { PROOF_RELEASES } from './harness/releases.js';
import { SLAVE, SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { mqstore } from './support/cli.js';
import { Group } from './support/group.js';
import { caseIf } from './support/matrix.js';
import { copyTree, follow, setLine } from './support/steps.js';

const harm = (node, index) =>
  overwrite(
    node.file('commitlog', fs.readdirSync(node.file('commitlog')).sort().at(index)),
    0,
    Buffer.alloc(3000, 0x55),
  );

const FIRST = Number(process.env.SEED ?? 0);
const CASES = Number(process.env.CASES ?? 4);

const syncStateOf = ({ beside, release }) =>
  mqadminBeside(beside, release)('getSyncStateSet', '-a', CONTROLLED.controllerAddr, '-b', 'broker-a');
const untilInSync = (group) =>
  until('the slave is in the sync-state set', async () => /SyncStateSetNums\s+2/.test(await syncStateOf(group)));

/** Each begins with a master that has just been killed, and a slave that is elected in its place. */
const UNDER_A_CONTROLLER = {
  async 'a damaged epoch file'(group, old) {
    await group.write(5);
    await group.kill();
    for (const end of ['', '.bak']) fs.writeFileSync(old.file(`epochFileCheckpoint${end}`), '');
    await group.repairAndStart();
  },
  async 'no epoch file on either'(group, old, peer) {
    await group.write(5);
    await group.kill();
    for (const node of [old, peer])
      for (const end of ['', '.bak']) fs.writeFileSync(node.file(`epochFileCheckpoint${end}`), '');
    await group.repairAndStart();
  },
  async 'seeded damage, with a failover after each'(group) {
    for (let seed = FIRST; seed < FIRST + CASES; seed++) {
      await group.start();
      await group.write(5);
      await untilInSync(group);
      await group.kill();
      const entries = entriesOf(group.nodes[0]);
      const story = `SEED=${seed} ${harmNodes(group.nodes, 2 - (seed % 2), entries, randomOf(seed)).join('; ')}`;
      const left = entries.filter((entry) => group.nodes.some((node) => holds(node, entry)));
      const lost = new Set(group.acknowledged.filter((key) => !left.some((entry) => hasKey(entry, key))));
      if (process.env.KEEP) group.nodes.forEach(({ dir }, i) => copyTree(dir, path.join(process.env.KEEP, `n${i}`)));
      try {
        await group.repairAndStart();
        group.acknowledged = group.acknowledged.filter((key) => !lost.has(key));
        group.inDoubt = new Set([...group.inDoubt, ...lost]);
        const leader = await group.write(5);
        await untilInSync(group);
        await group.kill([leader]);
        await group.write(5);
      } catch (error) {
        throw Object.assign(error, { message: `${story}: ${error.message}` });
      }
    }
  },
  async 'a power cut on the only replica in the sync-state set'(group, old, peer) {
    await group.kill();
    OF_LOG['a power cut'](peer, entriesOf(peer)[100]);
    await group.repairAndStart();
    expect(group.wasUnclean).toBe(true);
  },
  async 'a hole in each'(group, old, peer) {
    await group.kill();
    harm(old, 1);
    harm(peer, 2);
    expect((await group.repairAndStart()).flatMap(({ losses }) => losses)).toEqual([]);
  },
  async 'an identity that an editor has saved'(group, old) {
    await group.kill();
    fs.appendFileSync(old.file('brokerIdentity'), '\r\n');
    await group.repairAndStart();
  },
  async 'a damaged identity'(group, old) {
    const identity = fs.readFileSync(old.file('brokerIdentity'), 'utf8');
    fs.writeFileSync(old.file('brokerIdentity'), 'harm');
    const mqadmin = mqadminBeside(group.beside, group.release);
    await follow(
      await group.finding(old, 'broker-identity-invalid', { mqadmin, address: '127.0.0.1:10911' }),
      'writeIdentity',
    );
    expect(fs.readFileSync(old.file('brokerIdentity'), 'utf8')).toBe(identity);
  },
  async 'another name in the conf'(group, old) {
    setLine(old, 'brokerName', 'broker-b');
    await follow(await group.finding(old, 'broker-identity-invalid'), 'takeNames');
  },
  async 'a hole, and then emptied'(group, old, peer) {
    const identity = fs.readFileSync(old.file('brokerIdentity'), 'utf8');
    harm(old, 1);
    expect((await mqstore('repair', old, '--empty')).json.error.code).toBe('no-sound-majority');
    await group.write(5);
    const { status, output } = await mqstore('repair', old, '--empty', '--peer', peer.store);
    expect(status, output).toBe(0);
    await group.start();
    await group.write(5);
    expect(fs.readFileSync(old.file('brokerIdentity'), 'utf8')).not.toBe(identity);
  },
  async 'a log that lacks what was confirmed'(group, old, peer) {
    await group.write(5);
    await group.start();
    await group.write(5);
    const earlier = scratch();
    await group.kill([old]);
    copyTree(old.store, earlier);
    await group.start();
    await group.write(100);
    const end = await peer.broker.logEnd();
    await until('the confirm offset is saved', () => readCheckpoint(old.store).confirmOffset >= end - 2000);
    await group.kill([old]);
    copyTree(old.file('checkpoint'), path.join(earlier, 'checkpoint'));
    fs.rmSync(old.store, { recursive: true });
    copyTree(earlier, old.store);
    const { found } = await group.finding(old, 'confirm-offset-beyond-log');
    expect(found.remedy).toContain('Keep this broker stopped until a replica that has the rest is master');
  },
};

async function controlled(release, size) {
  const conf = { ...CONTROLLED, flushConsumeQueueThoroughInterval: 1000, checkSyncStateSetPeriod: 1000 };
  const group = new Group(release, await startController(release), Array(size).fill(conf));
  const [master] = await group.start(group.nodes.slice(0, 1));
  for (const topic of ['orders', 'elections']) await master.createTopic(topic, 1);
  await group.leader();
  await group.start();
  await group.write(250);
  return group;
}

for (const release of ['5.3.3', '5.5.0']) {
  for (const [name, scenario] of Object.entries(UNDER_A_CONTROLLER)) {
    caseIf(release === '5.5.0' && name === 'a hole in each')(
      `a controller's pair of ${release} loses nothing: ${name}`,
      { timeout: 0 },
      async () => {
        const group = await controlled(release, 2);
        await untilInSync(group);
        await group.kill(group.nodes.slice(0, 1));
        await until('the slave is elected', async () => /MasterAddr\s+\S+:10921/.test(await syncStateOf(group)));
        await scenario(group, ...group.nodes);
        await group.surviveACrash();
      },
    );
  }

  caseIf(false)(`a controller's only replica of ${release} gets its queues back`, async () => {
    const group = await controlled(release, 1);
    const [node] = group.nodes;
    await node.broker.stop();
    await group.kill();
    for (const name of ['consumequeue', 'checkpoint']) fs.rmSync(node.file(name), { recursive: true });
    await follow(await group.finding(node, 'queue-units-missing'), 'repairAlone');
    await group.surviveACrash();
  });
}

for (const release of PROOF_RELEASES) {
  caseIf(false)(`a slave of ${release} that is synced anew has the log from its master's last file on`, async () => {
    const [master, slave] = [open(`healthy-${release}`), sampleAt(scratch())];
    writeConf(slave, { ...SMALL_FILES, ...SLAVE, haListenPort: 10922 });
    fs.mkdirSync(slave.file('commitlog'), { recursive: true });
    fs.cpSync(master.file('config'), slave.file('config'), { recursive: true });
    const compare = async () => (await mqstore('compare', master, slave.store)).json;
    const [command] = (await compare()).next[0].commands;
    const { json } = await run([
      ...wordsOf(command)
        .slice(1)
        .filter((word) => word !== '--dry-run'),
      '--json',
    ]);
    expect(json).toMatchObject({
      applied: true,
      notes: expect.arrayContaining(["A slave copies only from its master's last log file on."]),
    });
    for (const key of ['first', 'after-a-crash']) {
      const leader = await startBroker(release, master);
      const follower = await startBroker(release, slave, { beside: leader });
      const slot = await leader.put('orders', 0, key);
      await until('the slave has caught up', async () => (await follower.queueEnd('orders', 0)) > slot);
      await follower.kill();
      await leader.kill();
      expect((await compare()).verdict).toMatch(/late-joiner|lagging/);
    }
  });
}

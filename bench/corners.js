// Inputs that are large in some other way than the length of their log.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { logFiles, unshare } from './stores.js';

const range = (count) => Array.from({ length: count }, (_, i) => i);

/** Adds entries to the first table of a config file, as a broker lays them out, and saves its `.bak` too. */
function saveTable(store, name, table, entries) {
  const file = path.join(store, 'config', name);
  const text = (counter) =>
    `{\n\t"dataVersion":{\n\t\t"counter":${counter},\n\t\t"timestamp":1700000000000\n\t},\n\t"${table}":{\n${entries.join(',\n')}\n\t}\n}`;
  fs.writeFileSync(file, text(2));
  fs.writeFileSync(`${file}.bak`, text(1));
}

const entry = (name, fields) =>
  `\t\t"${name}":${JSON.stringify(fields, null, '\t').replaceAll('\n', '\n\t\t').replaceAll('": ', '":')}`;

/** 20,000 topics of 16 queues, and as many groups, each of which reads five of them. */
function growConfig(store, count = 20_000) {
  const topic = (i) => `topic-${i % count}`;
  const fields = { order: false, perm: 6, readQueueNums: 16, topicFilterType: 'SINGLE_TAG' };
  const topics = range(count).map((i) =>
    entry(topic(i), { ...fields, topicName: topic(i), topicSysFlag: 0, writeQueueNums: 16 }),
  );
  const groups = range(count).map((i) =>
    entry(`group-${i}`, {
      ...{ brokerId: 0, consumeBroadcastEnable: true, consumeEnable: true, consumeFromMinEnable: true },
      ...{ groupName: `group-${i}`, notifyConsumerIdsChangedEnable: true, retryMaxTimes: 16, retryQueueNums: 1 },
      whichBrokerWhenConsumeSlowly: 1,
    }),
  );
  const queues = range(16).map((queueId) => `${queueId}:0`);
  const offsets = range(count * 5).map((i) => `\t\t"${topic(i)}@group-${Math.floor(i / 5)}":{${queues.join()}\n\t\t}`);
  saveTable(store, 'topics.json', 'topicConfigTable', topics);
  saveTable(store, 'subscriptionGroup.json', 'subscriptionGroupTable', groups);
  saveTable(store, 'consumerOffset.json', 'offsetTable', offsets);
}

/** Zeroes 4 KiB in so many places of one log file. */
function punchHoles(store, count = 1000) {
  const file = unshare(logFiles(store)[1]);
  const step = Math.floor(fs.statSync(file).size / 4096 / (count + 1)) * 4096;
  const fd = fs.openSync(file, 'r+');
  for (const i of range(count)) fs.writeSync(fd, Buffer.alloc(4096), 0, 4096, (i + 1) * step);
  fs.closeSync(fd);
}

const loseGibibyte = (store) =>
  logFiles(store)
    .slice(1, 5)
    .forEach((file) => fs.rmSync(file));

/** Each run is undone, outside its time. */
function repairBy(mqstore, conf) {
  const repair = (command, store, flag, isRight) => ({
    command: mqstore(command, store, '--json', flag, ...conf),
    check(stdout) {
      const { cost, problems } = JSON.parse(stdout);
      const [node, ...args] = mqstore('undo', store, ...conf).slice(0, -2);
      execFileSync(node, args);
      fs.rmSync(path.join(store, '.mqstore'), { recursive: true });
      assert(isRight(cost) && problems.length === 0);
    },
  });
  return {
    repair,
    lossy: (store, least) => repair('repair', store, '--accept-loss', ({ skipped }) => skipped >= least),
  };
}

/** The same two kinds of damage in a production's store, where they touch thousands of queues. */
export function productionCorners(stores, mqstore) {
  const { lossy } = repairBy(mqstore, []);
  const damaged = (name, harm) => stores.damaged(stores.production(), name, harm);
  const loseFile = (store) => fs.rmSync(logFiles(store)[1]);
  return {
    "`repair`, 1,000 holes in a production's store": lossy(damaged('holes', punchHoles), 1000),
    "`repair`, a file of 1 GiB lost from a production's store": lossy(damaged('lost file', loseFile), 1_500_000),
  };
}

/** The contenders of the case `corners`, for the build whose command line `mqstore` makes. */
export function corners(stores, mqstore) {
  const conf = ['--conf', stores.conf()];
  const { repair, lossy } = repairBy(mqstore, conf);
  const config = stores.damaged(stores.traffic('large', 1 / 1024), 'large config', growConfig);
  return {
    '`verify`, 20 MB of topics, groups and offsets, and their `.bak` files': {
      command: mqstore('verify', config, ...conf),
    },
    '`repair-delay --recover-skipped`, 100,000 messages': repair(
      'repair-delay',
      stores.skipped(100_000),
      '--recover-skipped',
      ({ recovered }) => recovered === 100_000,
    ),
    '`repair`, 1,000 holes in 1 GiB': lossy(stores.damaged(stores.traffic('large', 1), 'holes', punchHoles), 1000),
    '`repair`, 1 GiB of 2 GiB lost, small records': lossy(
      stores.damaged(stores.traffic('small', 2), 'lost GiB', loseGibibyte),
      4_000_000,
    ),
  };
}

// The manual steps that `verify` prints: the words of each, and what an operator does on reading them.
// test/verify/manual-steps.test.ts fails if the source has a step that is not here, or one here has no proof.
import { execFileSync, execSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { scratch } from '../../support/fixtures.js';
import { mqstore } from './cli.js';

export const copyTree = (from, to) => execFileSync('cp', ['-aT', '--sparse=always', from, to]);

export function moveOut(node, file) {
  const from = path.resolve(node.store, file);
  if (fs.existsSync(from)) fs.renameSync(from, path.join(scratch(), 'moved'));
}

/** Replaces a line of a conf, or without a value removes it. */
export function setLine({ conf }, key, value) {
  const others = fs.readFileSync(conf, 'utf8').replace(new RegExp(`^${key}=.*\n?`, 'gm'), '');
  fs.writeFileSync(conf, value === undefined ? others : `${others}\n${key}=${value}\n`);
}

function replace({ node, peer }, file) {
  moveOut(node, file);
  copyTree(peer.file(file), node.file(file));
}

const confFlags = ({ conf, options }) => [
  '--conf',
  conf,
  ...(options?.logDirs ?? []).flatMap((dir) => ['--log-dir', dir]),
];

async function repair(node) {
  const { status, output } = await mqstore('repair', node, ...confFlags(node));
  expect(status, output).toBe(0);
}

const set = ({ node }, key, value) => setLine(node, key, value);
const sizeIn = ({ message }) => /([\d,]+) bytes/.exec(message)[1].replaceAll(',', '');

/** `take` gets the scene, with its `node`, `peer` and `found`, and what the pattern has captured. */
export const STEPS = {
  fitConf: [
    /(?:and|safe,|start,) (?:set (\w+=.*) in|remove (\w+) from) broker\.conf/,
    ({ node }, lines = '', removed) => {
      if (removed) setLine(node, removed);
      for (const [, key, value] of lines.matchAll(/(\w+)=([^\s,]+)/g)) setLine(node, key, value);
    },
  ],
  keepLogFiles: [
    /set cleanFileForciblyEnable=false and fileReservedTime=(\d+)/,
    (scene, hours) => (set(scene, 'cleanFileForciblyEnable', false), set(scene, 'fileReservedTime', hours)),
  ],
  moveFile: [/Move the file out of the store/, ({ node, found }) => moveOut(node, found.file)],
  moveFolder: [/move that folder out of the store/, ({ node, found }) => moveOut(node, found.file)],
  moveFileAndBak: [
    /move the file and its \.bak out of the store/,
    ({ node, found }) => ['', '.bak'].forEach((end) => moveOut(node, found.file + end)),
  ],
  moveStray: [/Move it out of (?:its|the) folder/, ({ found }) => execSync(found.command)],
  moveTwin: [/move the copy that is stale or all zeros away/, ({ node, stale }) => moveOut(node, stale)],
  bakOverFile: [
    /Copy the \.bak over the file/,
    ({ node, found: { file } }) => copyTree(node.file(`${file}.bak`), node.file(file)),
  ],
  fileOverBak: [
    /[Cc]opy (?:the file|\S+) over its \.bak/,
    ({ node, found: { file } }) => copyTree(node.file(file.replace(/\.bak$/, '')), node.file(file)),
  ],
  configFromReplica: [
    /copy a sound file of that name from a replica or a backup over the file and its \.bak/,
    ({ node, peer, found: { file } }) =>
      ['', '.bak'].forEach((end) => copyTree(peer.file(file), node.file(file + end))),
  ],
  saveAsUtf8: [
    /Save the file as UTF-8/,
    ({ node, found: { file } }) =>
      fs.writeFileSync(node.file(file), new TextDecoder('utf-16').decode(fs.readFileSync(node.file(file)))),
  ],

  endDoubleWrite: [
    /Set (\w+)=(false) in broker\.conf\. Move the files in (\S+) out of the store, but none of its folders\. Then run repair with --conf/,
    ({ node }, key, value, folder) => {
      setLine(node, key, value);
      for (const entry of fs.readdirSync(node.file(folder), { withFileTypes: true }))
        if (entry.isFile()) moveOut(node, `${folder}/${entry.name}`);
      return repair(node);
    },
  ],

  updateTopic: [
    /run mqadmin (updateTopic) for it on this broker with -r (\d+) -w (\d+)/,
    ({ mqadmin, found }, command, read, write) =>
      mqadmin(command, '-b', '127.0.0.1:10911', '-t', found.topic, '-r', read, '-w', write),
  ],
  allowTopic: [
    /run mqadmin (updateTopicPerm) for it with -p (\d)/,
    ({ mqadmin, found }, command, perm) => mqadmin(command, '-c', 'DefaultCluster', '-t', found.topic, '-p', perm),
  ],
  createGroup: [
    /create the group with mqadmin (updateSubGroup)/,
    ({ mqadmin, found }, command) => mqadmin(command, '-b', '127.0.0.1:10911', '-g', found.group),
  ],
  allowGroup: [
    /run mqadmin (updateSubGroup) for it with -s (true)/,
    ({ mqadmin, found }, command, value) => mqadmin(command, '-b', '127.0.0.1:10911', '-g', found.group, '-s', value),
  ],
  allowBroker: [/set (brokerPermission)=(6) in broker\.conf/, set],
  resetOnBroker: [
    /mqadmin (resetOffsetByTime), and a time before its oldest unread message/,
    ({ mqadmin, time }, command) => mqadmin(command, '-g', 'billing', '-t', 'orders', '-s', String(time)),
  ],

  writeIdentity: [
    /Write (\S+) to it, with no line end\. Take the highest id that `mqadmin (\w+)` lists with this broker's address/,
    async ({ node, found, mqadmin, address }, form, command) => {
      const list = await mqadmin(command, '-a', '127.0.0.1:9878', '-b', 'broker-a');
      const ids = [...list.matchAll(new RegExp(`brokerId=(\\d+), brokerAddress='${address}'`, 'g'))];
      const values = {
        cluster: 'DefaultCluster',
        brokerName: 'broker-a',
        brokerId: Math.max(...ids.map(([, id]) => id)),
      };
      fs.writeFileSync(
        node.file(found.file),
        form.replace(/<(\w+)>/g, (_, name) => values[name]),
      );
    },
  ],
  takeNames: [
    /give (\w+) and (\w+) in broker\.conf the values of that file/,
    ({ node, found }, ...keys) =>
      keys.forEach((key, i) => setLine(node, key, fs.readFileSync(node.file(found.file), 'utf8').split('#')[i])),
  ],
  repairAlone: [
    /give repair a copy of broker\.conf that says (\w+)=(\w+)\. Leave the broker's own as it is/,
    ({ node }, key, value) => {
      const withCopy = { ...node, conf: path.join(scratch(), 'broker.conf') };
      fs.copyFileSync(node.conf, withCopy.conf);
      setLine(withCopy, key, value);
      return repair(withCopy);
    },
  ],

  setFileSize: [/^Set (mappedFileSize\w+)=(\d+) in broker\.conf/, set],
  setHashSlots: [/Set (maxHashSlotNum)=(\d+) in broker\.conf/, set],
  endDuplication: [/Set (duplicationEnable)=(false) in broker\.conf/, set],
  endPropertyCrc: [/Set (forceVerifyPropCRC)=(false) in broker\.conf/, set],
  endOffsetCheck: [/Set (checkCommitLogOffsetOnRecover)=(false) in broker\.conf/, set],
  setCancelKey: [/Set (appendTopicForTimerDeleteKey)=(\S+) in broker\.conf/, set],
  setCompactionSizes: [
    /Set (compactionCqMappedFileSize)=(\d+) and (compactionMappedFileSize)=(\d+) in broker\.conf/,
    (scene, ...lines) => [0, 2].forEach((i) => set(scene, lines[i], lines[i + 1])),
  ],
  copyCompacted: [
    /move that queue's folders in (\S+) and (\S+) out of the store, and copy both from a stopped replica/,
    (scene, ...dirs) => dirs.forEach((dir) => replace(scene, `${dir}/${scene.found.topic}/${scene.found.queueId}`)),
  ],
  enableTimers: [/Set (timerWheelEnable)=(true) in broker\.conf/, set],
  setSizeLimit: [/Set (maxMessageSize)=(\d+) or more in broker\.conf/, set],
  raiseSizeLimit: [
    /If it has outgrown (\w+), raise that in the broker\.conf of every replica/,
    ({ node, found }, key) => setLine(node, key, sizeIn(found)),
  ],
  addLevels: [
    /add delays to the end of (\w+) until it has that level/,
    ({ node, found }, key) => {
      const delays = new RegExp(`^${key}=(.*)`, 'm').exec(fs.readFileSync(node.conf, 'utf8'))[1].split(' ');
      setLine(node, key, Array.from({ length: found.level }, (_, i) => delays[i] ?? '1s').join(' '));
    },
  ],
};

/** The errors and warnings of `verify`, with the node's conf. */
export async function faultsOf(node, ...flags) {
  const { json } = await mqstore('verify', node, ...confFlags(node), ...flags);
  return json.findings.filter(({ severity }) => severity !== 'info');
}

export async function findingOf(node, code, ...flags) {
  const faults = await faultsOf(node, ...flags);
  expect(faults.map((each) => each.code)).toContain(code);
  return faults.find((each) => each.code === code);
}

/** Takes these steps as the remedy of `scene.found` words them. */
export async function follow(scene, ...names) {
  for (const [words, take] of names.map((name) => STEPS[name])) {
    expect(scene.found.remedy).toMatch(words);
    await take(scene, ...words.exec(scene.found.remedy).slice(1));
  }
}

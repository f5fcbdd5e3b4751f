import fs from 'node:fs';
import path from 'node:path';
import { scratch } from '../../support/fixtures.js';

/** Files small enough to roll within a few hundred messages, and config that is saved often. */
export const SMALL_FILES = {
  mappedFileSizeCommitLog: 65536,
  mappedFileSizeConsumeQueue: 2000,
  maxHashSlotNum: 500,
  maxIndexNum: 2000,
  mappedFileSizeTimerLog: 10400,
  maxMessageSize: 32768,
  flushDelayOffsetInterval: 2000,
  flushConsumerOffsetInterval: 1000,
};

export const SLAVE = { brokerId: 1, brokerRole: 'SLAVE', listenPort: 10921 };

const DEFAULTS = {
  brokerName: 'broker-a',
  brokerIP1: '127.0.0.1',
  brokerIP2: '127.0.0.1',
  namesrvAddr: '127.0.0.1:9876',
  // A busy machine must not make the broker turn sends away.
  waitTimeMillsInSendQueue: 30_000,
  osPageCacheBusyTimeOutMills: 30_000,
  // Neither the age of a sample nor a filling disk may cost it a log file.
  fileReservedTime: 100 * 365 * 24,
  cleanFileForciblyEnable: false,
};

function formatSettings(settings) {
  const lines = Object.entries(settings).map(([key, value]) => `${key}=${value}\n`);
  return lines.join('');
}

/** Writes the conf for one run on a sample, outside it. Of two lines for a key, the broker takes the later. */
export function writeRunConf(sample, overrides, folder = scratch()) {
  const paths = { storePathRootDir: sample.store, storePathCommitLog: sample.file('commitlog') };
  const parts = [formatSettings(DEFAULTS), fs.readFileSync(sample.conf), formatSettings({ ...paths, ...overrides })];
  const file = path.join(folder, 'broker.conf');
  fs.writeFileSync(file, parts.join('\n'));
  return file;
}

/** Gives a sample, new or not, its own `broker.conf`. */
export function writeConf(sample, settings) {
  fs.mkdirSync(sample.dir, { recursive: true });
  fs.writeFileSync(sample.conf, formatSettings(settings));
}

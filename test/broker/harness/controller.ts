import { spawn } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { sample as sampleAt, scratch } from '../../support/fixtures.js';
import { javaCommand } from './java.js';
import { SMALL_FILES, writeConf } from './settings.js';
import { OWN_NETWORK, TOOL_ENV } from './tools.js';
import { until } from './until.js';

const ADDRESS = '127.0.0.1:9878';

/** The conf of a broker in controller mode. On a busy machine too, only the end of a process causes an election. */
export const CONTROLLED = {
  ...SMALL_FILES,
  enableControllerMode: true,
  controllerAddr: ADDRESS,
  allAckInSyncStateSet: true,
  brokerNotActiveTimeoutMillis: 600_000,
  controllerHeartBeatTimeoutMills: 600_000,
  haMaxTimeSlaveNotCatchup: 600_000,
  haHousekeepingInterval: 600_000,
};

/** Starts a name server that holds a new controller, in a network of its own. Start brokers `beside` it. */
export async function startController(release) {
  const folder = sampleAt(scratch());
  writeConf(folder, {
    bindAddress: '127.0.0.1',
    enableControllerInNamesrv: true,
    controllerDLegerGroup: 'controllers',
    controllerDLegerPeers: `n0-${ADDRESS}`,
    controllerDLegerSelfId: 'n0',
    controllerStorePath: folder.store,
    mappedFileSize: 1 << 20,
  });
  const [command, ...args] = [...OWN_NETWORK, ...javaCommand(release, 'org.apache.rocketmq.namesrv.NamesrvStartup')];
  const child = spawn(command, [...args, '-c', folder.conf], { env: TOOL_ENV });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (output = (output + text).slice(-8000)));
  const isUp = () => {
    if (child.exitCode !== null) throw new Error(`The controller ended with ${child.exitCode}:\n${output}`);
    return output.includes('The ControllerManager boot success');
  };
  await until('the controller is up', isUp, { seconds: 300 });
  return { pid: child.pid };
}

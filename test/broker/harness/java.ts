import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { scratch } from '../../support/fixtures.js';
import { classPath } from './releases.js';

/** These JVMs live for seconds, so a quick start counts for more than a quick steady state. */
const QUICK_START = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData', '-Xms128m', '-Xmx1g'];

/** RocketMQ unmaps its files through JDK internals. */
const OPENED = ['java.nio', 'sun.nio.ch', 'jdk.internal.ref', 'java.lang', 'java.lang.reflect', 'java.util'];

/** The command line that runs a class of the driver on a release, with a throwaway home for its logs. */
export function javaCommand(release, mainClass) {
  const home = createHome(release);
  const properties = {
    'user.home': home,
    'java.io.tmpdir': home,
    'rocketmq.home.dir': home,
    'jdk.net.hosts.file': path.join(home, 'hosts'),
    'rmq.logback.configurationFile': path.join(home, 'conf', 'logback_broker.xml'),
    'rocketmq.client.logUseSlf4j': true,
    'rocketmq.client.rebalance.waitInterval': 1000,
    'file.encoding': 'UTF-8',
    // Otherwise each server makes itself a certificate, which is slow and fails on newer JDKs.
    'tls.server.mode': 'disabled',
    // Lets 4.x write on a disk that is over 90% full. 5.x caps the ratio, but first looks a minute after its start.
    'rocketmq.broker.diskSpaceWarningLevelRatio': 1,
  };
  return [
    'java',
    ...QUICK_START,
    ...OPENED.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    ...Object.entries(properties).map(([name, value]) => `-D${name}=${value}`),
    ...['-cp', classPath(release), mainClass],
  ];
}

function createHome(release) {
  const home = scratch();
  // RocketMQ looks up its own host name, and there is no DNS to ask.
  fs.writeFileSync(path.join(home, 'hosts'), `127.0.0.1 localhost ${os.hostname()}\n`);
  fs.mkdirSync(path.join(home, 'conf'));
  for (const server of ['broker', 'namesrv']) {
    fs.writeFileSync(path.join(home, 'conf', `logback_${server}.xml`), warningsToConsole(release));
  }
  return home;
}

function warningsToConsole(release) {
  const shading = release.startsWith('4.') ? '' : 'org.apache.rocketmq.logging.';
  return `<configuration>
    <appender name="console" class="${shading}ch.qos.logback.core.ConsoleAppender">
      <encoder><pattern>%d{HH:mm:ss.SSS} %p %t - %m%n%ex{3}</pattern></encoder>
    </appender>
    <root level="WARN"><appender-ref ref="console"/></root>
  </configuration>`;
}

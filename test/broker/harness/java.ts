import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { scratch } from '../../support/fixtures.js';
import { cacheOf, classPath } from './releases.js';

/** These JVMs live for seconds, so a quick start counts for more than a quick steady state. */
export const QUICK_START = [
  ...['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData', '-Xms256m', '-Xmn160m', '-Xmx1g'],
  ...['-XX:+UnlockDiagnosticVMOptions', '-XX:-BytecodeVerificationRemote', '-XX:-PrintWarnings'],
  // An archive that no longer fits is passed over, and the JVM would say so on the stream that carries our replies.
  '-Xlog:disable',
];

/** RocketMQ unmaps its files through JDK internals. */
const OPENED = ['java.nio', 'sun.nio.ch', 'jdk.internal.ref', 'java.lang', 'java.lang.reflect', 'java.util'];

/** Where `rehearse` keeps what it has made. A JVM starts without these too, only slower. */
export function warmFiles(release) {
  const dir = cacheOf(release);
  return { dir, classes: path.join(dir, 'classes.jsa'), rocksDb: path.join(dir, 'librocksdbjni.so') };
}

/** The command line that runs a class of the driver on a release, with a throwaway home for its logs. */
export function javaCommand(release, mainClass, { home = scratch(), archive, system } = {}) {
  const { dir, classes } = warmFiles(release);
  furnish(home, release);
  const properties = {
    'java.library.path': dir,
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
    ...system,
  };
  return [
    'java',
    ...QUICK_START,
    archive ?? `-XX:SharedArchiveFile=${classes}`,
    ...OPENED.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    ...Object.entries(properties).map(([name, value]) => `-D${name}=${value}`),
    ...['-cp', classPath(release), mainClass],
  ];
}

function furnish(home, release) {
  // RocketMQ looks up its own host name, and there is no DNS to ask.
  fs.writeFileSync(path.join(home, 'hosts'), `127.0.0.1 localhost ${os.hostname()}\n`);
  fs.mkdirSync(path.join(home, 'conf'));
  for (const server of ['broker', 'namesrv']) {
    fs.writeFileSync(path.join(home, 'conf', `logback_${server}.xml`), warningsToConsole(release));
  }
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

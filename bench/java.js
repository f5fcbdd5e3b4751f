import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { classPath } from '../test/broker/harness/releases.js';
import { OWN_NETWORK, requireTools, runTool } from '../test/broker/harness/tools.js';

const OPENED = ['java.nio', 'sun.nio.ch', 'jdk.internal.ref', 'java.lang'];

/** Compiles Stores.java, and returns the command line that runs it with the JVM's default tuning. */
export function compileStores(dir) {
  requireTools();
  const home = path.join(dir, 'java');
  const libraries = classPath('4.9.7');
  fs.mkdirSync(home, { recursive: true });
  // RocketMQ looks up its own host name, and a wait for DNS would count as its time.
  fs.writeFileSync(path.join(home, 'hosts'), `127.0.0.1 localhost ${os.hostname()}\n`);
  fs.writeFileSync(path.join(home, 'logback.xml'), '<configuration><root level="OFF"/></configuration>');
  runTool([
    'javac',
    '-proc:none',
    '-cp',
    libraries,
    '-d',
    home,
    fileURLToPath(new URL('Stores.java', import.meta.url)),
  ]);
  return [
    ...OWN_NETWORK,
    'java',
    ...OPENED.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    ...[`-Duser.home=${home}`, `-Djdk.net.hosts.file=${path.join(home, 'hosts')}`],
    ...['-cp', [home, libraries].join(path.delimiter), 'Stores'],
  ];
}

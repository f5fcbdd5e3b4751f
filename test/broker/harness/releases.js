import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { runTool } from './tools.js';

export const RELEASES = ['4.5.2', '4.9.7', '5.3.3', '5.5.0'];

/** Those that judge every repair. */
export const PROOF_RELEASES = ['4.5.2', '4.9.7', '5.5.0'];

const DRIVER = fileURLToPath(new URL('../driver', import.meta.url));
const CACHE = path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'mqstore', 'brokers');

export const cacheOf = (release) => path.join(CACHE, `${release}-${driverHash()}`);

/** The class path of the driver and a release. The first call downloads and compiles; later ones find the cache. */
export function classPath(release) {
  const dir = cacheOf(release);
  if (!isUsable(dir)) build(release, dir);
  return [path.join(dir, 'driver.jar'), ...jars(dir)].join(path.delimiter);
}

function build(release, dir) {
  fs.mkdirSync(CACHE, { recursive: true });
  // Built aside and renamed, so that an interrupted build is never taken for a finished one.
  const draft = fs.mkdtempSync(`${dir}.draft-`);
  try {
    runTool([
      ...['mvn', '--quiet', '--batch-mode', '--file', path.join(DRIVER, 'pom.xml'), 'dependency:build-classpath'],
      ...[`-Drocketmq.version=${release}`, `-Dmdep.outputFile=${path.join(draft, 'jars')}`],
    ]);
    const sources = driverFiles().filter((file) => file.endsWith('.java'));
    const libraries = jars(draft).join(path.delimiter);
    const classes = path.join(draft, 'classes');
    runTool(['javac', '-proc:none', '-encoding', 'UTF-8', '-cp', libraries, '-d', classes, ...sources]);
    // The JVM archives only classes that come from jars.
    runTool(['jar', '--create', '--file', path.join(draft, 'driver.jar'), '-C', classes, '.']);
    if (isUsable(dir)) return; // Another run got there first, and may be using it.
    fs.rmSync(dir, { recursive: true, force: true });
    fs.renameSync(draft, dir);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}

/** The jars stay in Maven's own repository, which may have been emptied since. */
function isUsable(dir) {
  return fs.existsSync(dir) && jars(dir).every((jar) => fs.existsSync(jar));
}

function jars(dir) {
  return fs.readFileSync(path.join(dir, 'jars'), 'utf8').trim().split(path.delimiter);
}

function driverFiles() {
  const names = fs.readdirSync(DRIVER).sort();
  return names.map((name) => path.join(DRIVER, name));
}

function driverHash() {
  const hash = createHash('sha256');
  for (const file of driverFiles()) hash.update(fs.readFileSync(file));
  return hash.digest('hex').slice(0, 12);
}

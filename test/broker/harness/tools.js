import { execFileSync } from 'node:child_process';

/** Debian keeps `ip` in sbin, which an ordinary user's PATH lacks. */
export const TOOL_ENV = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };

/**
 * Prefix for a command that gets a network of its own, with loopback and nothing else. A 4.x broker binds every
 * interface, and brokers that run side by side can keep their usual ports. The user namespace spares us root.
 */
export const OWN_NETWORK = [
  ...['unshare', '--user', '--map-root-user', '--net'],
  ...['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'],
];

/** Prefix for a command that joins the network of a process started with `OWN_NETWORK`. */
export const networkOf = (pid) => ['nsenter', `--target=${pid}`, '--user', '--net', '--preserve-credentials'];

/** Runs a command to its end and returns its stdout. The error of a failure holds all that it printed. */
export function runTool([command, ...args]) {
  try {
    return execFileSync(command, args, { env: TOOL_ENV, encoding: 'utf8', stdio: 'pipe' });
  } catch (error) {
    throw new Error(`${command} failed: ${error.code ?? error.stderr + error.stdout}`);
  }
}

const NEEDS = [
  [['javac', '--release', '17', '--version'], 'JDK 17 or later (Debian: default-jdk-headless)'],
  [['mvn', '--version'], 'Maven (Debian: maven)'],
  [['ip', '-V'], '`ip` (Debian: iproute2)'],
  [['unshare', '--version'], 'Linux, with `unshare` and `nsenter` (Debian: util-linux)'],
  [[...OWN_NETWORK, 'true'], 'the right to create user and network namespaces, which some containers withhold'],
];

export function requireTools() {
  for (const [probe, need] of NEEDS) {
    try {
      runTool(probe);
    } catch (error) {
      throw new Error(`Running real brokers needs ${need}.\n${error.message}`);
    }
  }
}

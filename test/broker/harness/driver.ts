import { spawn } from 'node:child_process';
import readline from 'node:readline';
import { onTestFailed, onTestFinished } from 'vitest';
import { javaCommand } from './java.js';
import { rehearse } from './rehearse.js';
import { TOOL_ENV } from './tools.js';

const KEPT_OUTPUT = 8000;

/** The JVM ended before it answered. `output` is the last that it printed. */
export class DriverExited extends Error {
  constructor(status, output) {
    super(`The broker's JVM ended with ${status}:\n${output}`);
    this.status = status;
    this.output = output;
  }
}

/** Starts a JVM that runs `driver/Driver.java` in the given network. It is killed when the current test ends. */
export function spawnDriver(release, network, jvm) {
  // CI starts the less usual releases too seldom for a rehearsal to pay.
  if (import.meta.env.MODE === 'all') rehearse(release);
  const [command, ...args] = [...network, ...javaCommand(release, 'Driver', jvm)];
  const child = spawn(command, args, { env: TOOL_ENV });

  let output = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (output = (output + text).slice(-KEPT_OUTPUT)));
  child.on('error', (error) => (output += error.message));
  // A write fails only when the JVM is gone, which `exited` reports with more to go on.
  child.stdin.on('error', () => {});
  const exited = new Promise((resolve) => {
    child.on('close', (code, signal) => resolve(new DriverExited(signal ?? code, output)));
  });

  const waiting = new Map();
  let lastId = 0;
  readline.createInterface({ input: child.stdout }).on('line', (line) => {
    const reply = JSON.parse(line);
    waiting.get(reply.id)(reply);
    waiting.delete(reply.id);
  });

  async function call(command, args = {}) {
    const id = ++lastId;
    const replied = new Promise((resolve) => waiting.set(id, resolve));
    child.stdin.write(`${JSON.stringify({ ...args, id, command })}\n`);
    const reply = await Promise.race([replied, exited]);
    if (reply instanceof DriverExited) throw reply;
    if (reply.error) throw new Error(`${command} failed on ${release}: ${reply.error}`);
    return reply.result;
  }

  async function kill() {
    child.kill('SIGKILL');
    await exited;
  }

  onTestFinished(kill);
  onTestFailed(() => console.error(`The last output of broker ${release}:\n${output}`));
  return { pid: child.pid, call, kill };
}

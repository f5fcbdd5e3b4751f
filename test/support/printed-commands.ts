import { execFileSync } from 'node:child_process';
import { runInProcess } from './in-process.js';

const WRITES = /^mqstore (repair|repair-delay|reset-offsets)( |$)/;

const quotedIn = (text = '') => [...text.matchAll(/`([^`]+)`/g)].map(([, command]) => command);

/** The writing commands that a report, a plan or a refusal tells its reader to run on the store as it is. */
export function printedIn({ findings = [], otherErrors = [], notes = [], changesNeeded, error }) {
  // What a plan says of the store holds once it has been applied.
  const [all, sentences] = changesNeeded ? [[], []] : [[...findings, ...otherErrors], notes];
  const texts = [...all.map(({ remedy }) => remedy), ...sentences, error?.message ?? ''];
  // A step by hand can end in a command.
  const quoted = texts.flatMap((text) => quotedIn(text.replace(/and run `[^`]+`/g, '')));
  const commands = all.flatMap(({ command = '', severity }) => (severity === 'info' ? [] : command));
  return [...commands, ...quoted].filter((command) => WRITES.test(command));
}

export const wordsOf = (command) =>
  /['"$]/.test(command)
    ? execFileSync('bash', ['-c', `printf '%s\\0' ${command}`], { encoding: 'utf8' })
        .split('\0')
        .slice(0, -1)
    : command.split(' ');

/** Tries each as a dry run, and then those that these print. */
export async function tryCommands(commands) {
  const [tried, refused] = [new Set(commands), []];
  for (const command of tried) {
    const { status, json } = await runInProcess([...wordsOf(command).slice(1), '--dry-run', '--json']);
    if (status === 0 && !json.changesNeeded && !command.includes('--dry-run')) refused.push(`${command}: does nothing`);
    else if (status === 0) for (const next of printedIn(json)) tried.add(next);
    else refused.push(`${command}: ${json.error.message}`);
  }
  return { tried: tried.size, refused };
}

/**
 * Runs the command of the first error, for as long as `verify` finds one. It takes each choice as it is offered, and
 * accepts each loss. Resolves with the plans.
 */
export async function followErrors(copy, { run = runInProcess, flags = ['--conf', copy.conf], peers = [] } = {}) {
  for (const plans = []; ;) {
    const { findings } = (await run(['verify', copy.store, ...flags, '--json'])).json;
    const errors = findings.filter(({ severity }) => severity === 'error');
    if (errors.length === 0) return plans;
    const { command } = errors.find((each) => each.command) ?? {};
    if (!command || plans.length > 3) throw new Error(`No way out of ${JSON.stringify(errors, null, 1)}`);
    const words = wordsOf(command).filter((word) => word !== '--dry-run');
    const withPeers = words[1] === 'repair' ? peers.flatMap((peer) => ['--peer', peer]) : [];
    const { status, json } = await run([...words.slice(1), ...withPeers, '--accept-loss', '--json']);
    if (status > 1 || json.problems.length > 0) throw new Error(`${command}: ${JSON.stringify(json, null, 1)}`);
    plans.push({ command: words[1], ...json });
  }
}

/**
 * Runs what `compare` prints for a group, and then what `verify` does for the errors that are left, until `compare` gives
 * an order of starts. Resolves with that `report`, and with the `plans`.
 */
export async function followCompare(nodes, { run = runInProcess } = {}) {
  const confs = nodes.flatMap(({ conf }, i) => [i === 0 ? '--conf' : '--other-conf', conf]);
  for (let round = 0, plans = []; ; round++) {
    const { json } = await run(['compare', ...nodes.map(({ store }) => store), ...confs, '--json']);
    if (json.error) throw new Error(`compare: ${json.error.message}`);
    const report = json.group ?? json;
    if (report.startOrder) return { report, plans };
    if (round === 4) throw new Error(`No way out of ${JSON.stringify(report.problems)}`);
    for (const command of report.next.flatMap(({ commands }) => commands)) {
      const [name, store, ...flags] = wordsOf(command).slice(1);
      if (flags.includes('--list')) continue;
      if (name === 'undo') {
        await run([name, store, ...flags]);
        plans.splice(
          plans.findLastIndex((plan) => plan.store === store && plan.applied),
          1,
        );
        continue;
      }
      const args = [name, store, ...flags.filter((word) => word !== '--dry-run'), '--accept-loss', '--json'];
      let { json: plan } = await run(args);
      if (round > 0 && plan.error?.message.includes('The last resort is repair --empty'))
        plan = (await run([...args, '--empty'])).json;
      const isLeft = plan.error?.code === 'needs-your-action' || plan.otherErrors?.length > 0;
      if ((plan.error && !isLeft) || plan.problems?.length > 0)
        throw new Error(`${command}: ${JSON.stringify(plan.error ?? plan.problems)}`);
      if (!plan.error) plans.push(plan);
      // The first round can leave what a peer gives only once it is repaired itself.
      if (isLeft && round > 1)
        plans.push(
          ...(await followErrors(
            nodes.find((node) => node.store === store),
            { run },
          )),
        );
    }
  }
}

import { badOption } from '../formats/errors.js';
import { option } from '../formats/voice.js';
import { isValidName } from '../survey/config/names.js';
import { excerpt } from '../text/wording.js';
import type { ResendReport } from './report.js';

export interface ResendCredentials {
  accessKey: string;
  secretKey: string;
  securityToken?: string;
}

/** Certificates and keys are PEM text. */
export interface ResendTls {
  ca?: string;
  cert?: string;
  key?: string;
  /** False takes any certificate, as RocketMQ's own client does. */
  verify?: boolean;
}

export interface ResendOptions {
  /** `HOST:PORT`, or several of one cluster with `;` between them. */
  namesrv: string;
  /** Deliver to this consumer group alone. */
  group?: string;
  /** Send to the topics, also what only one group is owed. */
  allGroups?: boolean;
  /** Whether the group consumes by POP. By default the cluster and the export tell. */
  pop?: boolean;
  /** From old names to new ones. */
  topicMap?: Readonly<Record<string, string>>;
  /** Send open transactions as if they were committed. */
  openTransactions?: boolean;
  /** At most this many messages a second. */
  rate?: number;
  dryRun?: boolean;
  /** By default the export's path, then the group if one is given, then `.progress`. */
  progressFile?: string;
  /** How long a busy or absent server is tried. 30,000 by default. */
  waitMs?: number;
  credentials?: ResendCredentials;
  tls?: ResendTls;
  /** Ends the run once the sends in flight are answered. */
  signal?: AbortSignal;
  /** Hears what will be sent, before the first message is. */
  onPlan?: (plan: ResendReport) => void;
  onProgress?: (progress: { sent: number; total: number }) => void;
}

export function checkOptions({ group, allGroups, topicMap = {}, rate = 1, waitMs = 0 }: ResendOptions): void {
  if (group !== undefined && allGroups)
    throw badOption(`${option('--group')} and ${option('--all-groups')} exclude each other.`);
  for (const name of [group ?? [], ...Object.entries(topicMap)].flat()) {
    if (!isValidName(name))
      throw badOption(`"${excerpt(name)}" is no name of a topic or a group. Use letters, digits, _ and -.`);
  }
  if (!(rate > 0)) throw badOption(`${option('--rate')} must be above 0.`);
  if (!(waitMs >= 0)) throw badOption(`${option('--wait', 'waitMs')} must be 0 or more.`);
}

export function nameServersOf({ namesrv }: ResendOptions): string[] {
  const addresses = typeof namesrv === 'string' ? namesrv.split(/[;,\s]+/).filter(Boolean) : [];
  if (addresses.length === 0 || !addresses.every(splitAddress))
    throw badOption(`${option('--namesrv')} takes HOST:PORT, such as 127.0.0.1:9876. Put ; between several.`);
  return addresses;
}

/** A broker writes an IPv6 address with or without brackets. */
export function splitAddress(address: string): { host: string; port: number } | undefined {
  const [, host, port] = /^\[?([\w.:%-]+?)\]?:(\d{1,5})$/.exec(address) ?? [];
  return host !== undefined && Number(port) > 0 && Number(port) < 65536 ? { host, port: Number(port) } : undefined;
}

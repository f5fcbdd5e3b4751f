// We read a store as the disk shows it. A broker goes by its release and its conf, which may not fit what is there.

import type { StartEffect } from '../../broker/report.js';
import type { BrokerSettings } from '../../formats/broker-settings.js';
import type { Said } from '../../formats/voice.js';
import type { ConfigFile } from '../../store/config/config-file.js';
import type { Elsewhere } from '../../store/layout.js';

/** A release with its conf. Without a conf, it is taken to have the lines that the store shows. */
export interface Broker {
  release: string;
  /** Only those that this release reads. */
  settings: BrokerSettings;
}

export interface Mismatch {
  /** The setting that decides. */
  key: string;
  /** The lines that fit the store. Empty if the key must go, and undefined if no line helps. */
  lines: string[] | undefined;
  /** The first release that can serve this, if that is not the first to read `key`. */
  since?: string;
  /** What the store has, and where, as in "its queues are in RocksDB, in consumequeue". */
  found: string;
  /** What the start does about it, as in "Loads none of them." */
  harm: string;
  /** The store cannot show whether that costs anything. This says how to find out, or to avoid it. */
  toSettle?: Said;
  /** The start ends here. */
  isFatal?: boolean;
  /** The messages that it leaves unserved. Without this, the model of the start counts them, on `elsewhere`. */
  unserved?: Pick<StartEffect, 'part' | 'messages' | 'precision'>;
  elsewhere?: Elsewhere;
  /** How `repair` gets the table to this broker: it writes `to`, with a version counter above `counter`. */
  carry?: { table: 'topics' | 'groups' | 'offsets'; to: string; own: ConfigFile | undefined; counter: bigint };
}

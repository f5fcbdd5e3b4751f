import fs from 'node:fs';
import { StoreBuilder } from './store-builder.js';

export const REVIVE = 'rmq_sys_REVIVE_LOG_DefaultCluster';
export const CURSOR = `${REVIVE}@CID_RMQ_SYS_REVIVE_GROUP`;

/** A store in which the group `popper` pops `orders`. Checkpoints and acks go straight into the revive queue. */
export class PopBuilder extends StoreBuilder {
  send(key, more) {
    return this.put('orders', { ...more, properties: { UNIQ_KEY: key, KEYS: key } });
  }

  /** Returns the checkpoint. */
  pop(first, count, more) {
    const checkpoint = { t: 'orders', c: 'popper', q: 0, so: first, n: count, pt: this.time, it: 0, ...more };
    this.#note('ck', checkpoint);
    return checkpoint;
  }

  ack({ t, c, q, so, pt, it }, ...offsets) {
    this.#note(offsets.length > 1 ? 'bAck' : 'ack', { t, c, q, so, pt, ao: offsets[0], aol: offsets }, pt + it);
  }

  revive({ properties, body, born }) {
    this.put('%RETRY%popper_orders', { properties: { ...properties, '1ST_POP_TIME': 1 }, body, born, retries: 1 });
  }

  writeWith(offsetTable, topics = ['orders', '%RETRY%popper_orders']) {
    const built = this.write({ topics });
    fs.writeFileSync(built.file('config/consumerOffset.json'), JSON.stringify({ offsetTable }));
    fs.writeFileSync(
      built.file('config/subscriptionGroup.json'),
      '{"subscriptionGroupTable":{"popper":{"groupName":"popper"}}}',
    );
    return built;
  }

  #note(TAGS, body, TIMER_DELIVER_MS = body.pt + body.it) {
    const tagsCode = [...TAGS].reduce((hash, letter) => hash * 31 + letter.charCodeAt(0), 0);
    this.put(REVIVE, { body: JSON.stringify(body), properties: { TAGS, TIMER_DELIVER_MS }, tagsCode });
  }
}

import { expect } from 'vitest';
import { verify } from '../../src/index.js';
import { sample as sampleAt, scratch } from '../support/fixtures.js';
import { startBroker } from './harness/broker.js';
import { SMALL_FILES, writeConf } from './harness/settings.js';
import { until } from './harness/until.js';
import { caseIf } from './support/matrix.js';

const aboutTimers = ({ findings }) => findings.filter(({ code, file = '' }) => `${code} ${file}`.includes('timer'));

for (const [release, timerPrecisionMs] of [
  ['5.3.3', 1000],
  ['5.5.0', 100],
]) {
  caseIf(false)(`${release} under a load of timers has lost none, running or killed`, async () => {
    const copy = sampleAt(scratch());
    // Those that are due 3 s ahead roll.
    writeConf(copy, { ...SMALL_FILES, timerPrecisionMs, timerRollWindowSlot: 3000 / timerPrecisionMs });
    const broker = await startBroker(release, copy, { clients: false });
    await broker.createTopic('orders', 1);
    await broker.put('orders', 0, 'first');
    const wanted = new Set();
    const [step, end] = [137, Date.now() + 10_000];
    for (let i = 0; Date.now() < end || i < 400; i++) {
      const [key, time] = [`t-${i}`, Date.now() + 1000 + ((i * step) % 6000)];
      await broker.put('orders', 0, key, { UNIQ_KEY: key, TIMER_DELIVER_MS: time });
      if (i % 10 > 0 || time < Date.now() + 2000) wanted.add(key);
      else {
        const TIMER_DEL_UNIQKEY = release === '5.3.3' ? `orders+${key}` : key;
        await broker.put('orders', 0, 'cancel', { UNIQ_KEY: `c-${i}`, TIMER_DELIVER_MS: time, TIMER_DEL_UNIQKEY });
      }
      if (i % 200 === 199) expect(aboutTimers(await verify(copy.store))).toEqual([]);
    }
    await broker.kill();

    // No conf, so the precision has to come from the files.
    const killed = await verify(copy.store);
    expect(aboutTimers(killed).filter(({ code }) => code !== 'timer-messages-repeated')).toEqual([]);
    expect(killed.timers.pending).toBeGreaterThan(0);

    const again = await startBroker(release, copy, { clients: false });
    await again.untilServed('orders', [...wanted]);
    await until('none is pending', async () => (await verify(copy.store)).timers.pending === 0);
  });
}

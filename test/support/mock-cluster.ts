// A name server and brokers on loopback that speak just enough of the protocol. test/broker/resend.test.ts has real ones.
import { once } from 'node:events';
import net from 'node:net';
import { onTestFinished } from 'vitest';
import { decodeProperties } from '../../src/formats/commit-log/properties.js';

export function frameOf(header, body = Buffer.alloc(0), form = 0) {
  const head = Buffer.isBuffer(header) ? header : Buffer.from(JSON.stringify(header));
  const sizes = Buffer.alloc(8);
  sizes.writeInt32BE(4 + head.length + body.length);
  sizes.writeInt32BE((form << 24) | head.length, 4);
  return Buffer.concat([sizes, head, body]);
}

/** `answer` gives `{ code, remark, body }`, `'drop'` to close the connection, or bytes to write as they are. */
export async function serve(answer) {
  const sockets = new Set();
  const server = net.createServer((socket) => {
    let rest = Buffer.alloc(0);
    sockets.add(socket.on('error', () => {}));
    socket.on('data', (bytes) => {
      for (rest = Buffer.concat([rest, bytes]); rest.length >= 4 && rest.length >= 4 + rest.readInt32BE();) {
        const [end, split] = [4 + rest.readInt32BE(), 8 + rest.readInt32BE(4)];
        const { code, opaque, extFields } = JSON.parse(rest.toString('utf8', 8, split));
        void Promise.resolve(answer(code, extFields, rest.subarray(split, end))).then((reply = { code: 3 }) => {
          if (reply === 'drop') return socket.destroy();
          const { body = '', ...header } = reply;
          socket.write(
            Buffer.isBuffer(reply) ? reply : frameOf({ code: 0, opaque, flag: 1, ...header }, Buffer.from(body)),
          );
        });
        rest = rest.subarray(end);
      }
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return `127.0.0.1:${server.address().port}`;
}

const FIVE = 'timerWheelEnable=true\n';

/**
 * `stored` gets each message. `onSend` may answer in the broker's place, and gets a function that stores the message.
 * `readers` are the groups of every topic, and `conf` is the brokers' settings.
 */
export async function mockCluster({
  topics = ['orders', 'payments'],
  readers = [],
  conf = FIVE,
  brokers = 1,
  onSend,
} = {}) {
  const stored = [];
  const answerAs = (broker) => (code, fields, body) => {
    if (code === 26) return { body: conf };
    if (code === 300) return { body: JSON.stringify({ groupList: readers }) };
    if (code === 33) return { code: 1, remark: 'can not find message by the offset' };
    if (code !== 310) return undefined;
    const properties = Object.fromEntries(decodeProperties(Buffer.from(fields.i)));
    const message = { broker, topic: fields.b, queueId: Number(fields.e), properties, body, fields };
    const store = (code = 0) => stored.push(message) && { code };
    return onSend ? onSend(store, message) : store();
  };
  const addresses = await Promise.all(Array.from({ length: brokers }, (_, i) => serve(answerAs(i))));
  const each = (text) => addresses.map((address, i) => text(`"brokerName":"broker-${i}"`, address)).join();
  const route = `{"brokerDatas":[${each((name, address) => `{${name},"brokerAddrs":{0:"${address}"}}`)}],"queueDatas":[${each((name) => `{${name},"perm":6,"writeQueueNums":4}`)}]}`;
  const namesrv = await serve((code, { topic }) => {
    if (code === 106) return { body: `{"brokerAddrTable":{${brokers > 0 ? '"broker-0":{}' : ''}}}` };
    return topics.includes(topic) && brokers > 0 ? { body: route } : { code: 17 };
  });
  return { namesrv, stored, addresses };
}

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeHost, encodeHost, formatHost } from '../../src/formats/host.js';
import { decodeOffsetMessageId, decodeUniqueKey, encodeOffsetMessageId } from '../../src/formats/message-id.js';
import { unpack } from '../support/fixtures.js';
import { thrown } from './decoding.js';

test.for(['healthy-4.5.2', 'ext-ipv6-4.9.7'])("the offset ids of %s are the broker's", (name) => {
  for (const record of unpack(name).records()) {
    const { storeHost, physicalOffset } = decodeOffsetMessageId(record.offsetMsgId);
    expect([formatHost(storeHost), physicalOffset]).toEqual([record.storeHost, BigInt(record.commitLogOffset)]);
    expect(encodeOffsetMessageId(storeHost, physicalOffset)).toBe(record.offsetMsgId);
  }
});

test('an id may be pasted in lower case with spaces around it', () => {
  expect(decodeOffsetMessageId(' 0a00000100002a9f7fffffffffffffff\r\n')).toEqual({
    storeHost: { address: '10.0.0.1', port: 10911 },
    physicalOffset: 2n ** 63n - 1n,
  });
});

test('a unique key gives its client, and a time that is unsigned', () => {
  expect(decodeUniqueKey('7F000001580D5FFD2B279E0B42EA0102')).toEqual({
    clientAddress: '127.0.0.1',
    pid: 0x580d,
    classLoaderHash: 0x5ffd2b27,
    millisSinceMonthStart: 0x9e0b42ea,
    counter: 0x0102,
  });
  expect(decodeUniqueKey(`FE80${'0'.repeat(27)}1580D5FFD2B279E0B42EA0102`).clientAddress).toBe('fe80:0:0:0:0:0:0:1');
});

test.for([
  ['7F000001', 0, /32 or 56 hex digits, not 8/],
  [' 7F0-0001', 4, /character 4 is "-"/],
])('%j is no id', ([id, position, message]) => {
  for (const decode of [decodeOffsetMessageId, decodeUniqueKey]) {
    expect(thrown(() => decode(id))).toMatchObject({
      code: 'message-id-invalid',
      position,
      message: expect.stringMatching(message),
    });
  }
});

test('any host survives decoding and encoding', () => {
  const bytes = fc.oneof(...[8, 20].map((length) => fc.uint8Array({ minLength: length, maxLength: length })));
  fc.assert(
    fc.property(bytes, (host) => void expect(encodeHost(decodeHost(host))).toEqual(host)),
    { seed: 1 },
  );
});

test('an IPv6 address may be shortened', () => {
  expect(formatHost(decodeHost(encodeHost({ address: 'FE80::1', port: 1 })))).toBe('[fe80:0:0:0:0:0:0:1]:1');
});

test('what is no host is refused', () => {
  for (const address of ['localhost', '1.2.3.256', '1::2::3', '1:2:3', '1:2:3:4::5:6:7:8', '::g']) {
    expect(thrown(() => encodeHost({ address, port: 1 })).code).toBe('host-invalid');
  }
  expect(thrown(() => encodeHost({ address: '::1', port: 0.5 })).code).toBe('host-invalid');
  expect(thrown(() => decodeHost(new Uint8Array(9))).code).toBe('host-invalid');
});

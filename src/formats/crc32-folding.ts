import { finishCrc32, maskedCrc32, type Checksum } from './crc32.js';

/*
 * x^300 + x^155 + x^117 + x^89 + 1 is a multiple of the CRC-32 polynomial, and so is its eighth power, whose terms lie
 * whole bytes apart. So a byte can be removed from a message without changing its CRC, by XORing it into the bytes
 * 145, 183, 211 and 300 places further on. That folds any message down to its last 300 bytes, 16 at a time, and only
 * those go through the tables. The method is known as Chorba (Sam Russell, arXiv:2412.16398).
 */
const DEGREE = 300;
const LOWER_TERMS = [0, 89, 117, 155];
const LANE = 16;
const FOLD_FROM = DEGREE + 4 * LANE;
/** What is left of a message, in whole lanes. */
const REST_SIZE = 320;

/**
 * `fold(from, to, earlier, end)` as a WebAssembly module. Until `to` reaches `end`, it stores there the lane at `from`
 * XOR the lanes at each of `LOWER_TERMS` past `earlier`, and moves all three on.
 */
function assemble(): Uint8Array<ArrayBuffer> {
  const [FROM, TO, EARLIER, END] = [0, 1, 2, 3];
  const get = (local: number) => [0x20, local];
  const advance = (local: number) => [
    ...get(local),
    /* i32.const */ 0x41,
    LANE,
    /* i32.add */ 0x6a,
    /* local.set */ 0x21,
    local,
  ];
  const load = (local: number, offset: number) => [
    ...get(local),
    /* v128.load */ 0xfd,
    0x00,
    0,
    0x80 | (offset & 0x7f),
    offset >> 7,
  ];
  const code = [
    ...[/* no locals */ 0, /* loop */ 0x03, 0x40],
    ...get(TO),
    ...load(FROM, 0),
    ...LOWER_TERMS.flatMap((term) => [...load(EARLIER, term), /* v128.xor */ 0xfd, 0x51]),
    ...[/* v128.store */ 0xfd, 0x0b, 0, 0],
    ...[FROM, TO, EARLIER].flatMap(advance),
    ...[...get(TO), ...get(END), /* i32.lt_u */ 0x49, /* br_if */ 0x0d, 0],
    ...[/* end */ 0x0b, /* end */ 0x0b],
  ];
  const sized = (bytes: Iterable<number>) => [[...bytes].length, ...bytes];
  const section = (id: number, ...entry: number[]) => [id, ...sized([1, ...entry])];
  const name = (text: string) => sized(new TextEncoder().encode(text));
  const I32 = 0x7f;
  return Uint8Array.of(
    ...[0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...section(/* types */ 1, 0x60, ...sized([I32, I32, I32, I32]), 0),
    ...section(/* imports */ 2, ...name('js'), ...name('memory'), 0x02, 0, 1),
    ...section(/* functions */ 3, 0),
    ...section(/* exports */ 7, ...name('fold'), 0x00, 0),
    ...section(/* code */ 10, ...sized(code)),
  );
}

type Fold = (from: number, to: number, earlier: number, end: number) => void;

/** The part of the global that we use; Node's types leave it out. */
declare const WebAssembly: {
  Memory: new (limits: { initial: number }) => { buffer: ArrayBuffer };
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: { fold: Fold } };
};

/** A buffer, with a checksum that is faster for bytes that are read through its `view`. */
export interface ChecksumBuffer {
  bytes: Buffer;
  view: DataView;
  checksum: Checksum;
}

export function plainBuffer(size: number): ChecksumBuffer {
  const bytes = Buffer.allocUnsafeSlow(size);
  return { bytes, view: new DataView(bytes.buffer), checksum: maskedCrc32 };
}

/** Falls back on a plain buffer where WebAssembly is off, lacks SIMD, or cannot reserve its address space. */
export function foldingBuffer(size: number): ChecksumBuffer {
  // Memory holds the data, then the rest of a message, then 300 bytes that stand before the removed ones, then those.
  const rest = size + LANE;
  const earlier = rest + REST_SIZE + 4;
  const removed = earlier + DEGREE;
  let fold: Fold;
  let memory: ArrayBuffer;
  try {
    const imported = new WebAssembly.Memory({ initial: Math.ceil((removed + size + REST_SIZE) / 65536) });
    fold = new WebAssembly.Instance(new WebAssembly.Module(assemble()), { js: { memory: imported } }).exports.fold;
    memory = imported.buffer;
  } catch {
    return plainBuffer(size);
  }
  const all = new Uint8Array(memory);
  const ownView = new DataView(memory);
  // A CRC starts by inverting the first four bytes, and these are folded into just those.
  ownView.setInt32(earlier, -1);

  const checksum: Checksum = (view, start, length) => {
    if (length < FOLD_FROM) return finishCrc32(-1, view, start, length);
    const count = (length - DEGREE) & -LANE;
    fold(start, removed, earlier, removed + count);
    // The bytes that stay must not be folded into each other.
    all.fill(0, removed + count, removed + count + REST_SIZE);
    fold(start + count, rest, earlier + count, rest + REST_SIZE);
    return finishCrc32(0, view, rest, length - count);
  };
  return { bytes: Buffer.from(memory, 0, size), view: ownView, checksum };
}

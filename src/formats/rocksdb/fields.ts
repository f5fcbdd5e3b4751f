import { DatabaseUnsupported } from './errors.js';

export function uint32At(bytes: Uint8Array, at: number): number {
  return (bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24)) >>> 0;
}

/** Reads RocksDB's little-endian and variable-length fields (`util/coding.h`) from bytes whose checksum was right. */
export class Fields {
  constructor(
    readonly bytes: Uint8Array,
    /** For the error: "a write batch". */
    private readonly what: string,
    public at = 0,
    private readonly end = bytes.length,
  ) {}

  get done(): boolean {
    return this.at >= this.end;
  }

  unknown(): DatabaseUnsupported {
    return new DatabaseUnsupported(`${this.what} of an unknown form`);
  }

  /** Passes `size` bytes, and returns where they start. */
  skip(size: number): number {
    if (size > this.end - this.at) throw this.unknown();
    this.at += size;
    return this.at - size;
  }

  byte(): number {
    return this.bytes[this.skip(1)]!;
  }

  uint32(): number {
    return uint32At(this.bytes, this.skip(4));
  }

  /** Exact up to 2^53, as is `varint`: no size or sequence number gets there. */
  uint64(): number {
    return this.uint32() + this.uint32() * 2 ** 32;
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw this.unknown();
  }

  /** A view of the next `size` bytes. By default their length comes first. */
  view(size = this.varint()): Uint8Array {
    return this.bytes.subarray(this.skip(size), this.at);
  }
}

import { isAscii } from 'node:buffer';
import { analyse } from 'chardet';

/** What a JVM or an editor writes on our users' systems. GB18030 includes GBK. */
const CHARSETS = ['UTF-8', 'GB18030', 'UTF-16LE', 'UTF-16BE'];
/** `chardet` reads only a few MiB a second. */
export const CHARSET_SAMPLE_SIZE = 256 << 10;

/** A file's charset, as `TextDecoder` names it. The sample starts where ASCII ends, since ASCII tells nothing. */
export function charsetOf(bytes: Uint8Array): string {
  let start = 0;
  while (start < bytes.length && isAscii(bytes.subarray(start, start + 4096))) start += 4096;
  while (start < bytes.length && bytes[start]! < 0x80) start++;
  const sample = bytes.subarray(start, start + CHARSET_SAMPLE_SIZE);
  return analyse(sample).find(({ name }) => CHARSETS.includes(name))?.name ?? 'UTF-8';
}

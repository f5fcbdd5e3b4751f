import { say } from '../formats/voice.js';
import type { Progress } from '../store/scan/options.js';
import { duration, size } from '../text/wording.js';

const REDRAW_MS = 200;

/** Returns a function that rewrites one line on stderr, a few times a second, if that is a terminal. True if it did. */
export function progressLine(): (text: () => string) => boolean {
  const { stderr } = process;
  let drawn = performance.now();
  return (text) => {
    if (!stderr.isTTY || performance.now() - drawn < REDRAW_MS) return false;
    drawn = performance.now();
    stderr.write(`\r${text().slice(0, stderr.columns - 1)}\x1b[K`);
    return true;
  };
}

/** Runs a scan with such a line. */
export async function withProgress<T>(scan: (onProgress?: (progress: Progress) => void) => Promise<T>): Promise<T> {
  if (!process.stderr.isTTY) return scan();
  const [started, draw] = [performance.now(), progressLine()];
  let lines = 0;
  try {
    return await scan(({ bytesDone, bytesTotal }) => {
      const rate = bytesDone / (performance.now() - started);
      const text = () =>
        say(
          `Reading the log: ${size(bytesDone)} of ${size(bytesTotal)}, ${size(rate * 1000)}/s, ${duration((bytesTotal - bytesDone) / rate + 999)} left`,
          `正在读取 CommitLog：${size(bytesDone)} / ${size(bytesTotal)}，${size(rate * 1000)}/s，还需 ${duration((bytesTotal - bytesDone) / rate + 999)}`,
        );
      if (bytesDone > 0 && draw(text)) lines++;
    });
  } finally {
    if (lines > 0) clearProgress();
  }
}

export function clearProgress(): void {
  if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
}

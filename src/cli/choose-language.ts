import { parseArgs } from 'node:util';
import type { voice } from '../formats/voice.js';

/** JSON is always English. Otherwise `--lang` decides, and without it the locale. */
export function languageOf(args: string[], env: NodeJS.ProcessEnv): typeof voice.language {
  const { json, lang } = parseArgs({ args, strict: false, options: { lang: { type: 'string' } } }).values;
  const locale = [env.LC_ALL, env.LC_MESSAGES, env.LANG].find(Boolean);
  // Windows has no such variables. Elsewhere, asking Intl would only slow the start down.
  const system = () => (process.platform === 'win32' ? new Intl.DateTimeFormat().resolvedOptions().locale : '');
  return !json && /^zh(?![a-z])/i.test(String(lang ?? locale ?? system())) ? 'zh' : 'en';
}

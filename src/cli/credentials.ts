// Secrets never come from the command line, which other users can see. No message here quotes what a file holds.

import fs from 'node:fs';
import { badOption } from '../formats/errors.js';
import type { ResendCredentials } from '../resend/options.js';
import { TextLines } from '../store/text/text-lines.js';

const NAMES = { accessKey: 'access[_-]?key', secretKey: 'secret[_-]?key', securityToken: 'security[_-]?token' };

/** From a file in YAML, JSON, properties or shell form, or else from the environment. */
export async function readCredentials(file: string | undefined): Promise<ResendCredentials | undefined> {
  const { ROCKETMQ_ACCESS_KEY, ROCKETMQ_SECRET_KEY, ROCKETMQ_SECURITY_TOKEN } = process.env;
  const [accessKey, secretKey, securityToken] =
    file === undefined ? [ROCKETMQ_ACCESS_KEY, ROCKETMQ_SECRET_KEY, ROCKETMQ_SECURITY_TOKEN] : await valuesIn(file);
  if (accessKey && secretKey) return { accessKey, secretKey, securityToken };
  if (file !== undefined) throw badOption(`${file} must have an accessKey and a secretKey, as in "accessKey: NAME".`);
  if (accessKey || secretKey) throw badOption('Set both ROCKETMQ_ACCESS_KEY and ROCKETMQ_SECRET_KEY, or neither.');
  return undefined;
}

async function valuesIn(file: string): Promise<(string | undefined)[]> {
  let text = '';
  for await (const lines of new TextLines(file)) {
    text += lines.map((line) => (/^\s*[#!]/.test(line) ? '' : `${line}\n`)).join('');
    if (text.length > 1 << 20) throw badOption(`${file} has over 1 MiB, so it is no file of credentials.`);
  }
  return Object.entries(NAMES).map(([key, name]) => {
    const found = [...text.matchAll(new RegExp(`${name}["']?[ \\t]*[:=][ \\t]*(?:"(.*?)"|'(.*?)'|(\\S+))`, 'gi'))];
    if (found.length > 1) throw badOption(`${file} has more than one ${key}. Give a file with one account.`);
    return found[0]?.slice(1).find(Boolean);
  });
}

export function readPem(file: string | undefined): string | undefined {
  const text = file === undefined ? undefined : fs.readFileSync(file, 'utf8').trim();
  if (text?.includes('-----BEGIN ') === false) throw badOption(`${file!} is not in PEM form. Convert it with openssl.`);
  return text;
}

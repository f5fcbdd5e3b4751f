// One connection to a name server or a broker. This is the only file that opens a socket.

import { createHmac } from 'node:crypto';
import net from 'node:net';
import tls from 'node:tls';
import { decodeAnswer, encodeRequestHead, frameSize, type Answer } from '../formats/remoting.js';
import { splitAddress, type ResendCredentials, type ResendOptions } from './options.js';

/** Longer than a master waits for its disk and its slave. */
const ANSWER_WITHIN_MS = 15_000;
const CONNECT_WITHIN_MS = 5000;
const NO_BODY = new Uint8Array(0);

/** A request that got no answer. */
export class NoAnswer extends Error {
  constructor(
    override readonly cause: NodeJS.ErrnoException,
    /** It may have reached the server. */
    readonly wasSent: boolean,
  ) {
    super(cause.message);
  }
}

interface Waiter {
  since: number;
  resolve: (answer: Answer) => void;
  reject: (error: NoAnswer) => void;
}

export class Connection {
  isClosed = false;
  private readonly socket: net.Socket;
  private readonly waiters = new Map<number, Waiter>();
  private readonly watchdog: NodeJS.Timeout;
  private isOpen = false;
  private opaque = 0;
  private pieces: Buffer[] = [];
  /** The bytes that the next frame lacks, as far as is known. */
  private lacking = 0;

  constructor(
    address: string,
    { tls: secure }: Pick<ResendOptions, 'tls'>,
    private readonly credentials?: ResendCredentials,
  ) {
    const place = splitAddress(address)!;
    const { verify = true, ...certificates } = secure ?? {};
    this.socket = secure ? tls.connect({ ...place, ...certificates, rejectUnauthorized: verify }) : net.connect(place);
    this.socket
      .setNoDelay()
      .once(secure ? 'secureConnect' : 'connect', () => (this.isOpen = true))
      .on('data', (bytes: Buffer) => this.receive(bytes))
      .on('error', (error) => this.close(error))
      .on('close', () => this.close());
    this.watchdog = setInterval(() => {
      const [oldest] = this.waiters.values();
      const limit = this.isOpen ? ANSWER_WITHIN_MS : CONNECT_WITHIN_MS;
      if (oldest && performance.now() - oldest.since > limit) this.close(new Error(`no answer in ${limit / 1000} s`));
    }, 1000);
  }

  ask(code: number, fields: Record<string, string>, body: Uint8Array = NO_BODY): Promise<Answer> {
    const { socket, credentials } = this;
    const opaque = (this.opaque = (this.opaque + 1) & 0x7fffffff);
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    socket.write(
      encodeRequestHead(code, opaque, credentials ? signed(fields, body, credentials) : fields, body.length),
    );
    if (body.length > 0) socket.write(body);
    return new Promise((resolve, reject) => this.waiters.set(opaque, { since: performance.now(), resolve, reject }));
  }

  close(cause = new Error('it closed the connection')): void {
    this.isClosed = true;
    clearInterval(this.watchdog);
    this.socket.destroy();
    for (const { reject } of this.waiters.values()) reject(new NoAnswer(cause, this.isOpen));
    this.waiters.clear();
  }

  private receive(piece: Buffer): void {
    this.pieces.push(piece);
    if ((this.lacking -= piece.length) > 0) return;
    const bytes = this.pieces.length === 1 ? piece : Buffer.concat(this.pieces);
    let [at, size] = [0, 0];
    try {
      for (; (size = at + 4 <= bytes.length ? frameSize(bytes, at) : 4) <= bytes.length - at; at += size) {
        const answer = decodeAnswer(bytes.subarray(at, at + size));
        if (!answer) continue;
        this.waiters.get(answer.opaque)?.resolve(answer);
        this.waiters.delete(answer.opaque);
      }
    } catch (error) {
      this.close(error as Error);
    }
    this.pieces = at < bytes.length ? [bytes.subarray(at)] : [];
    this.lacking = size - (bytes.length - at);
  }
}

/** Both versions of ACL take an HMAC of the values, in the order of their names, and of the body. */
function signed(fields: Record<string, string>, body: Uint8Array, credentials: ResendCredentials) {
  const { accessKey, secretKey, securityToken } = credentials;
  const all: typeof fields = {
    ...fields,
    AccessKey: accessKey,
    ...(securityToken && { SecurityToken: securityToken }),
  };
  const values = Object.keys(all)
    .sort()
    .map((name) => all[name]);
  return { ...all, Signature: createHmac('sha1', secretKey).update(values.join('')).update(body).digest('base64') };
}

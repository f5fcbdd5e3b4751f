import type { KafkaRequest } from '../../formats/kafka-request.js';
import { detached } from '../../formats/line-splitter.js';
import { assess, type Assessment } from './assess.js';
import type { KafkaStage } from './report.js';
import { Distribution, Span, Tally } from './tally.js';

export const MAX_CLIENTS = 1000;
/** Rows kept for later clients that have a slow request, so that a crowd of short-lived ones cannot hide them. */
export const MAX_LATE_CLIENTS = 200;
const MAX_CLIENT_ID_LENGTH = 256;
/** Kafka has about 90 APIs. Any beyond this many come from damaged lines, and share one row. */
const MAX_APIS = 128;
const MAX_APIS_OF_CLIENT = 32;
const OTHER_API = 'OTHER';
const MAX_EXCERPT_REQUESTS = 20;

export class ApiCensus {
  readonly times = new Distribution();
  readonly tally = new Tally();
  readonly slowSpans = new Map<KafkaStage, Span>();

  constructor(readonly api: string) {}
}

export class ClientCensus {
  readonly times = new Distribution();
  readonly tallies = new Map<ApiCensus, Tally>();

  constructor(readonly partial: boolean) {}
}

/** Every request of a log, by API and by client, in bounded memory. */
export class Census {
  requests = 0;
  slowRequests = 0;
  hasInferredThrottle = false;
  readonly span = new Span();
  readonly apis = new Map<string, ApiCensus>();
  readonly clients = new Map<string, ClientCensus>();
  otherClients: ClientCensus | undefined;

  constructor(readonly slowMs: number) {}

  /** A few requests, most of them slow, are lines that someone picked out to ask about. */
  get isExcerpt(): boolean {
    return this.requests <= MAX_EXCERPT_REQUESTS && this.slowRequests > this.requests / 2;
  }

  add(request: KafkaRequest, line: number): void {
    const assessment = assess(request, line, this.slowMs);
    const api = this.apiFor(request.api);
    const client = this.clientFor(request.clientId, assessment);
    this.requests++;
    this.hasInferredThrottle ||= request.isThrottleInferred;
    this.span.add(request.stamp);
    api.times.add(assessment);
    api.tally.add(assessment);
    client.times.add(assessment);
    if (!client.tallies.has(api) && client.tallies.size < MAX_APIS_OF_CLIENT) client.tallies.set(api, new Tally());
    client.tallies.get(api)?.add(assessment);
    if (assessment.slow) {
      this.slowRequests++;
      const span = api.slowSpans.get(assessment.slow.stage) ?? new Span();
      api.slowSpans.set(assessment.slow.stage, span);
      span.add(request.stamp);
    }
  }

  private apiFor(name: string): ApiCensus {
    const known = this.apis.get(name);
    if (known) return known;
    if (this.apis.size >= MAX_APIS && name !== OTHER_API) return this.apiFor(OTHER_API);
    const added = new ApiCensus(detached(name));
    this.apis.set(added.api, added);
    return added;
  }

  private clientFor(clientId: string, { slow }: Assessment): ClientCensus {
    const id = clientId.slice(0, MAX_CLIENT_ID_LENGTH);
    const known = this.clients.get(id);
    if (known) return known;
    if (this.clients.size >= MAX_CLIENTS + (slow ? MAX_LATE_CLIENTS : 0)) {
      return (this.otherClients ??= new ClientCensus(false));
    }
    const added = new ClientCensus(this.otherClients !== undefined);
    this.clients.set(detached(id), added);
    return added;
  }
}

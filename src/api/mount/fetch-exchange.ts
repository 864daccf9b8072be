// Fastify answers Node's requests and responses. These two streams stand in for them where a host has a `Request`.
import type { OutgoingHttpHeader, OutgoingHttpHeaders } from "node:http";
import { Readable, Writable } from "node:stream";
import { MIB } from "../../domain/quantities.js";

const MAX_DROPPED_BYTES = 64 * MIB;
/** A reply of this length is handed over whole, so it holds nothing here even if the host never reads it. */
const MAX_QUEUED_BYTES = MIB;

interface FetchSocket {
  remoteAddress: string | undefined;
  encrypted?: true;
  readonly destroyed: boolean;
  destroy(): void;
}

/** Reads a `Request`'s body only as fast as the route asks for it, and not at all if the route refuses first. */
export class FetchRequest extends Readable {
  readonly method: string;
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly socket: FetchSocket;
  complete = false;
  readonly #request: Request;
  readonly #response: FetchResponse;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #droppedBytes = 0;

  constructor(request: Request, url: URL, address: string | undefined, response: FetchResponse) {
    super();
    this.#request = request;
    this.#response = response;
    this.method = request.method;
    this.url = url.pathname + url.search;
    this.headers = { host: url.host, ...Object.fromEntries(request.headers) };
    this.socket = {
      remoteAddress: address,
      ...(url.protocol === "https:" && { encrypted: true }),
      get destroyed(): boolean {
        return response.destroyed;
      },
      destroy: () => {
        this.destroy();
        response.destroy();
      },
    };
  }

  /** Fastify sends an empty reply, such as a 204, only if this is false. */
  get aborted(): boolean {
    return this.destroyed && !this.complete;
  }

  override _read(): void {
    this.#pull().catch(() => this.destroy());
  }

  async #pull(): Promise<void> {
    this.#reader ??= this.#request.body?.getReader();
    const chunk = await this.#reader?.read();
    if (!chunk || chunk.done) {
      this.complete = true;
      this.push(null);
    } else if (chunk.value.length === 0) await this.#pull();
    else {
      // The rest of a refused body is dropped, because cancelling could close the socket before our answer is sent.
      if (this.#response.headersSent) this.#droppedBytes += chunk.value.length;
      if (this.#droppedBytes > MAX_DROPPED_BYTES) this.destroy();
      else this.push(chunk.value);
    }
  }

  override _destroy(_: Error | null, done: () => void): void {
    if (!this.complete) this.#reader?.cancel().catch(() => {});
    done();
  }
}

/** Turns what a route writes into a `Response`, which is ready as soon as its headers are. */
export class FetchResponse extends Writable {
  statusCode = 200;
  headersSent = false;
  readonly #headers = new Map<string, OutgoingHttpHeader>();
  readonly #isHead: boolean;
  readonly #onResponse: (response: Response) => void;
  #body: ReadableStreamDefaultController<Uint8Array> | undefined;
  #onPull: (() => void) | undefined;

  constructor(method: string, onResponse: (response: Response) => void) {
    super();
    this.#isHead = method === "HEAD";
    this.#onResponse = onResponse;
  }

  setHeader(name: string, value: OutgoingHttpHeader): void {
    this.#headers.set(name.toLowerCase(), value);
  }

  getHeader(name: string): OutgoingHttpHeader | undefined {
    return this.#headers.get(name.toLowerCase());
  }

  getHeaders(): OutgoingHttpHeaders {
    return Object.fromEntries(this.#headers);
  }

  hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }

  removeHeader(name: string): void {
    this.#headers.delete(name.toLowerCase());
  }

  writeHead(status: number, given: OutgoingHttpHeaders = {}): this {
    if (this.headersSent || this.destroyed) return this;
    for (const [name, value] of Object.entries(given)) if (value !== undefined) this.setHeader(name, value);
    // The connection is the host's to keep or to close.
    this.removeHeader("connection");
    const headers = new Headers();
    for (const [name, value] of this.#headers) for (const item of [value].flat()) headers.append(name, String(item));
    const hasBody = !this.#isHead && ![204, 205, 304].includes(status);
    this.#onResponse(new Response(hasBody ? this.#openBody() : null, { status, headers }));
    this.statusCode = status;
    this.headersSent = true;
    return this;
  }

  #openBody(): ReadableStream<Uint8Array> {
    return new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#body = controller;
        },
        pull: () => {
          const resume = this.#onPull;
          this.#onPull = undefined;
          resume?.();
        },
        cancel: () => void this.destroy(),
      },
      { highWaterMark: MAX_QUEUED_BYTES, size: (chunk) => chunk.length },
    );
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    this.writeHead(this.statusCode);
    this.#body?.enqueue(chunk);
    if ((this.#body?.desiredSize ?? 1) > 0) done();
    else this.#onPull = done;
  }

  override _final(done: () => void): void {
    this.writeHead(this.statusCode);
    this.#body?.close();
    this.#body = undefined;
    done();
  }

  override _destroy(_: Error | null, done: () => void): void {
    this.#body?.error(new Error("The reply was cut off."));
    // Nobody reads this reply, but a host would log a rejection as a fault of its own. 499 is the usual code for a hang-up.
    if (!this.headersSent) this.#onResponse(new Response(null, { status: 499 }));
    done();
  }
}

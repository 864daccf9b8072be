import { EventEmitter, once } from "node:events";
import type { Socket } from "node:net";
import type { SecureContext } from "node:tls";
import { SECOND } from "../../domain/quantities.js";
import { secured } from "../broker-tls.js";
import { explain, SendFailure } from "../http/failures.js";
import type { Network } from "../network.js";
import { type Address, addressText } from "./config.js";

export const CONNECT_TIMEOUT_MS = 10 * SECOND;
/** This is longer than a broker may wait for its replicas, or for a group's members. */
const ANSWER_TIMEOUT_MS = 40 * SECOND;
/** An answer begins with its size and its request's id, of four bytes each. */
const HEAD_BYTES = 8;
const REQUEST_ID_AT = 8;

export const notKafka = (): SendFailure =>
  new SendFailure("invalid_response", "The answer was not Kafka's. Check the port, and whether it needs TLS.");

export interface SocketOptions {
  network: Network;
  /** Without this, the connection is not encrypted. */
  secureContext: SecureContext | undefined;
  maxAnswerBytes: number;
  signal: AbortSignal;
}

/**
 * What kafkajs takes for a socket. kafkajs wants one at once, and the guard gives one only when it has connected. kafkajs also
 * buffers an answer of any size, so this passes on only what answers a request within the limit.
 */
export class KafkaSocket extends EventEmitter {
  readonly #address: Address;
  readonly #options: SocketOptions;
  readonly #ending = new AbortController();
  readonly #abandon = (): void => this.#fail(new SendFailure("connection_failed", "The client was closed."));
  readonly #connected: Promise<Socket>;
  #socket: Socket | undefined;
  #deadline: NodeJS.Timeout;
  /** The ids of the requests that have no whole answer yet. A broker answers in order. */
  readonly #requestIds: number[] = [];
  readonly #head = Buffer.alloc(HEAD_BYTES);
  #bytesRead = 0;

  constructor(address: Address, options: SocketOptions, onConnect: () => void) {
    super();
    this.#address = address;
    this.#options = options;
    this.#deadline = setTimeout(() => this.#timeOut(), CONNECT_TIMEOUT_MS);
    options.signal.addEventListener("abort", this.#abandon);
    this.#connected = this.#connect();
    this.#connected
      .then((socket) => {
        this.#ending.signal.throwIfAborted();
        this.#socket = socket;
        clearTimeout(this.#deadline);
        this.#deadline = setTimeout(() => this.#requestIds.length > 0 && this.#timeOut(), ANSWER_TIMEOUT_MS);
        socket.on("data", (chunk: Buffer) => this.#receive(chunk));
        onConnect();
      })
      .catch((error: Error) => this.#fail(error));
  }

  write(request: Buffer): void {
    if (this.#ending.signal.aborted) throw new SendFailure("connection_reset", "The connection has closed.");
    if (this.#requestIds.push(request.readInt32BE(REQUEST_ID_AT)) === 1) this.#deadline.refresh();
    if (this.#socket) this.#socket.write(request);
    else this.#connected.then((socket) => socket.write(request)).catch(() => {});
  }

  end(): void {
    // Only an error makes kafkajs stop waiting for a connection or an answer.
    if (this.#socket && this.#requestIds.length === 0) this.#close();
    else this.#abandon();
  }

  unref(): void {}

  async #connect(): Promise<Socket> {
    const { network, secureContext, signal: wanted } = this.#options;
    const { host } = this.#address;
    const { signal } = this.#ending;
    wanted.throwIfAborted();
    const plain = await network.dial({ ...this.#address, encrypted: secureContext !== undefined }, signal);
    const socket = secureContext ? secured(plain, host, secureContext) : plain;
    const closed = "The broker closed the connection. Check whether it needs TLS or SASL.";
    socket.on("error", (error) => this.#fail(error));
    socket.on("close", () => this.#fail(new SendFailure("connection_reset", closed)));
    if (secureContext) await once(socket, "secureConnect", { signal });
    return socket;
  }

  #receive(chunk: Buffer): void {
    try {
      this.#ending.signal.throwIfAborted();
      for (let at = 0; at < chunk.length; ) at += this.#follow(chunk.subarray(at));
      this.emit("data", chunk);
    } catch {
      this.#fail(notKafka());
    }
  }

  /** Takes the bytes that belong to the current answer's head or to its rest, and gives their number. */
  #follow(bytes: Buffer): number {
    const inHead = this.#bytesRead < HEAD_BYTES;
    const size = (): number => 4 + this.#head.readUInt32BE(0);
    const taken = inHead ? bytes.copy(this.#head, this.#bytesRead) : Math.min(bytes.length, size() - this.#bytesRead);
    this.#bytesRead += taken;
    if (this.#bytesRead >= 4 && (size() < HEAD_BYTES || size() > this.#options.maxAnswerBytes)) throw notKafka();
    if (this.#bytesRead < HEAD_BYTES) return taken;
    if (this.#head.readInt32BE(4) !== this.#requestIds[0]) throw notKafka();
    if (this.#bytesRead === size()) {
      this.#bytesRead = 0;
      this.#requestIds.shift();
      this.#deadline.refresh();
    }
    return taken;
  }

  #timeOut(): void {
    this.#fail(new SendFailure("timeout", "The broker did not answer in time."));
  }

  #close(): void {
    clearTimeout(this.#deadline);
    this.#options.signal.removeEventListener("abort", this.#abandon);
    this.#ending.abort();
    this.#socket?.destroy();
  }

  #fail(error: Error): void {
    if (this.#ending.signal.aborted) return;
    this.#close();
    // kafkajs keeps only an error's message and code, so the code is that of the attempt log.
    const { code, message } = explain(error);
    this.emit("error", Object.assign(new Error(`Broker ${addressText(this.#address)}: ${message}`), { code }));
  }
}

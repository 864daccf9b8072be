import { MIB } from "../domain/quantities.js";
import type { BrokerSocket } from "./broker-socket.js";

/**
 * A connection takes no more messages once it has read this much, which is tens of thousands of acknowledgements. That
 * lets its socket have a limit for its whole life, so a server cannot make the client buffer without end.
 */
const RENEWAL_BYTES = 4 * MIB;

export interface BrokerConnection {
  socket: BrokerSocket;
  /** Set this to have the next message go over a new connection. */
  retired?: boolean;
  /** Says goodbye to the server, and ends the socket. It never rejects. */
  close(): Promise<void>;
}

export interface Reconnecting<Connection> {
  /** Runs `work` on the open connection. `bytes` is the size of what it sends, which a server may send back. */
  use<Result>(bytes: number, work: (connection: Connection) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

interface Slot<Connection> {
  opening: Promise<Connection>;
  connection?: Connection;
  users: number;
  bytesInFlight: number;
  peakBytes: number;
}

/** Gives an endpoint's sends one connection, which is opened when it is first needed and again after it has been lost. */
export function reconnecting<Connection extends BrokerConnection>(
  open: () => Promise<Connection>,
): Reconnecting<Connection> {
  let current: Slot<Connection> | undefined;

  function take(): Slot<Connection> {
    const { connection, users } = current ?? {};
    if (
      connection?.retired ||
      connection?.socket.failure ||
      (connection?.socket.stream.bytesRead ?? 0) > RENEWAL_BYTES
    ) {
      if (users === 0) void connection?.close();
      current = undefined;
    }
    current ??= { opening: open(), users: 0, bytesInFlight: 0, peakBytes: 0 };
    return current;
  }

  return {
    async use(bytes, work) {
      const slot = take();
      slot.users++;
      slot.bytesInFlight += bytes;
      slot.peakBytes = Math.max(slot.peakBytes, slot.bytesInFlight);
      try {
        slot.connection ??= await slot.opening;
        slot.connection.socket.maxBytesRead = RENEWAL_BYTES + MIB + 2 * slot.peakBytes;
        return await work(slot.connection);
      } catch (error) {
        if (!slot.connection && current === slot) current = undefined;
        throw error;
      } finally {
        slot.bytesInFlight -= bytes;
        if (--slot.users === 0 && slot !== current) void slot.connection?.close();
      }
    },
    close: async () => current?.connection?.close(),
  };
}

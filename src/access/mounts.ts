/** A part of the HTTP server that can be exposed, or left out. */
export type ApiPart = "portal" | "ingest" | "api" | "dashboard" | "metrics";

export const API_PARTS: readonly ApiPart[] = ["portal", "ingest", "api", "dashboard", "metrics"];

interface Mount {
  basePath: string;
  expose: readonly ApiPart[];
}

/** Gives the URL of a base path, which is relative if there is no public URL. That may already end with the path. */
export function mountUrl(publicUrl: string | null, basePath: string): string {
  if (publicUrl === null) return basePath;
  return new URL(publicUrl).pathname.endsWith(basePath) ? publicUrl : publicUrl + basePath;
}

/** The open mounts of one instance, so that its portal links and ingest URLs lead to one that serves them. */
export class Mounts {
  readonly #open = new Set<Mount>();

  /** Returns a function that removes the mount again. */
  add(mount: Mount): () => void {
    this.#open.add(mount);
    return () => void this.#open.delete(mount);
  }

  serves(part: ApiPart): boolean {
    return [...this.#open].some(({ expose }) => expose.includes(part));
  }

  /** The oldest mount that exposes the part serves it. If none does, it is taken to be at the public URL itself. */
  urlOf(part: ApiPart, publicUrl: string | null): string | null {
    for (const { basePath, expose } of this.#open) if (expose.includes(part)) return mountUrl(publicUrl, basePath);
    return publicUrl;
  }
}
